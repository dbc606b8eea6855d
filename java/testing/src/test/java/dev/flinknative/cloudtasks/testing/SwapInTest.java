package dev.flinknative.cloudtasks.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.auth.oauth2.TokenVerifier;
import com.google.cloud.tasks.v2.CloudTasksClient;
import com.google.cloud.tasks.v2.Queue;
import com.google.cloud.tasks.v2.Task;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import java.io.BufferedReader;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;

/** Commands, variables and files as people have them for other emulators and for the service. */
class SwapInTest {
    private static final AtomicInteger NEXT_PORT = new AtomicInteger(19_000);

    private static final Path ROOT = Path.of(System.getProperty("repository.root"));
    private static final String HERE = "projects/dev/locations/here";
    private static final String A = HERE + "/queues/a";
    private static final String B = HERE + "/queues/b";
    private static final String FREE_PORTS = " -port 0 -control-port=0";

    @AutoClose private final Programs programs = new Programs();
    @AutoClose private final Handler handler = new Handler();
    @AutoClose private CloudTasksClient client;
    private BufferedReader log;
    @TempDir private Path folder;

    @Test
    void aertjesCommandWorksAndItsTokensVerifyAgainstTheIssuersPort() throws Exception {
        String issuer = "http://localhost:" + freePort();
        start(
                Map.of(),
                "-host localhost -queue %s -initial-queue=%s -openid-issuer %s -hard-reset-on-purge-queue=true"
                        .formatted(A, B, issuer));
        Task.Builder task = Conformance.task(handler.url("/")).setName(A + "/tasks/t");
        task.getHttpRequestBuilder().getOidcTokenBuilder().setServiceAccountEmail("a@dev.test");

        client.createTask(A, task.build());

        String token = handler.awaitRequests(1).get(0).header("Authorization").split(" ")[1];
        for (String keys : List.of("/jwks", "/certs")) {
            TokenVerifier verifier =
                    TokenVerifier.newBuilder()
                            .setCertificatesLocation(issuer + keys)
                            .setIssuer(issuer)
                            .setAudience(handler.url("/"))
                            .build();
            assertThat(verifier.verify(token).getPayload()).containsEntry("email", "a@dev.test");
        }
        ControlClient keys = new ControlClient(URI.create(issuer));
        assertThat(keys.get("/.well-known/openid-configuration").string("jwks_uri"))
                .isEqualTo(issuer + "/jwks");
        assertThatThrownBy(() -> keys.get("/tasks")).hasMessageContaining("There is no");
        assertThat(queues(HERE)).extracting(Queue::getName).containsExactly(A, B);
        client.purgeQueue(A);
        client.createTask(A, task.build());
    }

    @Test
    void aertjesVariablesWorkAndAnAddressForClientsIsLeftAlone() throws Exception {
        String issuer = "http://tasks:" + freePort();
        start(
                Map.of(
                        "INITIAL_QUEUES",
                        A + ", " + B + ",",
                        "INITIAL_QUEUE",
                        HERE + "/queues/c",
                        "OPENID_ISSUER",
                        issuer,
                        "APP_ENGINE_EMULATOR_HOST",
                        handler.url(""),
                        "CLOUD_TASKS_EMULATOR_HOST",
                        "localhost:8123",
                        "CLOUD_TASKS_EMULATOR_QUEUE_FILE",
                        ""),
                "");

        client.createTask(B, Conformance.appEngine(to -> to.setRelativeUri("/work")).build());

        assertThat(log.readLine()).startsWith("note: CLOUD_TASKS_EMULATOR_HOST is not read");
        assertThat(queues(HERE)).hasSize(3);
        assertThat(handler.awaitRequests(1).get(0).uri()).isEqualTo("/work");
        assertThat(issuerOn(issuer)).isEqualTo(issuer);
    }

    @Test
    void everyFlagIsAlsoAVariableAndATypedFlagWins() throws Exception {
        String help = Programs.output(programs.run("--help"));
        List<String> flags =
                Pattern.compile("(?m)^ {6}--([a-z-]+)")
                        .matcher(help)
                        .results()
                        .map(flag -> flag.group(1))
                        .filter(flag -> !flag.equals("service-account"))
                        .toList();
        assertThat(flags).hasSizeGreaterThan(10);
        for (String flag : flags) {
            String variable =
                    "CLOUD_TASKS_EMULATOR_" + flag.toUpperCase(Locale.ROOT).replace('-', '_');
            assertFailsNaming("--" + flag, programs.run(Map.of(variable, "1:2:/")));
        }

        start(
                Map.of(
                        "CLOUD_TASKS_EMULATOR_PORT", "1",
                        "CLOUD_TASKS_EMULATOR_STRICT", "true",
                        "CLOUD_TASKS_EMULATOR_INITIAL_QUEUE",
                                "{\"name\":\"" + A + "\",\"maxAttempts\":3}," + B),
                "");
        assertThat(queues(HERE))
                .extracting(queue -> queue.getRetryConfig().getMaxAttempts())
                .containsExactly(3, 100);
    }

    @ParameterizedTest
    @CsvSource({
        "-host localhost:1, --host",
        "-hots localhost, --help",
        "-queue emails, --initial-queue",
        "-openid-issuer localhost:8980, --openid-issuer",
        "-openid-signing-key key.pem, --openid-issuer",
        "-insecure-skip-tls-verify, --allow-host",
        "-app-engine-region-id=uc, --app-engine-base-url"
    })
    void aCommandThatCannotWorkFailsNamingOurFlag(String command, String flag) throws Exception {
        assertFailsNaming(flag, programs.run((command + FREE_PORTS).split(" ")));
    }

    @Test
    void theComposeExamplesCommandRunsAsAPlainProcess() throws Exception {
        Path example = ROOT.resolve("examples/emulator");
        String[] variable =
                lineAfter("ENV ", ROOT.resolve("native/emulator/Containerfile")).split("=");
        String port = ":" + freePort();
        String command =
                lineAfter("command: ", example.resolve("compose.yaml"))
                        .replace("/queues.json", example.resolve("queues.json").toString())
                        .replace(":8980", port);
        assertThat(variable[1]).isEqualTo("0.0.0.0");

        start(Map.of(variable[0], "127.0.0.1"), command);

        List<Queue> queues = queues("projects/dev/locations/us-central1");
        assertThat(queues)
                .extracting(Queue::getState)
                .containsExactly(Queue.State.RUNNING, Queue.State.PAUSED);
        assertThat(queues.get(0).getRateLimits().getMaxDispatchesPerSecond()).isEqualTo(10.5);
        assertThat(queues.get(0).getRetryConfig().getMinBackoff().getSeconds()).isEqualTo(2);
        assertThat(issuerOn("http://tasks" + port)).isEqualTo("http://tasks" + port);
        client.createTask(
                queues.get(0).getName(), Conformance.task(handler.outsideUrl("/")).build());
        assertThat(log.readLine()).endsWith("allow it with --allow-host=0.0.0.0");
    }

    @Test
    void aQueueFileMayBeAnArrayAListsReplyOrLinesAsAnyEditorSavesThem() throws Exception {
        String a = "{\"name\":\"" + A + "\",\"retry_config\":{\"max_attempts\":\"7\"}}";
        String b =
                "{\"name\":\""
                        + B
                        + "\",\"purgeTime\":\"2026-01-01T00:00:00Z\",\"tombstoneTtl\":\"2h\"}";
        for (String text : List.of("\uFEFF[%s,\r\n%s]\r\n", "{\"queues\":[%s,%s]}", "%s\n\n%s")) {
            Path file = Files.writeString(folder.resolve("my queues.json"), text.formatted(a, b));
            try (CloudTasksEmulator emulator =
                            CloudTasksEmulator.builder().queueFile(file).start();
                    CloudTasksClient reader = Conformance.connect(emulator)) {
                assertThat(reader.listQueues(HERE).iterateAll())
                        .extracting(queue -> queue.getRetryConfig().getMaxAttempts())
                        .containsExactly(7, 100);
            }
        }
    }

    @Test
    void aWrongQueueFileFailsTheStartWithItsCause() throws Exception {
        Map<String, String> causes =
                Map.of(
                        "",
                        "it is empty",
                        "queue:\n- name: a",
                        "not JSON",
                        "[\"A\", {\"name\":\"B\",\"rateLimit\":{}}]",
                        "queue 2: unrecognized field name 'rateLimit'",
                        "{\"name\":\"A\",\"rateLimits\":{\"maxDispatchesPerSecond\":\"n/a\"}}",
                        "queue 1: rateLimits.maxDispatchesPerSecond: invalid",
                        "{\"name\":\"A\",\"minBackoff\":2}",
                        "queue 1: minBackoff: invalid type",
                        "{\"name\":\"A\",\"retryConfig\":{\"maxAttempts\":-2}}",
                        "maxAttempts must be -1 or more",
                        "[\"A\", \"A\"]",
                        "already exists");
        for (var wrong : causes.entrySet()) {
            Path file =
                    Files.writeString(
                            folder.resolve("queues.json"),
                            wrong.getKey()
                                    .replace("\"A\"", '"' + A + '"')
                                    .replace("\"B\"", '"' + B + '"'));
            assertThatThrownBy(() -> CloudTasksEmulator.builder().queueFile(file).start())
                    .hasMessageContainingAll("--queue-file", wrong.getValue());
        }
    }

    @Test
    void theShortKeysStillAllowWhatTheServiceDoesNot() {
        QueueSettings settings =
                QueueSettings.defaults()
                        .maxRetryDuration(Duration.ofMillis(500))
                        .appEngineRoutingOverride("worker", "", "")
                        .uriOverride(handler.url(""));
        try (CloudTasksEmulator emulator =
                CloudTasksEmulator.builder().queue(A, settings).start()) {
            client = Conformance.connect(emulator);
            client.createTask(A, Conformance.task(handler.outsideUrl("/moved")).build());

            assertThat(handler.awaitRequests(1).get(0).uri()).isEqualTo("/moved");
            assertThat(client.getQueue(A).getRetryConfig().getMaxRetryDuration().getNanos())
                    .isEqualTo(500_000_000);
        }
    }

    private void start(Map<String, String> environment, String command) throws IOException {
        log = programs.run(environment, (command + FREE_PORTS).strip().split(" ")).inputReader();
        String ready = log.readLine();
        assertThat(ready).startsWith("listening: ");
        client = Conformance.connect(Conformance.plaintext(ready.split("[ =]")[2]));
    }

    private List<Queue> queues(String location) {
        return client.listQueues(location).getPage().getResponse().getQueuesList();
    }

    private static String issuerOn(String url) {
        URI local = URI.create("http://127.0.0.1:" + URI.create(url).getPort());
        return new ControlClient(local).get("/.well-known/openid-configuration").string("issuer");
    }

    private static void assertFailsNaming(String flag, Process program) throws Exception {
        assertThat(Programs.output(program)).startsWith("error: ").contains(flag);
        assertThat(program.waitFor()).isNotZero();
    }

    private static String lineAfter(String start, Path file) throws IOException {
        return Files.readString(file).split(start, 2)[1].lines().findFirst().orElseThrow();
    }

    /** Below the ports that the system hands out, which could go before the emulator binds them. */
    private static int freePort() throws IOException {
        while (true) {
            int port = NEXT_PORT.getAndIncrement();
            try (ServerSocket socket =
                    new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
                return socket.getLocalPort();
            } catch (BindException taken) {
                // The next may be free.
            }
        }
    }
}
