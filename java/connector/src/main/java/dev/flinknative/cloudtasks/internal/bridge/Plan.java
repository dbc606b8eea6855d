package dev.flinknative.cloudtasks.internal.bridge;

import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import java.io.IOException;
import java.io.UncheckedIOException;

/** Has Rust check a sink before it runs. */
public final class Plan {
    private static final Logger LOG = LoggerFactory.getLogger(Plan.class);

    private Plan() {}

    /**
     * Logs the warnings. Returns null if this machine cannot load the library.
     *
     * @throws IllegalArgumentException for a mistake
     */
    public static @Nullable Planned check(Description description) {
        try {
            NativeLibrary.load();
        } catch (IOException e) {
            LOG.warn("The sink's settings will be checked when its writer opens. {}", e.toString());
            return null;
        }
        try {
            Planned planned = of(description);
            planned.warnings.forEach(LOG::warn);
            return planned;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** For a TaskManager. */
    public static Planned of(Description description) throws IOException {
        NativeLibrary.load();
        return Planned.fromBytes(Native.plan(description.toBytes()));
    }
}
