package dev.flinknative.cloudtasks.internal.held;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.jspecify.annotations.Nullable;

import java.nio.ByteBuffer;

/**
 * When a subtask's state was taken, and what its keys are made of. It is stored as a version byte,
 * the two times as eight big-endian bytes each, and the shape in UTF-8.
 */
final class Stamp {
    private static final byte VERSION = 2;

    final long takenMillis;

    /** Tasks up to this schedule time have names that leave the table out. Version 1 lacks it. */
    final @Nullable Long sharedNamesUntilMillis;

    final String keyShape;

    private Stamp(long takenMillis, @Nullable Long sharedNamesUntilMillis, String keyShape) {
        this.takenMillis = takenMillis;
        this.sharedNamesUntilMillis = sharedNamesUntilMillis;
        this.keyShape = keyShape;
    }

    static Stamp decode(byte[] stored) {
        int version = stored.length == 0 ? 0 : stored[0];
        if (version < 1 || version > VERSION || stored.length < 1 + version * Long.BYTES) {
            throw new IllegalStateException(
                    "Cannot read the stamp of the held tasks from Flink's state. Either a newer"
                            + " release of the connector wrote it, so use that one, or the state is"
                            + " damaged.");
        }
        ByteBuffer in = ByteBuffer.wrap(stored).position(1);
        return new Stamp(
                in.getLong(), version == 1 ? null : in.getLong(), UTF_8.decode(in).toString());
    }

    static byte[] encode(long takenMillis, long sharedNamesUntilMillis, String keyShape) {
        byte[] shape = keyShape.getBytes(UTF_8);
        return ByteBuffer.allocate(1 + 2 * Long.BYTES + shape.length)
                .put(VERSION)
                .putLong(takenMillis)
                .putLong(sharedNamesUntilMillis)
                .put(shape)
                .array();
    }
}
