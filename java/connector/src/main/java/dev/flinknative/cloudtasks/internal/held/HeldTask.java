package dev.flinknative.cloudtasks.internal.held;

import dev.flinknative.cloudtasks.internal.bridge.Checked;
import dev.flinknative.cloudtasks.internal.bridge.HoldEvent;
import dev.flinknative.cloudtasks.internal.bridge.HoldNews;
import dev.flinknative.cloudtasks.internal.bridge.NativeChecker;
import dev.flinknative.cloudtasks.internal.bridge.RecordFields;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.zip.CRC32;

/**
 * A checked row and the time that it waits for. docs/maintainers/formats.md describes its bytes.
 */
final class HeldTask {
    private static final byte VERSION = 2;
    private static final int FIRST_HEADER_BYTES = 1 + Long.BYTES;
    private static final int HEADER_BYTES = 2 + 2 * Long.BYTES + Integer.BYTES;
    private static final byte[] NO_SERIES = {};

    /** In epoch microseconds, as the task's name has it. Without one it is due since the epoch. */
    final long scheduleMicros;

    /** The schedule time before later rows moved it, where the sink has a maximum delay. */
    final long firstMicros;

    final boolean repeats;

    /** Empty for a task with one time. Only Rust reads it. */
    final byte[] series;

    private final byte[] record;

    private HeldTask(
            long scheduleMicros, long firstMicros, boolean repeats, byte[] series, byte[] record) {
        this.scheduleMicros = scheduleMicros;
        this.firstMicros = firstMicros;
        this.repeats = repeats;
        this.series = series;
        this.record = record;
    }

    static HeldTask of(Checked row) {
        byte[] series = row.series == null ? NO_SERIES : row.series;
        return new HeldTask(
                row.scheduleMicros, row.scheduleMicros, row.repeats, series, row.record);
    }

    static HeldTask decode(byte[] stored) throws IOException {
        ByteBuffer inPlace = record(stored);
        byte[] record = Arrays.copyOfRange(stored, inPlace.position(), inPlace.limit());
        if (stored[0] == 1) {
            long micros = NativeChecker.scheduleMicros(inPlace);
            return new HeldTask(micros, micros, false, NO_SERIES, record);
        }
        ByteBuffer header = ByteBuffer.wrap(stored).position(1);
        return new HeldTask(
                header.getLong(),
                header.getLong(),
                header.get() != 0,
                Arrays.copyOfRange(stored, HEADER_BYTES, inPlace.position()),
                record);
    }

    /** Verifies a stored task, and returns the bytes of its {@link TaskRecord} without a copy. */
    static ByteBuffer record(byte[] stored) {
        if (stored.length > 0 && (stored[0] < 1 || stored[0] > VERSION)) {
            throw new IllegalStateException(
                    String.format(
                            "Cannot read a held task from Flink's state: it has version %s, and"
                                    + " this release reads up to version %s. Either a newer release"
                                    + " of the connector wrote it, so use that one, or the state is"
                                    + " damaged.",
                            Byte.toUnsignedInt(stored[0]), VERSION));
        }
        ByteBuffer all = ByteBuffer.wrap(stored);
        int end = stored.length - Integer.BYTES;
        if (end < FIRST_HEADER_BYTES || all.getInt(end) != checksum(stored)) {
            throw new IllegalStateException(
                    "Cannot read a held task from Flink's state: it is damaged. Restore from an"
                            + " earlier checkpoint or savepoint.");
        }
        int start =
                stored[0] == 1
                        ? FIRST_HEADER_BYTES
                        : HEADER_BYTES + all.getInt(HEADER_BYTES - Integer.BYTES);
        return all.limit(end).position(start);
    }

    byte[] encode() {
        ByteBuffer out =
                ByteBuffer.allocate(HEADER_BYTES + series.length + record.length + Integer.BYTES);
        out.put(VERSION).putLong(scheduleMicros).putLong(firstMicros).put((byte) (repeats ? 1 : 0));
        out.putInt(series.length).put(series).put(record);
        return out.putInt(checksum(out.array())).array();
    }

    boolean isSeries() {
        return series.length > 0;
    }

    /** The series as it waits for another of its times. */
    HeldTask at(long micros) {
        return micros == scheduleMicros
                ? this
                : new HeldTask(micros, micros, repeats, series, record);
    }

    /** What the writer gets: the one task that is due at the schedule time. */
    HeldTask alone() throws IOException {
        return isSeries() ? single(NativeChecker.taskAt(series, record, scheduleMicros)) : this;
    }

    /** This row in place of a task that was first held for another time. */
    HeldTask movedFrom(long first, long micros) {
        byte[] moved = record;
        if (micros != scheduleMicros) {
            TaskRecord fields = TaskRecord.fromBytes(record);
            RecordFields.setScheduleTime(fields, Instant.EPOCH.plus(micros, ChronoUnit.MICROS));
            moved = fields.toBytes();
        }
        return new HeldTask(micros, first, false, NO_SERIES, moved);
    }

    HoldNews news(HoldEvent event) {
        HoldNews news = new HoldNews();
        news.event = event;
        news.record = record;
        news.scheduleMicros = scheduleMicros;
        news.series = isSeries() ? series : null;
        return news;
    }

    /** Whether its name leaves its table out. */
    boolean hasSharedName() {
        return TaskRecord.fromBytes(record).keyOwner == null;
    }

    HeldTask withSharedName() {
        TaskRecord fields = TaskRecord.fromBytes(record);
        fields.keyOwner = null;
        return single(fields.toBytes());
    }

    private HeldTask single(byte[] otherRecord) {
        return new HeldTask(scheduleMicros, firstMicros, false, NO_SERIES, otherRecord);
    }

    private static int checksum(byte[] stored) {
        CRC32 crc = new CRC32();
        crc.update(stored, 0, stored.length - Integer.BYTES);
        return (int) crc.getValue();
    }
}
