package dev.flinknative.cloudtasks;

import static java.util.Objects.requireNonNull;

import dev.flinknative.cloudtasks.internal.bridge.Detail;
import dev.flinknative.cloudtasks.internal.failure.BadRowLog;
import dev.flinknative.cloudtasks.internal.failure.KeepsBadRows;
import dev.flinknative.cloudtasks.internal.failure.UsesDetail;

import org.apache.flink.metrics.MetricGroup;

import java.io.IOException;
import java.io.Serializable;

/**
 * Decides what becomes of a bad row: one that cannot become a task, however often it is tried. An
 * outage, or a refusal that is about the sink's own settings, never gets here; it fails the job.
 *
 * <p>Each subtask has its own copy and calls it from one thread. An exception from any method fails
 * the job. After a restart a row may come again.
 */
@FunctionalInterface
@SuppressWarnings("checkstyle:MissingJavadocType") // It takes local classes for public ones.
public interface FailureHandler extends Serializable {
    /** Fails the job at the first bad row. This is the default. */
    static FailureHandler failJob() {
        final class FailJob implements FailureHandler, UsesDetail {
            private static final long serialVersionUID = 1L;

            @Override
            public Detail detail() {
                return Detail.REASON;
            }

            @Override
            public void handle(FailedTask task) throws IOException {
                throw new IOException(
                        "A row cannot become a task. "
                                + task.getErrorMessage()
                                + " A restart meets this row again. To get past such rows, set"
                                + " 'sink.failure-policy' to 'dead-letter' or 'drop', or give the"
                                + " builder a failedTaskHandler().");
            }
        }
        return new FailJob();
    }

    /** Discards bad rows. All are counted, and a few a minute are logged. */
    static FailureHandler logAndDrop() {
        final class Drop implements FailureHandler, UsesDetail {
            private static final long serialVersionUID = 1L;
            private final BadRowLog log = new BadRowLog("Dropped");

            @Override
            public Detail detail() {
                return Detail.REASON;
            }

            @Override
            public void handle(FailedTask task) {
                log.add(task.getErrorMessage());
            }

            @Override
            public void close() {
                log.summarize();
            }
        }
        return new Drop();
    }

    /** Keeps bad rows, for example in {@link DeadLetterQueue#files}. */
    static FailureHandler sendToDeadLetterQueue(DeadLetterQueue queue) {
        requireNonNull(queue, "queue");
        final class DeadLetter implements FailureHandler, UsesDetail, KeepsBadRows {
            private static final long serialVersionUID = 1L;
            private final BadRowLog log = new BadRowLog("Dead-lettered");

            @Override
            public Detail detail() {
                return UsesDetail.of(queue);
            }

            @Override
            public void open(Context context) throws IOException {
                queue.open(context);
            }

            @Override
            public void handle(FailedTask task) throws IOException {
                queue.offer(task);
                log.add(task.getErrorMessage());
            }

            @Override
            public void flush() throws IOException {
                queue.flush();
            }

            @Override
            public void close() throws IOException {
                log.summarize();
                queue.close();
            }
        }
        return new DeadLetter();
    }

    /** Runs before the first row. */
    default void open(Context context) throws IOException {}

    /** Returning means that the sink is done with the row. */
    void handle(FailedTask task) throws IOException;

    /**
     * Must make all rows handled so far durable. No checkpoint passes a row before this has run.
     */
    default void flush() throws IOException {}

    /** Runs last, also after a failure or a failed {@link #open}, and then without a flush. */
    default void close() throws IOException {}

    /** Where a handler runs. */
    interface Context {
        /** The subtask's number, from 0. */
        int getSubtaskIndex();

        /** The operator's metrics, to which a handler may add its own. */
        MetricGroup getMetricGroup();
    }
}
