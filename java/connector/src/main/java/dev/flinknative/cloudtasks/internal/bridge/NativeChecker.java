package dev.flinknative.cloudtasks.internal.bridge;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Rust's check role, for a row that is to be held. */
public final class NativeChecker implements Closeable {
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

    @Override
    public void close() throws IOException {
        Native.close(handle);
    }
}
