package dev.flinknative.cloudtasks;

/** How a task's body is compressed. */
public enum BodyCompression {
    /** It is sent as it is. */
    NONE,
    /** The task gets {@code Content-Encoding: gzip}, and its handler must decompress the body. */
    GZIP
}
