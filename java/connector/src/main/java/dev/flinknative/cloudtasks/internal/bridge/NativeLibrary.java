package dev.flinknative.cloudtasks.internal.bridge;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import java.util.zip.CRC32C;

/**
 * Loads the Rust runtime from the jar. The JVM wants a distinct path for each class loader, and the
 * library is never unloaded. So each version is extracted once a process, and each class loader
 * loads a hard link to it, which maps nothing twice.
 */
final class NativeLibrary {
    private static final String FILE = System.mapLibraryName("cloudtasks_jni");

    /** Starts the system properties through which class loaders find what another extracted. */
    private static final String EXTRACTED = "dev.flinknative.cloudtasks.extracted.";

    private static final String OTHER_FOLDER =
            "Add -Djava.io.tmpdir=FOLDER to Flink's 'env.java.opts.all', naming a writable folder"
                    + " that is not mounted noexec.";

    /** A string constant is one object in every class loader. */
    private static final Object PROCESS_LOCK = EXTRACTED;

    private static volatile boolean loaded;

    private NativeLibrary() {}

    /** Does nothing once it has succeeded, and starts afresh after a failure. */
    @SuppressWarnings("StaticGuardedByInstance")
    static void load() throws IOException {
        if (loaded) {
            return;
        }
        synchronized (PROCESS_LOCK) {
            if (!loaded) {
                loadOnce(privateLink(read()));
                loaded = true;
            }
        }
    }

    private static byte[] read() throws IOException {
        String platform = Platform.name();
        String resource = "/dev/flinknative/cloudtasks/native/" + platform + "/" + FILE;
        try (InputStream library = NativeLibrary.class.getResourceAsStream(resource)) {
            if (library == null) {
                throw new IOException(
                        "The Cloud Tasks connector's jar has no native library for "
                                + platform
                                + ". "
                                + portableBuild(platform)
                                + " A shaded jar must keep "
                                + resource
                                + ".");
            }
            return library.readAllBytes();
        }
    }

    private static String portableBuild(String platform) {
        return Platform.BUILDS.contains(platform)
                ? "Build the jar with './gradlew assemble -Pplatform=" + platform + "'."
                : "There is a build only for " + String.join(", ", Platform.BUILDS) + ".";
    }

    private static Path privateLink(byte[] library) throws IOException {
        Path temp = Path.of(System.getProperty("java.io.tmpdir", "")).toAbsolutePath();
        try {
            Path extracted = extract(library, temp);
            return Files.createLink(extracted.resolveSibling(UUID.randomUUID() + FILE), extracted);
        } catch (IOException e) {
            throw new IOException(
                    "Cannot write the Cloud Tasks native library to the temp folder "
                            + temp
                            + ", which may be missing, read-only, full or without hard links ("
                            + e
                            + "). "
                            + OTHER_FOLDER,
                    e);
        }
    }

    private static Path extract(byte[] library, Path temp) throws IOException {
        CRC32C version = new CRC32C();
        version.update(library);
        String property = EXTRACTED + library.length + "-" + version.getValue() + "-" + temp;
        String known = System.getProperty(property);
        // A cleaner of old temp files may have removed it.
        if (known != null && Files.exists(Path.of(known))) {
            return Path.of(known);
        }
        Path folder = Files.createTempDirectory(temp, "flink-cloud-tasks-");
        Path file = folder.resolve(FILE);
        folder.toFile().deleteOnExit();
        file.toFile().deleteOnExit();
        try {
            Files.write(file, library);
        } catch (IOException e) {
            Files.deleteIfExists(file);
            Files.delete(folder);
            throw e;
        }
        System.setProperty(property, file.toString());
        return file;
    }

    private static void loadOnce(Path link) throws IOException {
        try {
            System.load(link.toString());
        } catch (IllegalCallerException e) {
            throw new IOException(
                    "The JVM denies the Cloud Tasks connector native access. Add"
                            + " --enable-native-access=ALL-UNNAMED to Flink's 'env.java.opts.all'.",
                    e);
        } catch (UnsatisfiedLinkError e) {
            String reason = String.valueOf(e.getMessage());
            String remedy =
                    reason.contains("GLIBC_")
                            ? "The jar was built on a machine whose glibc is newer than this one's."
                                    + " The portable build needs only glibc 2.17. "
                                    + portableBuild(Platform.name())
                            : "The usual cause is a temp folder that is mounted noexec. "
                                    + OTHER_FOLDER;
            throw new IOException(
                    "Cannot load the Cloud Tasks native library: " + reason + ". " + remedy, e);
        } finally {
            // Windows refuses to delete a loaded library, which is no reason to fail.
            link.toFile().delete();
        }
    }
}
