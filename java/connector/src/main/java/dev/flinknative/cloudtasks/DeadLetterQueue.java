package dev.flinknative.cloudtasks;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinknative.cloudtasks.internal.bridge.Detail;
import dev.flinknative.cloudtasks.internal.failure.UsesDetail;
import dev.flinknative.cloudtasks.internal.files.JsonLinesFolder;

import java.io.IOException;
import java.io.Serializable;

/** A store for bad rows. Its methods are called as those of a {@link FailureHandler} are. */
@FunctionalInterface
@SuppressWarnings("checkstyle:MissingJavadocType") // It takes local classes for public ones.
public interface DeadLetterQueue extends Serializable {
    /**
     * Writes each row's {@link FailedTask#toJson} as a line of a file in this folder, which may be
     * on any of Flink's file systems, such as {@code gs://bucket/dead-letters}.
     *
     * @throws IllegalArgumentException if the path is relative
     */
    static DeadLetterQueue files(String folder) {
        JsonLinesFolder files = JsonLinesFolder.ofDeadLetters(folder);
        final class InFiles implements DeadLetterQueue, UsesDetail {
            private static final long serialVersionUID = 1L;

            @Override
            public Detail detail() {
                return Detail.DEAD_LETTER;
            }

            @Override
            public void open(FailureHandler.Context context) throws IOException {
                files.open();
            }

            @Override
            public void offer(FailedTask task) throws IOException {
                files.write((task.toJson() + "\n").getBytes(UTF_8));
            }

            @Override
            public void flush() throws IOException {
                files.flush();
            }

            /** Keeps the last rows too: a job without checkpoints does not read them again. */
            @Override
            public void close() throws IOException {
                files.flush();
            }
        }
        return new InFiles();
    }

    /** Runs before the first row. */
    default void open(FailureHandler.Context context) throws IOException {}

    /** Takes a row, which may stay in a buffer until {@link #flush}. */
    void offer(FailedTask task) throws IOException;

    /** Must make all rows offered so far durable. */
    default void flush() throws IOException {}

    /** Runs last, also after a failure. */
    default void close() throws IOException {}
}
