package dev.flinknative.cloudtasks.tests.cluster;

import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;

/** The files that Gradle builds or fetches before the tests run. */
public final class Built {
    public static final Path REPOSITORY = path("repository.root");
    public static final Path CONNECTOR_JAR = path("connector.jar");
    public static final Path TESTING_JAR = path("testing.jar");
    public static final Path EXAMPLES_JAR = path("examples.jar");

    private Built() {}

    /**
     * The home of JDK 17 or 25, if Gradle finds one on this machine, or of one that it installed.
     */
    public static Optional<Path> jdk(int version) {
        return Optional.ofNullable(System.getProperty("jdk." + version + ".home")).map(Path::of);
    }

    public static Path path(String property) {
        return Path.of(
                Objects.requireNonNull(
                        System.getProperty(property),
                        property + " is not set: run the tests through Gradle"));
    }
}
