package dev.flinknative.cloudtasks.tests.packaging;

import static dev.flinknative.cloudtasks.testing.CloudTasksEmulator.LOCATION;
import static dev.flinknative.cloudtasks.testing.CloudTasksEmulator.PROJECT;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.InstanceOfAssertFactories.STRING;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNullElse;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.cluster.Child;
import dev.flinknative.cloudtasks.tests.cluster.Distribution;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** Does what a new user does, with the last commit and from outside the checkout. */
@Tag("install")
@Timeout(3600)
class InstallTest {
    private static final String GIT_URL = Built.REPOSITORY.toUri().toString();

    @TempDir Path scratch;

    @Test
    void theStarterTestsItselfWithThePublishedJarsAndRunsInACluster() throws Exception {
        Path clone = cloneRepository();
        Path repository = scratch.resolve("repository");
        String useRepository = "-Dmaven.repo.local=" + repository;
        run(
                clone,
                "./gradlew",
                "--no-daemon",
                "publishToMavenLocal",
                useRepository,
                "-PnativeLibraries=" + System.getProperty("native.libraries"),
                "-PemulatorPrograms=" + System.getProperty("emulator.programs"));

        String version = System.getProperty("project.version");
        for (String name :
                List.of("flink-connector-cloud-tasks", "flink-connector-cloud-tasks-testing")) {
            String stem =
                    String.join(
                            "/",
                            repository.toString(),
                            "dev/flinknative",
                            name,
                            version,
                            name + "-" + version);
            assertThat(Path.of(stem + ".pom")).content().doesNotContain("<dependency>");
            JarContentTest.assertLicences(Path.of(stem + ".jar"));
            assertThat(Path.of(stem + "-sources.jar")).isNotEmptyFile();
            assertThat(Path.of(stem + "-javadoc.jar")).isNotEmptyFile();
        }

        Path starter = Files.move(clone.resolve("examples/starter"), scratch.resolve("starter"));
        assertThat(run(starter, "mvn", "--batch-mode", useRepository, "package"))
                .contains("Tests run: 1, Failures: 0, Errors: 0, Skipped: 0");

        try (CloudTasksEmulator emulator = CloudTasksEmulator.builder().queue("orders").start();
                FlinkCluster cluster =
                        FlinkCluster.of(Distribution.NEWEST).withoutConnectorInLib().start()) {
            String job =
                    cluster.submit(
                            starter.resolve("target/order-tasks.jar"),
                            List.of(),
                            PROJECT,
                            LOCATION,
                            "orders",
                            "https://shop.example.com/orders",
                            emulator.endpoint());
            cluster.awaitState(job, "FINISHED");
            assertThat(emulator.tasks("orders")).hasSize(3);
        }
    }

    @Test
    void cargoInstallsTheEmulatorFromGit() throws Exception {
        run(
                scratch,
                "cargo",
                "install",
                "--locked",
                "--git=" + GIT_URL,
                "--root=" + scratch,
                "--target-dir=" + Built.REPOSITORY.resolve("target"),
                "cloud-tasks-emulator");

        Path program = scratch.resolve("bin/cloud-tasks-emulator");
        try (CloudTasksEmulator emulator = CloudTasksEmulator.builder().program(program).start()) {
            assertThat(emulator.createQueue("orders")).endsWith("/queues/orders");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "javac, JDK 17 or later is missing",
        "cargo, Rust is missing",
        "cc, A C compiler is missing"
    })
    void theDemoSaysWhatToInstall(String missing, String message) throws Exception {
        Path clone = cloneRepository();
        Path bin = Files.createDirectory(scratch.resolve("bin"));
        for (String folder : System.getenv("PATH").split(File.pathSeparator)) {
            for (File program : requireNonNullElse(new File(folder).listFiles(), new File[0])) {
                Path link = bin.resolve(program.getName());
                if (!link.endsWith(missing) && Files.notExists(link, NOFOLLOW_LINKS)) {
                    Files.createSymbolicLink(link, program.toPath());
                }
            }
        }

        String command = "unset JAVA_HOME; ! PATH=\"$0\" ./gradlew --no-daemon demo";
        assertThat(run(clone, "sh", "-c", command, bin.toString()).lines())
                .filteredOn(line -> line.contains(message))
                .singleElement(STRING)
                .contains("install");
    }

    private Path cloneRepository() throws Exception {
        run(scratch, "git", "clone", GIT_URL, "clone");
        return scratch.resolve("clone");
    }

    private String run(Path directory, String... command) throws Exception {
        return Child.run(
                new ProcessBuilder(command).directory(directory.toFile()),
                scratch.resolve("command.log"),
                Duration.ofMinutes(30));
    }
}
