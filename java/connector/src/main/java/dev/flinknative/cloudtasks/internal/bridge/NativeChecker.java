package dev.flinknative.cloudtasks.internal.bridge;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Rust's check role, for a row that is to be held. */
public final class NativeChecker implements Closeable {
    public static final long NO_TIME = Long.MAX_VALUE;

    private final long handle;
    private final ProtoWriter scratch = new ProtoWriter();

    public NativeChecker(Description description) throws IOException {
        NativeLibrary.load();
        handle = Native.openChecker(description.toBytes());
    }

    public Checked check(TaskRecord record) throws IOException {
        RecordFields.writeAllButBody(record, scratch);
        return Checked.fromBytes(
                Native.check(handle, scratch.buffer(), scratch.length(), record.body));
    }

    /** Reads {@link Checked#scheduleMicros} out of a {@link Checked#record}. */
    public static long scheduleMicros(ByteBuffer record) throws IOException {
        NativeLibrary.load();
        return Native.scheduleMicros(
                record.array(), record.arrayOffset() + record.position(), record.remaining());
    }

    /**
     * The first time of a {@link Checked#series} from the given one on, or {@link #NO_TIME}. If
     * that is past, it is the latest one that is past.
     */
    public static long nextTime(byte[] series, long fromMicros, long nowMicros) throws IOException {
        NativeLibrary.load();
        return Native.nextTime(series, fromMicros, nowMicros);
    }

    /** The record of a series' task for one of its times. */
    public static byte[] taskAt(byte[] series, byte[] record, long micros) throws IOException {
        NativeLibrary.load();
        return Native.taskAt(series, record, micros);
    }

    @Override
    public void close() throws IOException {
        Native.close(handle);
    }
}
