package dev.flinknative.cloudtasks;

import dev.flinknative.cloudtasks.internal.bridge.Options;

import java.io.Serializable;
import java.time.Duration;

/**
 * The settings of {@link CloudTasksDeliveryGuarantee#EXACTLY_ONCE}: the {@code sink.staged.*}
 * options of SQL. The sink's {@code build()} checks their values.
 *
 * <p>No attempt to create a staged task starts later than the name retention, less the clock skew
 * allowance and the request timeout, after its staging: 54 min 40 s by default.
 */
public final class CloudTasksStagedOptions implements Serializable {
    private static final long serialVersionUID = 1L;

    /** What becomes of a staged task that is past its deadline, and may or may not exist. */
    public enum ExpiredEnvelopePolicy {
        /** Fails the job, so that a person decides. */
        FAIL,
        /** Sends nothing. Safe only after a stop-with-savepoint that finished. */
        ASSUME_COMMITTED,
        /** Creates the task, which loses none and may double each. */
        CREATE_ANYWAY,
        /** Gives the task up. */
        DROP
    }

    final Options options;

    private CloudTasksStagedOptions(Options options) {
        this.options = new Options().setAll(options);
    }

    /** Returns a builder in which every option has its default. */
    public static Builder builder() {
        return new Builder();
    }

    @Override
    public String toString() {
        return "CloudTasksStagedOptions" + options;
    }

    /** Builds {@link CloudTasksStagedOptions}. */
    public static final class Builder {
        private final Options options = new Options();

        private Builder() {}

        /**
         * Sets how long the queues remember a task's name; 1 hour by default. More needs a queue
         * with such a {@code tombstone_ttl}.
         */
        public Builder nameRetention(Duration retention) {
            return set("sink.staged.name-retention", retention);
        }

        /** Sets how far the clocks of the TaskManagers may differ; 5 minutes by default. */
        public Builder clockSkewAllowance(Duration allowance) {
            return set("sink.staged.clock-skew-allowance", allowance);
        }

        /** Sets the deadline of one call to the service; 20 seconds by default. */
        public Builder requestTimeout(Duration timeout) {
            return set("sink.staged.request-timeout", timeout);
        }

        /** Sets about how many of a subtask's tasks may wait for a commit; 100,000 by default. */
        public Builder maxStagedTasks(int tasks) {
            return set("sink.staged.max-tasks", tasks);
        }

        /**
         * Sets about how many of a subtask's bytes may wait for a commit. The job fails at four
         * times as many. The default follows the TaskManager's heap, up to 64 MiB.
         */
        public Builder maxStagedBytes(long bytes) {
            return set("sink.staged.max-bytes", bytes);
        }

        /**
         * Sets whether a name retention above 1 hour is checked against each queue, which takes the
         * permission {@code cloudtasks.queues.get}; true by default.
         */
        public Builder verifyQueueRetention(boolean verify) {
            return set("sink.staged.verify-queue-retention", verify);
        }

        /** Sets what becomes of tasks past their deadline; by default the job fails. */
        public Builder expiredEnvelopePolicy(ExpiredEnvelopePolicy policy) {
            return set("sink.staged.expired-envelope-policy", policy);
        }

        /** Returns the options as they are set now. */
        public CloudTasksStagedOptions build() {
            return new CloudTasksStagedOptions(options);
        }

        private Builder set(String key, Object value) {
            options.set(key, value);
            return this;
        }
    }
}
