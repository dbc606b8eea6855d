package dev.flinknative.cloudtasks;

import dev.flinknative.cloudtasks.internal.bridge.Options;

import java.io.Serializable;
import java.time.Duration;

/** Limits, retries and metrics of a sink. {@link CloudTasksSinkBuilder#build} checks them. */
public final class CloudTasksWriterOptions implements Serializable {
    private static final long serialVersionUID = 1L;

    final Options options;

    private CloudTasksWriterOptions(Options options) {
        this.options = new Options().setAll(options);
    }

    public static Builder builder() {
        return new Builder();
    }

    /** Has a setter for each of SQL's options of the same meaning. */
    public static final class Builder {
        private final Options options = new Options();

        private Builder() {}

        /** Tasks that a subtask may have in flight at once. The default is 1000. */
        public Builder maxInFlightTasks(int tasks) {
            return set("sink.in-flight.max-tasks", tasks);
        }

        /**
         * Their size in all, which is held off the heap. The default follows the TaskManager's
         * heap, up to 32 MiB.
         */
        public Builder maxInFlightBytes(long bytes) {
            return set("sink.in-flight.max-bytes", bytes);
        }

        /**
         * For at-least-once: how long a barrier waits for tasks. The rest go into the checkpoint.
         * By default it waits for all.
         */
        public Builder flushMaxWait(Duration wait) {
            return set("sink.flush.max-wait", wait);
        }

        /**
         * The size of a subtask's retry buffer, where tasks wait for their queue. The default
         * follows the TaskManager's heap, up to 64 MiB.
         */
        public Builder maxCarriedBytes(long bytes) {
            return set("sink.flush.max-carried-bytes", bytes);
        }

        /** The most connections of a subtask. By default it opens as many as it needs. */
        public Builder channelPoolSize(int connections) {
            return set("sink.channel-pool-size", connections);
        }

        /**
         * A ceiling on calls for each queue, split evenly over the subtasks. The default is none.
         */
        public Builder rateLimitTasksPerSecond(double rate) {
            return set("sink.rate-limit.tasks-per-second", rate);
        }

        /** The wait before a task's first retry, which then doubles. The default is 100 ms. */
        public Builder recoveryInitialBackoff(Duration backoff) {
            return set("sink.recovery.initial-backoff", backoff);
        }

        /** The longest wait between retries. The default is 10 s. */
        public Builder recoveryMaxBackoff(Duration backoff) {
            return set("sink.recovery.max-backoff", backoff);
        }

        /** Attempts at one task before the job fails. By default only the timeout limits them. */
        public Builder recoveryMaxAttempts(int attempts) {
            return set("sink.recovery.max-attempts", attempts);
        }

        /** How long one task may keep failing before the job does. The default is 5 minutes. */
        public Builder recoveryTimeout(Duration timeout) {
            return set("sink.recovery.timeout", timeout);
        }

        /**
         * How long a queue that a resolver chose may refuse before its elements are bad rows. The
         * default is 90 s, and without {@link #flushMaxWait} at most half the checkpoint timeout.
         * With it, a denied queue gets 7 minutes.
         */
        public Builder queueGrace(Duration grace) {
            return set("sink.recovery.queue-grace", grace);
        }

        /**
         * Refusals that may be about every element, with no task created, or unreadable elements in
         * a row, before the job fails. The default is 100, and 0 is no limit.
         */
        public Builder maxConsecutiveRefusals(int refusals) {
            return set("sink.recovery.max-consecutive-refusals", refusals);
        }

        /** The first wait when a queue is missing. The default is 500 ms. */
        public Builder notFoundRecoveryInitialBackoff(Duration backoff) {
            return set("sink.recovery.not-found.initial-backoff", backoff);
        }

        /** The longest wait when a queue is missing. The default is 2 s. */
        public Builder notFoundRecoveryMaxBackoff(Duration backoff) {
            return set("sink.recovery.not-found.max-backoff", backoff);
        }

        /** Attempts at a task whose fixed queue is missing. The default is 3. */
        public Builder notFoundRecoveryMaxAttempts(int attempts) {
            return set("sink.recovery.not-found.max-attempts", attempts);
        }

        /** Also counts for each of the first 100 queues. The default is false. */
        public Builder perDestinationMetrics(boolean enabled) {
            return set("sink.metrics.per-destination", enabled);
        }

        public CloudTasksWriterOptions build() {
            return new CloudTasksWriterOptions(options);
        }

        private Builder set(String key, Object value) {
            options.set(key, value);
            return this;
        }
    }
}
