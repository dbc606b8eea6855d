package dev.flinknative.cloudtasks;

import org.jspecify.annotations.Nullable;

/** A bad row, as a {@link FailureHandler} gets it. It never holds a secret header. */
public interface FailedTask {
    /** The source of the bad value, the broken rule and how to find the row. Safe to log. */
    String getErrorMessage();

    /** The kind of refusal, such as {@code bad-url}. Unlike the message, it never changes. */
    String getCode();

    /** The queue's full name, or what the row gave if that is no name. */
    String getQueue();

    /** The task id before hashing, if the row has one. */
    @Nullable String getTaskId();

    /**
     * As much of the task as could be read from the row. Its body is framed and compressed as it
     * would be sent, and cut at 2 MiB.
     */
    Task getTask();

    /** One line in the dead-letter format. It holds the body, the headers and the whole URL. */
    String toJson();
}
