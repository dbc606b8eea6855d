package dev.flinknative.cloudtasks;

import dev.flinknative.cloudtasks.internal.bridge.RecordFields;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;

import org.jspecify.annotations.Nullable;

import java.io.Serializable;
import java.time.Duration;
import java.util.Arrays;

/**
 * How Cloud Tasks retries one task's handler. A part that is left out, or zero, is the queue's. The
 * sink's own retries, of creating a task, are in {@link CloudTasksWriterOptions}.
 */
public final class TaskRetry implements Serializable {
    private static final long serialVersionUID = 1L;

    private final TaskRecord parts = new TaskRecord();

    TaskRetry(TaskRecord record) {
        copy(record, parts);
    }

    public static Builder builder() {
        return new Builder();
    }

    public @Nullable Integer getMaxAttempts() {
        return parts.retryMaxAttempts == null ? null : parts.retryMaxAttempts.intValue();
    }

    public @Nullable Duration getMaxDuration() {
        return RecordFields.duration(parts.retryMaxDurationMillis);
    }

    public @Nullable Duration getMinBackoff() {
        return RecordFields.duration(parts.retryMinBackoffMillis);
    }

    public @Nullable Duration getMaxBackoff() {
        return RecordFields.duration(parts.retryMaxBackoffMillis);
    }

    public @Nullable Integer getMaxDoublings() {
        return parts.retryMaxDoublings == null ? null : parts.retryMaxDoublings.intValue();
    }

    void applyTo(TaskRecord record) {
        copy(parts, record);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof TaskRetry
                && Arrays.equals(parts.toBytes(), ((TaskRetry) other).parts.toBytes());
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(parts.toBytes());
    }

    private static void copy(TaskRecord from, TaskRecord to) {
        to.retryMaxAttempts = either(from.retryMaxAttempts, to.retryMaxAttempts);
        to.retryMaxDurationMillis = either(from.retryMaxDurationMillis, to.retryMaxDurationMillis);
        to.retryMinBackoffMillis = either(from.retryMinBackoffMillis, to.retryMinBackoffMillis);
        to.retryMaxBackoffMillis = either(from.retryMaxBackoffMillis, to.retryMaxBackoffMillis);
        to.retryMaxDoublings = either(from.retryMaxDoublings, to.retryMaxDoublings);
    }

    private static @Nullable Long either(@Nullable Long first, @Nullable Long second) {
        return first == null ? second : first;
    }

    /** Builds a {@link TaskRetry}. The sink checks its values. */
    public static final class Builder {
        private final TaskRecord parts = new TaskRecord();

        private Builder() {}

        /** Calls of the handler, the first included. -1 is no limit. */
        public Builder maxAttempts(int attempts) {
            parts.retryMaxAttempts = (long) attempts;
            return this;
        }

        /** In whole seconds. A task is given up only when this and its attempts are both spent. */
        public Builder maxDuration(Duration duration) {
            parts.retryMaxDurationMillis = RecordFields.millis(duration);
            return this;
        }

        /** The wait before the first retry. */
        public Builder minBackoff(Duration backoff) {
            parts.retryMinBackoffMillis = RecordFields.millis(backoff);
            return this;
        }

        /** The longest wait. */
        public Builder maxBackoff(Duration backoff) {
            parts.retryMaxBackoffMillis = RecordFields.millis(backoff);
            return this;
        }

        /** How often the wait doubles, before it grows by equal steps. */
        public Builder maxDoublings(int doublings) {
            parts.retryMaxDoublings = (long) doublings;
            return this;
        }

        public TaskRetry build() {
            return new TaskRetry(parts);
        }
    }
}
