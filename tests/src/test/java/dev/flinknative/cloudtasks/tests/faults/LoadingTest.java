package dev.flinknative.cloudtasks.tests.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulatorExtension;
import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.cluster.Child;
import dev.flinknative.cloudtasks.tests.support.Strings;
import dev.flinknative.cloudtasks.tests.support.Wait;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Each test starts a JVM that has not loaded the library yet, and that must end by itself. */
class LoadingTest {
    @RegisterExtension
    static final CloudTasksEmulatorExtension EMULATOR =
            new CloudTasksEmulatorExtension(Strings.emulator());

    private final List<String> wrapper = new ArrayList<>();
    private final List<String> options = new ArrayList<>();
    private Path jdk = Built.path("java.home");
    private String classPath = System.getProperty("java.class.path");
    private Path temp;

    @TempDir Path folder;

    @BeforeEach
    void makeTemp() throws IOException {
        temp = Files.createDirectory(folder.resolve("temp folder"));
    }

    @Test
    void mainThatForgetsCloseExitsAndLeavesNoFile() throws Exception {
        assertThat(probe("send-and-forget")).contains("send-and-forget succeeded");
        assertThat(EMULATOR.taskCount()).isOne();
        assertThat(temp).isEmptyDirectory();
    }

    @Test
    void interruptDuringTheFirstLoadIsKeptAndDoesNotPoisonTheNext() throws Exception {
        assertThat(probe("send-interrupted", "send"))
                .contains("still interrupted: true", "\nsend succeeded");
    }

    @Test
    void classLoaderIsCollectedAndTheLibraryLoadsAgain() throws Exception {
        assertThat(probe("send-and-unload", "send-and-unload", "send")).doesNotContain("failed");
        assertThat(EMULATOR.taskCount()).isEqualTo(3);
    }

    /** A later thread gets the id of the one that ended, which mimalloc 3.3 does not survive. */
    @Test
    void threadThatLoadedTheLibraryMayEnd() throws Exception {
        String[] steps = Collections.nCopies(20, "send-from-new-thread").toArray(String[]::new);

        assertThat(probe(steps)).doesNotContain("failed");
        assertThat(EMULATOR.taskCount()).isEqualTo(20);
    }

    @Test
    void missingTempFolderIsNamedAndALaterLoadSucceeds() throws Exception {
        Files.delete(temp);

        assertFailsUntilTempMoves("missing");
    }

    @ParameterizedTest
    @CsvSource({"noexec, mounted noexec", "ro, Read-only file system", "size=64k, No space left"})
    @EnabledOnOs(OS.LINUX)
    void unusableTempFolderIsNamedAndALaterLoadSucceeds(String mount, String cause)
            throws Exception {
        // The mount exists for the child alone.
        wrapper.addAll(List.of("unshare", "--map-root-user", "--mount", "sh", "-c"));
        wrapper.addAll(
                List.of(
                        "mount -t tmpfs -o " + mount + " none \"$0\" && exec \"$@\"",
                        temp.toString()));
        ProcessBuilder trial = new ProcessBuilder(new ArrayList<>(wrapper));
        trial.command().add("true");
        assumeTrue(trial.start().waitFor() == 0, "This machine allows no private mounts.");

        assertFailsUntilTempMoves(cause);
    }

    @Test
    void unsupportedPlatformWarnsAtBuildAndFailsTheJobByName() throws Exception {
        options.add("-Dos.arch=riscv128");

        assertThat(probe("job"))
                .containsSubsequence(
                        "will be checked when its writer opens",
                        "job failed",
                        "no native library for",
                        "riscv128",
                        "a build only for linux-x86_64");
    }

    @Test
    @EnabledOnOs(value = OS.LINUX, architectures = "amd64")
    void jarFromAnotherPlatformNamesTheBuildForThisOne() throws Exception {
        options.addAll(List.of("-Dos.name=Windows Server 2022", "-Dos.arch=amd64"));

        assertThat(probe("send"))
                .contains("send failed", "'./gradlew assemble -Pplatform=windows-x86_64'");
    }

    @Test
    @EnabledOnOs(value = OS.LINUX, architectures = "amd64")
    void libraryFromANewerGlibcNamesThePortableBuild() throws Exception {
        String resource = "dev/flinknative/cloudtasks/native/linux-x86_64/libcloudtasks_jni.so";
        Path newer = folder.resolve("newer").resolve(resource);
        Files.createDirectories(newer.getParent());
        try (InputStream library = ClassLoader.getSystemResourceAsStream(resource)) {
            String bytes = new String(library.readAllBytes(), ISO_8859_1);
            Files.writeString(newer, bytes.replace("GLIBC_2.14", "GLIBC_2.99"), ISO_8859_1);
        }
        classPath = folder.resolve("newer") + File.pathSeparator + classPath;

        assertThat(probe("send"))
                .containsSubsequence(
                        "send failed",
                        "GLIBC_2.99",
                        "built on a machine whose glibc is newer",
                        "'./gradlew assemble -Pplatform=linux-x86_64'")
                .doesNotContain("noexec");
    }

    @Test
    void jdkThatDeniesNativeAccessNamesTheFlagThatFixesIt() throws Exception {
        assumeTrue(Built.jdk(25).isPresent(), "JDK 25 is not installed.");
        jdk = Built.jdk(25).get();
        String flag = "--enable-native-access=ALL-UNNAMED";

        options.add("--illegal-native-access=deny");
        assertThat(probe("send")).contains("send failed", flag, "env.java.opts.all");
        options.add(flag);
        assertThat(probe("send")).contains("send succeeded");
    }

    private void assertFailsUntilTempMoves(String cause) throws Exception {
        options.add("-Dother.tmpdir=" + folder);

        String output = probe("send", "move-temp", "send");

        assertThat(output.lines().filter(line -> line.startsWith("send ")))
                .satisfiesExactly(
                        first ->
                                assertThat(first)
                                        .contains(
                                                "failed",
                                                temp.toString(),
                                                cause,
                                                "-Djava.io.tmpdir"),
                        second -> assertThat(second).isEqualTo("send succeeded"));
    }

    private String probe(String... steps) throws Exception {
        List<String> command = new ArrayList<>(wrapper);
        command.addAll(List.of(jdk + "/bin/java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"));
        command.addAll(List.of("-Djava.io.tmpdir=" + temp, "-cp", classPath));
        command.addAll(options);
        command.addAll(List.of(Probe.class.getName(), EMULATOR.endpoint()));
        command.addAll(List.of(steps));
        return Child.run(
                new ProcessBuilder(command), folder.resolve("log"), Wait.PATIENCE.multipliedBy(2));
    }
}
