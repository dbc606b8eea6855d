package dev.flinknative.cloudtasks.internal.bridge;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** Names this machine as the jar's folders of native libraries do. */
final class Platform {
    /** The values of the build's {@code -Pplatform}. */
    static final List<String> BUILDS =
            List.of(
                    "linux-x86_64",
                    "linux-aarch64",
                    "linux-musl-x86_64",
                    "linux-musl-aarch64",
                    "macos-x86_64",
                    "macos-aarch64",
                    "windows-x86_64");

    private Platform() {}

    /** Such as {@code linux-x86_64}, {@code macos-aarch64} or {@code linux-musl-x86_64}. */
    static String name() throws IOException {
        String os = System.getProperty("os.name", "").toLowerCase(Locale.ROOT).replace(" ", "");
        String arch = System.getProperty("os.arch", "").replace("amd64", "x86_64");
        if (os.startsWith("mac")) {
            return "macos-" + arch;
        }
        if (os.startsWith("windows")) {
            return "windows-" + arch;
        }
        return os + (usesMusl() ? "-musl-" : "-") + arch;
    }

    /** A glibc library can load under musl's compatibility layer, and crash the JVM later. */
    private static boolean usesMusl() throws IOException {
        Path mapped = Path.of("/proc/self/maps");
        return Files.isReadable(mapped)
                && Files.readString(mapped, ISO_8859_1).contains("/ld-musl-");
    }
}
