package dev.flinknative.cloudtasks.internal.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

import java.util.Arrays;

/** Writes protobuf fields into a reusable buffer. */
final class ProtoWriter {
    private byte[] buffer = new byte[256];
    private int length;
    private @Nullable ProtoWriter nested;

    void number(int field, long value) {
        varint(field << 3);
        varint(value);
    }

    void text(int field, String value) {
        bytes(field, value.getBytes(UTF_8));
    }

    void bytes(int field, byte[] value) {
        bytes(field, value, value.length);
    }

    /** Where the message goes that {@link #endMessage} then makes a field of. */
    ProtoWriter startMessage() {
        if (nested == null) {
            nested = new ProtoWriter();
        }
        nested.clear();
        return nested;
    }

    void endMessage(int field) {
        bytes(field, requireNonNull(nested).buffer, nested.length);
    }

    void clear() {
        length = 0;
    }

    byte[] buffer() {
        return buffer;
    }

    int length() {
        return length;
    }

    byte[] toBytes() {
        return Arrays.copyOf(buffer, length);
    }

    private void bytes(int field, byte[] value, int count) {
        varint(field << 3 | 2);
        varint(count);
        reserve(count);
        System.arraycopy(value, 0, buffer, length, count);
        length += count;
    }

    private void varint(long value) {
        reserve(10);
        long rest = value;
        while ((rest & ~0x7FL) != 0) {
            buffer[length++] = (byte) (rest | 0x80);
            rest >>>= 7;
        }
        buffer[length++] = (byte) rest;
    }

    private void reserve(int more) {
        if (more > buffer.length - length) {
            buffer = Arrays.copyOf(buffer, Math.max(Math.addExact(length, more), 2 * length));
        }
    }
}
