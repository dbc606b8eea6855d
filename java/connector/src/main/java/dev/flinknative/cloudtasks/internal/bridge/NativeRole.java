package dev.flinknative.cloudtasks.internal.bridge;

import java.io.Closeable;
import java.io.IOException;

/**
 * A Rust role that takes tasks. It always takes what it is given, and its status says whether there
 * is room for more. One thread uses it. Any thread may close it, which drops what is in flight.
 */
public interface NativeRole extends Closeable {
    /** In a status: there is no room, or, when flushing, not every task exists yet. */
    int BUSY = 1;

    /** In a status: {@link #poll} has a bad row, a fatal error, or lines to write. */
    int MUST_POLL = 2;

    /** Waits for room, or until every task exists or is a bad row, and returns a status. */
    int await(boolean flushed, int millis) throws IOException;

    Report poll() throws IOException;
}
