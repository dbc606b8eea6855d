package dev.flinknative.cloudtasks;

import dev.flinknative.cloudtasks.internal.bridge.Options;

import java.io.Serializable;
import java.time.Duration;

/**
 * Puts many elements in one task: the {@code sink.batch.*} options of SQL. Elements share a batch
 * if their tasks are equal but for the body. The sink's {@code build()} checks the values.
 */
public final class CloudTasksBatchOptions implements Serializable {
    private static final long serialVersionUID = 1L;

    /** How the bodies of a batch's elements are joined. */
    public enum Framing {
        /** {@code [a,b]}. A body that is not a single JSON value makes a bad row. */
        JSON_ARRAY,
        /** A line feed after each. A body that holds a line break makes a bad row. */
        LINES
    }

    final Options options;

    private CloudTasksBatchOptions(Options options) {
        this.options = new Options().setAll(options);
    }

    /** Returns a builder, which needs {@link Builder#maxRows} and {@link Builder#framing}. */
    public static Builder builder() {
        return new Builder();
    }

    /** Builds {@link CloudTasksBatchOptions}. */
    public static final class Builder {
        private final Options options = new Options();

        private Builder() {}

        /** Sets the most elements of a task. */
        public Builder maxRows(int rows) {
            return set("sink.batch.max-rows", rows);
        }

        /** Sets the largest body, before compression; by default what fits a task. */
        public Builder maxBytes(long bytes) {
            return set("sink.batch.max-bytes", bytes);
        }

        /**
         * Sets how long a batch's first element may wait for others; 1 second by default. Under
         * exactly-once it waits for the checkpoint.
         */
        public Builder maxWait(Duration wait) {
            return set("sink.batch.max-wait", wait);
        }

        /** Sets how the bodies are joined. */
        public Builder framing(Framing framing) {
            return set("sink.batch.framing", framing);
        }

        /** Sets the text round them, such as <code>{"events":{rows}}</code>. */
        public Builder wrapper(String wrapper) {
            return set("sink.batch.wrapper", wrapper);
        }

        /**
         * Returns the options as they are set now.
         *
         * @throws IllegalArgumentException without {@link #maxRows}
         */
        public CloudTasksBatchOptions build() {
            if (options.text("sink.batch.max-rows") == null) {
                throw new IllegalArgumentException(
                        "A batch has no size. Call maxRows(), for example with 100.");
            }
            return new CloudTasksBatchOptions(options);
        }

        private Builder set(String key, Object value) {
            options.set(key, value);
            return this;
        }
    }
}
