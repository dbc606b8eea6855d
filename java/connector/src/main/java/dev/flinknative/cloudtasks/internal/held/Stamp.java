package dev.flinknative.cloudtasks.internal.held;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;

/**
 * When a subtask's state was taken, and what its keys are made of. It is stored as a version byte,
 * the time as eight big-endian bytes, and the shape in UTF-8.
 */
final class Stamp {
    private static final byte VERSION = 1;
    private static final int HEADER_BYTES = 1 + Long.BYTES;

    final long takenMillis;
    final String keyShape;

    Stamp(long takenMillis, String keyShape) {
        this.takenMillis = takenMillis;
        this.keyShape = keyShape;
    }

    static Stamp decode(byte[] stored) {
        if (stored.length < HEADER_BYTES || stored[0] != VERSION) {
            throw new IllegalStateException(
                    "Cannot read the stamp of the held tasks from Flink's state. Either a newer"
                            + " release of the connector wrote it, so use that one, or the state is"
                            + " damaged.");
        }
        return new Stamp(
                ByteBuffer.wrap(stored).getLong(1),
                new String(stored, HEADER_BYTES, stored.length - HEADER_BYTES, UTF_8));
    }

    byte[] encode() {
        byte[] shape = keyShape.getBytes(UTF_8);
        return ByteBuffer.allocate(HEADER_BYTES + shape.length)
                .put(VERSION)
                .putLong(takenMillis)
                .put(shape)
                .array();
    }
}
