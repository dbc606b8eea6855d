package dev.flinknative.cloudtasks.internal.bridge;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import java.io.IOException;
import java.io.UncheckedIOException;

/** Has Rust check a sink before it runs. */
public final class Plan {
    private static final Logger LOG = LoggerFactory.getLogger(Plan.class);

    private Plan() {}

    /**
     * Logs the warnings: about the job where the description has one, and else about the sink.
     *
     * @throws IllegalArgumentException for a mistake
     */
    public static void check(Description description) {
        try {
            NativeLibrary.load();
        } catch (IOException e) {
            LOG.warn("The sink's settings will be checked when its writer opens. {}", e.toString());
            return;
        }
        try {
            Report.fromBytes(Native.plan(description.toBytes())).warnings.forEach(LOG::warn);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
