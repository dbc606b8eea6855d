package dev.flinknative.cloudtasks.internal.held;

import org.jspecify.annotations.Nullable;

import java.io.Serializable;
import java.time.Duration;

/** How far back a keyed row's schedule time may lie. Without the option, no row is late. */
final class MaxLateness implements Serializable {
    private static final long serialVersionUID = 1L;

    private final @Nullable Duration limit;

    MaxLateness(@Nullable Duration limit) {
        this.limit = limit;
    }

    boolean isSet() {
        return limit != null;
    }

    boolean isLate(long scheduleMicros, long nowMillis) {
        return nowMillis >= lateFromMillis(scheduleMicros);
    }

    long lateFromMillis(long scheduleMicros) {
        return limit == null
                ? Long.MAX_VALUE
                : Math.floorDiv(scheduleMicros, 1000) + limit.toMillis() + 1;
    }
}
