package dev.flinknative.cloudtasks.internal.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.jspecify.annotations.Nullable;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;

/** Remembers which methods Rust says carry a body. */
public final class BodyMethods {
    /** Rows may make up any number of methods. */
    private static final int REMEMBERED = 64;

    private final Map<@Nullable String, Boolean> known = new HashMap<>();

    /** Takes the method as it was typed. Null is the default one. */
    public boolean carriesBody(@Nullable String method) {
        Boolean carries = known.get(method);
        if (carries == null) {
            try {
                NativeLibrary.load();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            carries = Native.carriesBody(method == null ? new byte[0] : method.getBytes(UTF_8));
            if (known.size() < REMEMBERED) {
                known.put(method, carries);
            }
        }
        return carries;
    }
}
