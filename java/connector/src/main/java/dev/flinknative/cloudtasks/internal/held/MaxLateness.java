package dev.flinknative.cloudtasks.internal.held;

import org.jspecify.annotations.Nullable;

import java.io.Serializable;
import java.time.Duration;

/** How far back a keyed row's schedule time may lie. */
final class MaxLateness implements Serializable {
    private static final long serialVersionUID = 1L;

    private final long limitMillis;

    /** A sink without a key has no limit, and soon forgets what one with a key remembered. */
    MaxLateness(@Nullable Duration limit) {
        limitMillis = limit == null ? 0 : limit.toMillis();
    }

    boolean isLate(long scheduleMicros, long nowMillis) {
        return nowMillis >= lateFromMillis(scheduleMicros);
    }

    /** When a key's release for this time can be forgotten. */
    long forgetMillis(String stateKey, long scheduleMicros) {
        return lateFromMillis(scheduleMicros) + Spread.millis(stateKey, Long.MAX_VALUE);
    }

    private long lateFromMillis(long scheduleMicros) {
        return Math.floorDiv(scheduleMicros, 1000) + limitMillis + 1;
    }
}
