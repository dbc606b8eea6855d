package dev.flinknative.cloudtasks.internal.staged;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinknative.cloudtasks.internal.writer.EnvelopeSerializer;

import org.apache.flink.core.io.SimpleVersionedSerializer;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Version 1 is an envelope alone. Version 2 puts the receipt's path and its length first. */
public final class StagedSerializer implements SimpleVersionedSerializer<Staged> {
    private static final int VERSION = 2;

    @Override
    public int getVersion() {
        return VERSION;
    }

    @Override
    public byte[] serialize(Staged staged) {
        byte[] receipt = staged.receipt.getBytes(UTF_8);
        return ByteBuffer.allocate(Integer.BYTES + receipt.length + staged.envelope.length)
                .putInt(receipt.length)
                .put(receipt)
                .put(staged.envelope)
                .array();
    }

    @Override
    public Staged deserialize(int version, byte[] stored) throws IOException {
        if (version == 1) {
            return new Staged("", stored);
        }
        if (version != VERSION) {
            throw EnvelopeSerializer.unknownVersion(version, VERSION);
        }
        int length = stored.length < Integer.BYTES ? -1 : ByteBuffer.wrap(stored).getInt();
        if (length < 0 || length > stored.length - Integer.BYTES) {
            throw new IOException(
                    "Cannot read tasks from Flink's state: it is damaged. Restore from an earlier"
                            + " checkpoint or savepoint.");
        }
        return new Staged(
                new String(stored, Integer.BYTES, length, UTF_8),
                Arrays.copyOfRange(stored, Integer.BYTES + length, stored.length));
    }
}
