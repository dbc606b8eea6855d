package dev.flinknative.cloudtasks.internal.writer;

import org.apache.flink.core.io.SimpleVersionedSerializer;

import java.io.IOException;

/** Stores an envelope as it is. Rust checks its own version byte and checksum as it opens one. */
public final class EnvelopeSerializer implements SimpleVersionedSerializer<byte[]> {
    private static final int VERSION = 1;

    @Override
    public int getVersion() {
        return VERSION;
    }

    @Override
    public byte[] serialize(byte[] envelope) {
        return envelope;
    }

    @Override
    public byte[] deserialize(int version, byte[] stored) throws IOException {
        if (version != VERSION) {
            throw unknownVersion(version, VERSION);
        }
        return stored;
    }

    public static IOException unknownVersion(int found, int newest) {
        return new IOException(
                String.format(
                        "Cannot read tasks from Flink's state: they have serializer version %s, and"
                                + " this release reads up to version %s. Restore with the connector"
                                + " that wrote them; if that is this one, the state is damaged.",
                        found, newest));
    }
}
