package dev.flinknative.cloudtasks.internal.held;

import dev.flinknative.cloudtasks.internal.bridge.NativeChecker;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32;

/**
 * The stored form of a held task: a version byte, the release time, the {@link TaskRecord}, and the
 * CRC-32 of all three. Numbers are big-endian.
 */
final class HeldTask {
    private static final byte VERSION = 1;
    private static final int HEADER_BYTES = 1 + Long.BYTES;

    private HeldTask() {}

    static byte[] encode(long releaseMillis, byte[] record) {
        ByteBuffer out = ByteBuffer.allocate(HEADER_BYTES + record.length + Integer.BYTES);
        out.put(VERSION).putLong(releaseMillis).put(record);
        return out.putInt(checksum(out.array())).array();
    }

    static long releaseMillis(byte[] held) {
        verifyHeader(held);
        return ByteBuffer.wrap(held).getLong(1);
    }

    /** The bytes of the {@link TaskRecord}. The checksum is verified here, as the task leaves. */
    static ByteBuffer record(byte[] held) {
        verifyHeader(held);
        int end = held.length - Integer.BYTES;
        requireWhole(ByteBuffer.wrap(held).getInt(end) == checksum(held));
        return ByteBuffer.wrap(held, HEADER_BYTES, end - HEADER_BYTES);
    }

    /**
     * The schedule time in epoch microseconds, as the task's name has it. A task without one is due
     * since the epoch.
     */
    static long scheduleMicros(byte[] held) throws IOException {
        return NativeChecker.scheduleMicros(record(held));
    }

    /** Whether its name leaves its table out. */
    static boolean hasSharedName(byte[] held) {
        return decode(held).keyOwner == null;
    }

    static byte[] withSharedName(byte[] held) {
        TaskRecord record = decode(held);
        record.keyOwner = null;
        return encode(releaseMillis(held), record.toBytes());
    }

    private static TaskRecord decode(byte[] held) {
        ByteBuffer bytes = record(held);
        return TaskRecord.fromBytes(Arrays.copyOfRange(held, bytes.position(), bytes.limit()));
    }

    private static void verifyHeader(byte[] held) {
        if (held.length > 0 && held[0] != VERSION) {
            throw new IllegalStateException(
                    String.format(
                            "Cannot read a held task from Flink's state: it has version %s, and"
                                + " this release reads version %s. Either a newer release of the"
                                + " connector wrote it, so use that one, or the state is damaged.",
                            Byte.toUnsignedInt(held[0]), VERSION));
        }
        requireWhole(held.length >= HEADER_BYTES + Integer.BYTES);
    }

    private static void requireWhole(boolean whole) {
        if (!whole) {
            throw new IllegalStateException(
                    "Cannot read a held task from Flink's state: it is damaged. Restore from an"
                            + " earlier checkpoint or savepoint.");
        }
    }

    private static int checksum(byte[] held) {
        CRC32 crc = new CRC32();
        crc.update(held, 0, held.length - Integer.BYTES);
        return (int) crc.getValue();
    }
}
