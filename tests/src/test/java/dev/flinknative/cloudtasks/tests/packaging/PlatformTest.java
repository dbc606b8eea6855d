package dev.flinknative.cloudtasks.tests.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.cluster.Distribution;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** Where {@code check} runs no job. The tasks in {@code gradle/platform-tests.gradle} run these. */
@Timeout(900)
class PlatformTest {
    private final CloudTasksEmulator.Builder emulators =
            CloudTasksEmulator.builder().strict().awaitTimeout(Duration.ofMinutes(3));

    @Tag("matrix")
    @ParameterizedTest(name = "Flink {0} on JDK {1}")
    @CsvSource({"1.20.2, 11", "2.0.1, 11", "2.1.0, 17", "2.2.0, 17", "2.3.0, 11"})
    void remindersRunOn(String flink, int jdk) throws Exception {
        Path javaHome = Built.jdk(jdk).orElseThrow();
        try (CloudTasksEmulator emulator = emulators.start();
                FlinkCluster cluster =
                        FlinkCluster.of(Built.path("flink." + flink + ".home"))
                                .jdk(javaHome)
                                .clientJdk(javaHome)
                                .start()) {
            Reminders.run(cluster, emulator, "");

            assertThat(cluster.taskManagerLog())
                    .contains("(Version: " + flink + ",")
                    .containsPattern("JVM: .* - " + jdk + "/");
        }
    }

    @Tag("foreign")
    @Test
    void remindersRunWithTheTaskManagerAndEmulatorOfAnotherPlatform(@TempDir Path folder)
            throws Exception {
        Path javaHome = Built.path("foreign.java.home");
        Path program = folder.resolve("emulator");
        Files.writeString(
                program,
                "#!/bin/sh\nexec '%s/bin/run' '%s' \"$@\"\n"
                        .formatted(javaHome, Built.path("foreign.emulator")));
        assertThat(program.toFile().setExecutable(true)).isTrue();

        try (CloudTasksEmulator emulator = emulators.program(program).start();
                FlinkCluster cluster =
                        FlinkCluster.of(Distribution.NEWEST)
                                .taskManagerJdk(javaHome)
                                // Flink's own id has a colon, which no Windows folder may have.
                                .config("taskmanager.resource-id", "foreign")
                                .start()) {
            Reminders.run(cluster, emulator, "");

            assertThat(cluster.taskManagerLog()).contains(System.getProperty("foreign.sign"));
        }
    }
}
