package dev.flinknative.cloudtasks.testing;

import static dev.flinknative.cloudtasks.testing.StatusCode.ALREADY_EXISTS;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.cloud.tasks.v2.CloudTasksClient;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import java.io.BufferedReader;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** The program as a process: its command line, its control API without Java, and its end. */
class ProgramTest {
    private static final String QUEUE = CloudTasksEmulator.queueName("q");

    @AutoClose private final Programs programs = new Programs();

    @Test
    void helpNamesEveryFlag() throws Exception {
        Process help = programs.run("--help");

        assertThat(Programs.output(help))
                .contains(
                        "--host",
                        "--port",
                        "--control-port",
                        "--initial-queue",
                        "--queue-file",
                        "--openid-issuer",
                        "--hard-reset-on-purge-queue",
                        "--allow-host",
                        "--app-engine-base-url",
                        "--service-account",
                        "--strict",
                        "--keep-finished",
                        "--exit-with-stdin");
        assertThat(help.waitFor()).isZero();
    }

    @Test
    void itPrintsItsLoopbackPortsAndStopsCleanlyOnSigterm() throws Exception {
        Process program = programs.run("--port", "0", "--control-port", "0");
        BufferedReader lines = program.inputReader();

        assertThat(lines.readLine())
                .matches("listening: grpc=127.0.0.1:[1-9]\\d+ control=http://127.0.0.1:[1-9]\\d+");
        program.toHandle().destroy();

        assertThat(lines.readLine()).isEqualTo("stopped");
        assertThat(program.waitFor()).isZero();
    }

    @Test
    void aPlainHttpClientDrivesTheControlApiButAWebPageMayNot() throws Exception {
        Process program =
                programs.run(
                        "--host",
                        "localhost",
                        "--port",
                        "0",
                        "--control-port",
                        "0",
                        "--initial-queue",
                        QUEUE);
        String base = program.inputReader().readLine().replaceAll(".*control=", "");

        assertThat(
                        post(base + "/queues/pause", "{\"name\":\"" + QUEUE + "\"}", "Accept")
                                .statusCode())
                .isEqualTo(200);
        assertThat(post(base + "/clock/advance", "{\"by\":\"20d\"}", "Accept").statusCode())
                .isEqualTo(200);
        assertThat(
                        post(base + "/faults", "{\"status\":\"UNAVAILABLE\",\"times\":3}", "Accept")
                                .statusCode())
                .isEqualTo(200);
        assertThat(post(base + "/faults", "{\"time\":3}", "Accept").body())
                .contains("unknown field `time`");
        assertThat(post(base + "/faults/clear", "", "Accept").statusCode()).isEqualTo(200);
        assertThat(post(base + "/reset", "", "Origin").statusCode()).isEqualTo(403);
        assertThat(
                        new ControlClient(URI.create(base))
                                .get("/.well-known/openid-configuration")
                                .string("jwks_uri"))
                .isEqualTo(base + "/jwks");
    }

    @Test
    void aBadSettingOrATakenPortFailsTheStartWithItsCause() throws IOException {
        assertThatThrownBy(() -> CloudTasksEmulator.builder().queue("under_score").start())
                .hasMessageContaining("Queue ID \"under_score\"");
        assertThatThrownBy(
                        () ->
                                CloudTasksEmulator.builder()
                                        .program(Path.of("no-such-program"))
                                        .start())
                .hasMessageContaining("no-such-program");
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            assertThatThrownBy(
                            () -> CloudTasksEmulator.builder().port(taken.getLocalPort()).start())
                    .hasMessageContaining("Choose another --port");
        }
    }

    @Test
    void twoEmulatorsInOneJvmShareNothingAndEndWhenClosed() {
        List<ProcessHandle> before = ProcessHandle.current().children().toList();
        try (CloudTasksEmulator first = CloudTasksEmulator.builder().queue(QUEUE).start();
                CloudTasksEmulator second =
                        CloudTasksEmulator.builder()
                                .queue(QUEUE)
                                .awaitTimeout(Duration.ofMillis(50))
                                .start();
                CloudTasksClient client = Conformance.connect(first)) {
            client.createTask(QUEUE, Conformance.appEngine(to -> to).build());
            first.advanceClock(Duration.ofDays(1));

            assertThat(first.tasks()).hasSize(1);
            assertThat(second.now()).isBeforeOrEqualTo(Instant.now());
            assertThatThrownBy(() -> second.awaitTasks(1))
                    .isInstanceOf(AssertionError.class)
                    .hasMessageContaining("Expected 1 tasks within 50 ms, but there are 0");
        }
        assertThat(ProcessHandle.current().children().filter(child -> !before.contains(child)))
                .isEmpty();
    }

    @Test
    void onlyTheLatestFinishedTasksAreKeptButEveryLiveOneAndEveryName() {
        try (CloudTasksEmulator emulator =
                        CloudTasksEmulator.builder().queue(QUEUE).keepFinished(2).start();
                CloudTasksClient client = Conformance.connect(emulator)) {
            Consumer<String> create =
                    id ->
                            client.createTask(
                                    QUEUE,
                                    Conformance.appEngine(to -> to)
                                            .setName(QUEUE + "/tasks/" + id)
                                            .build());
            List.of("live", "a", "b", "c").forEach(create);
            List.of("a", "b", "c").forEach(id -> client.deleteTask(QUEUE + "/tasks/" + id));

            assertThat(emulator.tasks())
                    .extracting(RecordedTask::id)
                    .containsExactly("live", "b", "c");
            assertThat(emulator.tasks(QUEUE)).hasSize(3);
            assertThat(List.of(emulator.taskCount(), emulator.taskCount(QUEUE))).containsOnly(3);
            Conformance.assertFails(ALREADY_EXISTS, "too recently", () -> create.accept("a"));
        }
    }

    @Test
    void theChildEndsWhenItsJvmIsKilled(@TempDir Path temp) throws Exception {
        Path java = Path.of(System.getProperty("java.home"), "bin", "java");
        Process jvm =
                programs.start(
                        Map.of(),
                        List.of(
                                java.toString(),
                                "-Djava.io.tmpdir=" + temp,
                                "-cp",
                                System.getProperty("java.class.path"),
                                Parent.class.getName()));
        assertThat(jvm.inputReader().lines().anyMatch("started"::equals)).isTrue();
        ProcessHandle child = jvm.children().findFirst().orElseThrow();
        programs.adopt(child);
        assertThat(child.info().command()).isPresent();

        jvm.destroyForcibly();

        // An orphan that nothing reaps counts as alive, but has no command any more.
        Conformance.eventually(() -> assertThat(child.info().command()).isEmpty());
    }

    static final class Parent {
        public static void main(String[] arguments) throws InterruptedException {
            CloudTasksEmulator.builder().start();
            System.out.println("started");
            Thread.sleep(Duration.ofMinutes(5).toMillis());
        }
    }

    private static HttpResponse<String> post(String url, String body, String header)
            throws Exception {
        return HttpClient.newHttpClient()
                .send(
                        java.net.http.HttpRequest.newBuilder(URI.create(url))
                                .header(header, "*")
                                .POST(java.net.http.HttpRequest.BodyPublishers.ofString(body))
                                .build(),
                        HttpResponse.BodyHandlers.ofString());
    }
}
