package dev.flinknative.cloudtasks.internal.bridge;

import org.jspecify.annotations.Nullable;

import java.io.IOException;

/**
 * The exports of {@code native/jni}. A mistake in the description is an {@link
 * IllegalArgumentException}, a closed handle an {@link IllegalStateException}, and any other
 * failure, a panic included, an {@link IOException}.
 */
final class Native {
    private Native() {}

    static native byte[] plan(byte[] description) throws IOException;

    static native boolean carriesBody(byte[] method);

    static native long openWriter(byte[] description) throws IOException;

    static native int writeRow(
            long handle, byte[] record, int length, byte @Nullable [] body, long nowMillis)
            throws IOException;

    static native int writeHeld(long handle, byte[] bytes, int offset, int length, long nowMillis)
            throws IOException;

    static native int note(long handle, byte[] news, long nowMillis) throws IOException;

    static native void restore(long handle, byte[] envelope, long nowMillis) throws IOException;

    static native void startDrain(long handle, long tasks) throws IOException;

    static native void closeBatches(long handle, long nowMillis) throws IOException;

    static native int awaitWriter(long handle, boolean flushed, int millis) throws IOException;

    static native byte[] pollWriter(long handle, long nowMillis) throws IOException;

    static native byte @Nullable [] takeEnvelope(long handle) throws IOException;

    static native long openCommitter(byte[] description) throws IOException;

    static native int commit(long handle, byte[] envelope) throws IOException;

    static native int awaitCommitter(long handle, boolean flushed, int millis) throws IOException;

    static native byte[] pollCommitter(long handle, long nowMillis) throws IOException;

    static native long openChecker(byte[] description) throws IOException;

    static native byte[] check(long handle, byte[] record, int length, byte @Nullable [] body)
            throws IOException;

    static native long scheduleMicros(byte[] bytes, int offset, int length) throws IOException;

    static native long nextTime(byte[] series, long fromMicros, long nowMicros) throws IOException;

    static native byte[] taskAt(byte[] series, byte[] record, long micros) throws IOException;

    static native void close(long handle) throws IOException;
}
