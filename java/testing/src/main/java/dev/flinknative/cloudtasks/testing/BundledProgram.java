package dev.flinknative.cloudtasks.testing;

import org.jspecify.annotations.Nullable;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** The emulator program inside this jar, unpacked once into a private temporary folder. */
final class BundledProgram {
    private static final String NAME = "cloud-tasks-emulator";

    private static @Nullable Path unpacked;

    private BundledProgram() {}

    static synchronized Path path() throws IOException {
        if (unpacked == null || !Files.exists(unpacked)) {
            unpacked = unpack();
        }
        return unpacked;
    }

    private static Path unpack() throws IOException {
        String platform = platform();
        String name = platform.startsWith("windows") ? NAME + ".exe" : NAME;
        try (InputStream program =
                BundledProgram.class.getResourceAsStream(platform + "/" + name)) {
            if (program == null) {
                throw new IllegalStateException(
                        "This jar holds no Cloud Tasks emulator for "
                                + platform
                                + ". Build one with 'cargo build --release -p cloud-tasks-emulator'"
                                + " and pass it to the builder's program().");
            }
            Path folder = Files.createTempDirectory(NAME);
            folder.toFile().deleteOnExit();
            Path file = folder.resolve(name);
            file.toFile().deleteOnExit();
            Files.copy(program, file);
            if (!file.toFile().setExecutable(true)) {
                throw new IOException("Cannot make " + file + " executable");
            }
            return file;
        }
    }

    private static String platform() throws IOException {
        String arch = System.getProperty("os.arch");
        return system() + "-" + (arch.equals("amd64") ? "x86_64" : arch);
    }

    private static String system() throws IOException {
        String os = System.getProperty("os.name").toLowerCase(Locale.ROOT);
        if (os.startsWith("mac")) {
            return "macos";
        }
        if (os.startsWith("windows")) {
            return "windows";
        }
        Path loaded = Path.of("/proc/self/maps");
        boolean musl =
                Files.isReadable(loaded)
                        && Files.readString(loaded, StandardCharsets.ISO_8859_1)
                                .contains("/ld-musl-");
        return musl ? os + "-musl" : os;
    }
}
