package dev.flinknative.cloudtasks.internal.bridge;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Rust's role that sends, stages or prints. */
public final class NativeWriter implements NativeRole {
    private final long handle;
    private final ProtoWriter scratch = new ProtoWriter();

    public NativeWriter(Description description) throws IOException {
        NativeLibrary.load();
        handle = Native.openWriter(description.toBytes());
    }

    public int write(TaskRecord record) throws IOException {
        RecordFields.writeAllButBody(record, scratch);
        return Native.writeRow(
                handle,
                scratch.buffer(),
                scratch.length(),
                record.body,
                System.currentTimeMillis());
    }

    /** Takes a record that {@link NativeChecker} has made. */
    public int writeHeld(ByteBuffer record) throws IOException {
        return Native.writeHeld(
                handle,
                record.array(),
                record.arrayOffset() + record.position(),
                record.remaining(),
                System.currentTimeMillis());
    }

    public int note(HoldNews news) throws IOException {
        return Native.note(handle, news.toBytes(), System.currentTimeMillis());
    }

    /** Takes tasks that a checkpoint carried. */
    public void restore(byte[] envelope) throws IOException {
        Native.restore(handle, envelope, System.currentTimeMillis());
    }

    /** Says that so many held tasks follow, with no barrier between them. */
    public void startDrain(long tasks) throws IOException {
        Native.startDrain(handle, tasks);
    }

    /** Makes a task of each open batch. */
    public void closeBatches() throws IOException {
        Native.closeBatches(handle, System.currentTimeMillis());
    }

    /** The tasks for a checkpoint. Call it once at each barrier. */
    public List<byte[]> takeEnvelopes() throws IOException {
        List<byte[]> envelopes = new ArrayList<>();
        for (byte[] next = Native.takeEnvelope(handle);
                next != null;
                next = Native.takeEnvelope(handle)) {
            envelopes.add(next);
        }
        return envelopes;
    }

    @Override
    public int await(boolean flushed, int millis) throws IOException {
        return Native.awaitWriter(handle, flushed, millis);
    }

    @Override
    public Report poll() throws IOException {
        return Report.fromBytes(Native.pollWriter(handle, System.currentTimeMillis()));
    }

    @Override
    public void close() throws IOException {
        Native.close(handle);
    }
}
