package dev.flinknative.cloudtasks.internal.bridge;

import java.io.IOException;

/** Rust's commit role. A commit ends when it is flushed. */
public final class NativeCommitter implements NativeRole {
    private final long handle;
    private boolean hasSkippedTasks;

    public NativeCommitter(Description description) throws IOException {
        NativeLibrary.load();
        handle = Native.openCommitter(description.toBytes());
    }

    public int commit(byte[] envelope) throws IOException {
        return Native.commit(handle, envelope);
    }

    @Override
    public int await(boolean flushed, int millis) throws IOException {
        return Native.awaitCommitter(handle, flushed, millis);
    }

    @Override
    public Report poll() throws IOException {
        Report report = Report.fromBytes(Native.pollCommitter(handle, System.currentTimeMillis()));
        hasSkippedTasks |= report.skippedTasks;
        return report;
    }

    /** Whether tasks past their deadline were left out since the last call. */
    public boolean takeHasSkippedTasks() {
        boolean had = hasSkippedTasks;
        hasSkippedTasks = false;
        return had;
    }

    @Override
    public void close() throws IOException {
        Native.close(handle);
    }
}
