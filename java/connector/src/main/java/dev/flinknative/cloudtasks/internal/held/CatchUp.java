package dev.flinknative.cloudtasks.internal.held;

import java.util.concurrent.TimeUnit;

/**
 * Keeps tasks back after a restore, since their cancellations may wait in the input's backlog.
 *
 * <p>Flink does not say when a backlog is read. A job that reads twice as fast as its input comes
 * needs as long as it was down, so that is the wait. But no task gives up more than half of the
 * time that it has to spare.
 */
final class CatchUp {
    static final CatchUp NONE = new CatchUp(0, 0, 0);

    /** For a source to connect and find its splits. */
    private static final long START_MILLIS = TimeUnit.SECONDS.toMillis(30);

    private static final long UNKNOWN = Long.MAX_VALUE;

    private final long restoredMillis;
    private final long lengthMillis;
    private final long creationMillis;
    private long endMillis;

    /** Takes the time that a task may need from its release until it exists. */
    CatchUp(long restoredMillis, long lengthMillis, long creationMillis) {
        this.restoredMillis = restoredMillis;
        this.lengthMillis = lengthMillis;
        this.creationMillis = creationMillis;
        endMillis = lengthMillis == 0 ? Long.MIN_VALUE : UNKNOWN;
    }

    static long lengthAfter(long outageMillis) {
        return START_MILLIS + Math.max(0, outageMillis);
    }

    /** The wait starts at the first row or barrier, as other operators may restore for longer. */
    void sawInput(long nowMillis) {
        if (endMillis == UNKNOWN) {
            endMillis = nowMillis + lengthMillis;
        }
    }

    /** When a task that is due for its release may leave. That may be in the past. */
    long leaveMillis(String key, HeldTask task, long nowMillis) {
        if (nowMillis >= endMillis) {
            return nowMillis;
        }
        long spare = task.scheduleMicros / 1000 - creationMillis - restoredMillis;
        if (spare <= 0) {
            return nowMillis;
        }
        long end = endMillis == UNKNOWN ? nowMillis + lengthMillis : endMillis;
        return Math.min(end, restoredMillis + spare / 2) - Spread.millis(key, spare / 8);
    }
}
