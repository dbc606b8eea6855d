package dev.flinknative.cloudtasks.internal.held;

/**
 * Flink fires the timers of one millisecond with no barrier between them, so a million tasks for
 * nine o'clock would stall checkpoints and overfill an exactly-once writer.
 */
final class Spread {
    private static final long MAX_MILLIS = 1000;

    private Spread() {}

    /** How far to move a key's timer: by at most a second, and at most the room there is. */
    static long millis(String stateKey, long roomMillis) {
        return Math.floorMod((long) stateKey.hashCode(), Math.min(roomMillis, MAX_MILLIS) + 1);
    }
}
