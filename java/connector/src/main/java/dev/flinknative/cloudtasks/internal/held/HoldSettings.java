package dev.flinknative.cloudtasks.internal.held;

import static java.util.Objects.requireNonNull;

import dev.flinknative.cloudtasks.internal.bridge.Description;
import dev.flinknative.cloudtasks.internal.bridge.Field;
import dev.flinknative.cloudtasks.internal.writer.SinkSpec;

import org.jspecify.annotations.Nullable;

import java.io.Serializable;
import java.time.Duration;

/** What the operators in front of the writer need to know of the sink. */
final class HoldSettings implements Serializable {
    private static final long serialVersionUID = 1L;

    final Description description;

    /** Null where rows have no key. */
    final @Nullable String keyShape;

    final long leadMillis;

    /** How long a task that was released may wait for its checkpoint. */
    final long commitDelayMillis;

    final MaxLateness maxLateness;
    final @Nullable Long maxDelayMicros;
    final boolean hasBefore;
    final boolean wantsNews;
    final boolean isDryRun;

    /** Whether any row may recur. */
    final boolean repeats;

    HoldSettings(SinkSpec spec, @Nullable String keyShape) {
        this.keyShape = keyShape;
        leadMillis = requireNonNull(spec.leadTime()).toMillis();
        commitDelayMillis =
                spec.isExactlyOnce()
                        ? requireNonNull(spec.description.job).longestIntervalMillis
                        : 0;
        description = spec.description;
        maxLateness = new MaxLateness(spec.options.duration("sink.schedule.max-lateness"));
        Duration maxDelay = spec.options.duration("sink.schedule.max-delay");
        maxDelayMicros = maxDelay == null ? null : maxDelay.toMillis() * 1000;
        wantsNews = spec.wantsHoldNews();
        isDryRun = spec.isDryRun();
        hasBefore = spec.options.text("sink.schedule.before") != null;
        repeats =
                spec.options.text("sink.schedule.repeat") != null
                        || description.rowFields.stream().anyMatch(f -> f.field == Field.REPEAT);
    }

    /** Rounded up, so that the longest lead time stays within the service's limit. */
    long releaseMillis(String stateKey, long scheduleMicros) {
        return Math.floorDiv(scheduleMicros + 999, 1000)
                - leadMillis
                + Spread.millis(stateKey, leadMillis / 2);
    }
}
