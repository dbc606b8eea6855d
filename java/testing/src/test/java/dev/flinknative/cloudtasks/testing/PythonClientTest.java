package dev.flinknative.cloudtasks.testing;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.nio.file.Path;
import java.util.Map;

/** Runs the cases of src/test/python, which need the newer v2 definition or a second client. */
class PythonClientTest {
    private static final Path CASES =
            Path.of(System.getProperty("repository.root"), "java/testing/src/test/python/cases.py");

    @RegisterExtension
    static final CloudTasksEmulatorExtension EMULATOR =
            new CloudTasksEmulatorExtension(CloudTasksEmulator.builder().strict());

    @Test
    void googlesPythonClientPassesItsCasesOverGrpcAndRest() throws Exception {
        ProcessBuilder python =
                new ProcessBuilder("python3", CASES.toString(), "--verbose")
                        .redirectErrorStream(true);
        python.environment()
                .putAll(
                        Map.of(
                                "PYTHONPATH", System.getProperty("python.packages"),
                                "no_proxy", "*",
                                "ENDPOINT", EMULATOR.endpoint(),
                                "CONTROL", EMULATOR.controlUrl().toString()));
        Process process = python.start();
        String output = Programs.output(process);

        assertThat(process.waitFor()).as(output).isZero();
        assertThat(output).containsPattern("OverGrpc.* ok").containsPattern("OverRest.* ok");
    }
}
