package dev.flinknative.cloudtasks.tests.recipes;

import static dev.flinknative.cloudtasks.tests.recipes.Script.recipe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;
import static org.assertj.core.api.Assertions.tuple;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.QueueSettings;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.cluster.Distribution;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.RecordingHandler;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.GZIPInputStream;

import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** Runs the recipes once on each distribution. Each test looks at one recipe's tasks. */
@Tag(FlinkCluster.TAG)
@ParameterizedClass
@EnumSource
class RecipesTest {
    private static final String QUEUES = "projects/my-project/locations/us-central1/queues/";
    private static final String ACCOUNT = "invoker@my-project.iam.gserviceaccount.com";
    private static final String KEY = "the receiver's key";
    private static final String LOCAL = "http://localhost:8080";

    /** Rows like those of the first release's stored letters. */
    private static final String ROWS_FOR_A_MISSING_QUEUE =
            """
            CREATE TABLE unnamed (
              body BYTES, queue STRING METADATA, url STRING METADATA, `http-method` STRING METADATA
            ) WITH (
              'connector' = 'cloud-tasks', 'project' = 'my-project', 'location' = 'us-central1',
              'emulator-endpoint' = '%s', 'format' = 'raw', 'sink.recovery.queue-grace' = '1 ms',
              'sink.failure-policy' = 'dead-letter', 'sink.dead-letter.path' = 'file:///tmp/dead-letters');
            CREATE TABLE named (
              headers MAP<STRING, STRING> METADATA, `schedule-time` TIMESTAMP_LTZ(6) METADATA,
              `dispatch-deadline-seconds` INT METADATA, `task-id` STRING METADATA
            ) WITH ('task.retry.max-attempts' = '3', 'task.retry.max-duration' = '2 min') LIKE unnamed;
            CREATE TABLE batched WITH (
              'sink.batch.max-rows' = '2', 'sink.batch.max-wait' = '1 h', 'sink.batch.framing' = 'json-array',
              'body.compression' = 'gzip') LIKE unnamed;
            INSERT INTO batched SELECT x'37', 'late', 'https://example.com/today/batch', 'POST'
              FROM orders WHERE order_id <= 6;
            INSERT INTO unnamed VALUES
              (x'61', 'late', 'https://example.com/today/twin', 'POST'),
              (x'61', 'late', 'https://example.com/today/twin', 'POST'),
              (CAST(NULL AS BYTES), 'late', 'https://example.com/today/get', 'GET'),
              (x'61', 'late', 'ftp://example.com/today/bad-url', 'POST');
            INSERT INTO named VALUES (x'00ff0a', 'late', 'https://example.com/today/named?a=%%2F', 'PUT',
              MAP['X-Tenant', 'acme'], TIMESTAMP '2026-03-01 21:00:00.123456', 45, 'o-2');
            """;

    private static final String JSON_WITHOUT_OPTIONS =
            """
            CREATE TABLE default_json WITH (
              'connector' = 'cloud-tasks', 'queue' = '%swebhooks', 'emulator-endpoint' = 'localhost:8123',
              'http.url' = 'http://localhost:8080/defaults', 'format' = 'json'
            ) LIKE payment_hooks (EXCLUDING OPTIONS);
            INSERT INTO default_json SELECT * FROM payments;
            """
                    .formatted(QUEUES);

    private static final String PLAN_IN_ANOTHER_ZONE =
            """
            COMPILE PLAN '%1$s' FOR INSERT INTO at_local_time VALUES ('plan', TIMESTAMP '2026-03-01 12:00:00');
            SET 'table.local-time-zone' = 'America/New_York';
            EXECUTE PLAN '%1$s';
            """;

    private static CloudTasksEmulator emulator;
    private static FlinkCluster cluster;
    private static Path letters;

    @RegisterExtension final RecordingHandler handler = new RecordingHandler();
    @Parameter Distribution flink;

    @BeforeParameterizedClassInvocation
    static void runTheSqlRecipes(Distribution flink) throws Exception {
        QueueSettings paused = QueueSettings.defaults().paused();
        CloudTasksEmulator.Builder builder = CloudTasksEmulator.builder().strict();
        List.of("webhooks", "remind", "late").forEach(id -> builder.queue(QUEUES + id, paused));
        emulator = builder.start();
        String python = "pyflink." + flink.name().toLowerCase(Locale.ROOT) + ".packages";
        cluster =
                FlinkCluster.of(flink)
                        .withoutConnectorInLib()
                        .env("WEBHOOK_KEY", KEY)
                        .env("PYTHONPATH", Built.path(python).toString())
                        .start();
        letters = Files.createDirectory(cluster.directory().resolve("letters"));
        try (InputStream stored = RecipesTest.class.getResourceAsStream("/dead-letters/v1.jsonl")) {
            Files.copy(stored, letters.resolve("v1.jsonl"));
        }

        try (CloudTasksEmulator withoutQueues = CloudTasksEmulator.builder().start()) {
            String script =
                    script(withoutQueues)
                            .toString()
                            .replace("localhost:8123", emulator.endpoint())
                            .replace("file:///tmp/dead-letters", letters.toUri().toString());
            cluster.sql(script);
        }
    }

    private static Script script(CloudTasksEmulator withoutQueues) throws IOException {
        return new Script()
                .add("ADD JAR '" + Built.CONNECTOR_JAR + "'")
                .add("SET 'table.dml-sync' = 'true'")
                .add(recipe("time-zones.sql"))
                .add(recipe("batches.sql"))
                .add(recipe("webhooks.sql"))
                .add(recipe("json.sql"))
                .add(JSON_WITHOUT_OPTIONS)
                .add(recipe("google-targets.sql"))
                .add(ROWS_FOR_A_MISSING_QUEUE.formatted(withoutQueues.endpoint()))
                .runInserts(1)
                .add(recipe("replay.sql"))
                .runInserts(2)
                .add(PLAN_IN_ANOTHER_ZONE.formatted(cluster.directory().resolve("plan.json")));
    }

    @AfterParameterizedClassInvocation
    static void stop() throws Exception {
        try (AutoCloseable service = emulator;
                AutoCloseable flink = cluster) {
            cluster = null;
        }
    }

    @Test
    void aWebhookIsSignedAndHasItsOwnRetries() throws Exception {
        RecordedTask task = task(LOCAL + "/signed");
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(KEY.getBytes(UTF_8), "HmacSHA256"));

        assertThat(task.header("X-Hub-Signature-256"))
                .contains("sha256=" + HexFormat.of().formatHex(mac.doFinal(task.body())));
        assertThat(rest("GET", task.name(), "")).contains("\"maxAttempts\": 5");
    }

    @Test
    void eachChangeOfAGroupIsATask() {
        assertThat(tasks(LOCAL + "/changes"))
                .extracting(RecordedTask::bodyAsString)
                .containsExactlyInAnyOrder(
                        json("{'before':null,'after':{'customer':'ada','visits':1},'op':'c'}"),
                        json("{'before':{'customer':'ada','visits':1},'after':null,'op':'d'}"),
                        json("{'before':null,'after':{'customer':'ada','visits':2},'op':'c'}"));
    }

    @Test
    void aTenantsRowsGoInWrappedArraysOfAtMostAHundred() throws IOException {
        assertThat(task(LOCAL + "/batches/acme").bodyAsString())
                .isEqualTo(
                        json(
                                "{'events':[{'order_id':1,'item':'kettle'},{'order_id':2,'item':'kettle'}]}"));
        assertThat(orderIds(tasks(LOCAL + "/batches/globex")))
                .containsExactlyInAnyOrder(range(3, 102), range(103, 202), range(203, 252));
    }

    @Test
    void csvRowsGoInGzippedLinesUnderAHeading() throws IOException {
        RecordedTask task = task(LOCAL + "/lines/acme");

        try (InputStream body = new GZIPInputStream(new ByteArrayInputStream(task.body()))) {
            assertThat(new String(body.readAllBytes(), UTF_8))
                    .isEqualTo("order_id,item\n1,kettle\n2,kettle\n");
        }
        assertThat(task.header("Content-Encoding")).contains("gzip");
    }

    @Test
    void aBackfillIsSpreadOverTheMinutesOfAnHourAndStillBatched() throws IOException {
        List<RecordedTask> tasks = tasks(LOCAL + "/backfill/globex");
        List<Instant> times =
                tasks.stream()
                        .map(task -> task.requestedScheduleTime().orElseThrow())
                        .sorted()
                        .toList();

        assertThat(orderIds(tasks).stream().flatMap(List::stream).sorted())
                .isEqualTo(range(3, 252));
        // The clock may pass a full minute while the rows are read.
        assertThat(tasks).hasSizeBetween(60, 120);
        assertThat(Duration.between(times.get(0), times.get(times.size() - 1)).toMinutes())
                .isBetween(58L, 60L);
    }

    @Test
    void equalBatchesThatWereRefusedTogetherAreEachReplayed() throws IOException {
        List<RecordedTask> replayed = tasks("https://example.com/today/batch");

        assertThat(letters("queue-not-found"))
                .filteredOn(letter -> letter.path("rows").asInt() == 2)
                .hasSize(3);
        assertThat(replayed).hasSize(3);
        for (RecordedTask task : replayed) {
            assertThat(task.header("Content-Encoding")).contains("gzip");
            assertThat(new GZIPInputStream(new ByteArrayInputStream(task.body())))
                    .hasContent("[7,7]");
        }
    }

    @Test
    void jsonHasRfc3339TimesPlainDecimalsAndNoNullsOnlyWithTheOptions() {
        String payment =
                json(
                        "{'payment_id':'p-1','amount':%s,'fee':%s,%s'paid_at':'2026-03-01%s08:30:00.25Z'}");

        assertThat(task(LOCAL + "/payments").bodyAsString())
                .isEqualTo(payment.formatted(hundred(), "0.0000001", "", "T"));
        assertThat(task(LOCAL + "/defaults").bodyAsString())
                .isEqualTo(payment.formatted("1E+2", "1E-7", json("'coupon':null,"), " "));
    }

    @Test
    void aCloudEventHasItsAttributesInTheBodyOrInHeaders() {
        RecordedTask structured = task(LOCAL + "/events/structured");
        RecordedTask binary = task(LOCAL + "/events/binary");

        assertThat(structured.header("Content-Type")).contains("application/cloudevents+json");
        assertThat(structured.bodyAsString())
                .isEqualTo(
                        json(
                                "{'specversion':'1.0','id':'p-1','source':'/shop',"
                                        + "'type':'com.example.payment.received',"
                                        + "'time':'2026-03-01T08:30:00.25Z','data':{'amount':"
                                        + hundred()
                                        + "}}"));
        assertThat(binary.bodyAsString()).isEqualTo(json("{'amount':" + hundred() + "}"));
        assertThat(binary.headers())
                .contains(
                        entry("Content-Type", "application/json"),
                        entry("ce-specversion", "1.0"),
                        entry("ce-id", "p-1"),
                        entry("ce-source", "/shop"),
                        entry("ce-type", "com.example.payment.received"),
                        entry("ce-time", "2026-03-01T08:30:00.25Z"));
    }

    @Test
    void aScheduleTimeWithoutAZoneIsReadInThatOfTheSession() {
        assertThat(scheduleTimes())
                .contains(
                        entry("instant", "2026-03-01T12:00:00Z"),
                        entry("local time", "2026-03-01T03:00:00Z"),
                        entry("date", "2026-02-28T15:00:00Z"),
                        entry("text", "2026-03-01T03:00:00Z"));
    }

    @Test
    void aCompiledPlanTakesTheZoneOfTheSessionThatExecutesIt() {
        assertThat(scheduleTimes()).containsEntry("plan", "2026-03-01T17:00:00Z");
    }

    @Test
    void textWithAnOffsetIsThatInstantAndTextThatIsNoTimeIsABadRow() throws Exception {
        assertThat(scheduleTimes())
                .contains(
                        entry("UTC", "2026-03-01T12:00:00Z"),
                        entry("offset", "2026-03-01T06:30:00.250Z"))
                .doesNotContainKeys("no such day", "no time");
        assertThat(letters("bad-schedule-time")).hasSize(2);
    }

    @Test
    void aFirebaseFunctionGetsATokenAndABodyWithOnlyData() throws Exception {
        RecordedTask task = task("https://us-central1-my-project.cloudfunctions.net/remind");
        assertThat(task.oidcServiceAccountEmail()).isEqualTo(ACCOUNT);
        String toHandler =
                "{'httpTarget':{'uriOverride':{'scheme':'HTTP','host':'127.0.0.1','port':%d}}}";
        rest(
                "PATCH",
                task.queue() + "?updateMask=httpTarget",
                json(toHandler.formatted(URI.create(handler.url("")).getPort())));

        emulator.resumeQueue(task.queue());
        emulator.advanceClock(Duration.ofDays(1));

        RecordingHandler.Request request = handler.await(1).get(0);
        assertThat(request.method() + " " + request.target()).isEqualTo("POST /remind");
        assertThat(request.header("Content-Type")).isEqualTo("application/json");
        assertThat(request.header("Authorization")).startsWith("Bearer ey");
        assertThat(request.text()).isEqualTo(json("{'data':{'customer':'ada','items':2}}"));
    }

    @Test
    void aWorkflowAndACloudRunJobGetTheirApisRequestWithAnAccessToken() {
        String location = "/projects/my-project/locations/us-central1";
        RecordedTask workflow =
                task(
                        "https://workflowexecutions.googleapis.com/v1"
                                + location
                                + "/workflows/refund/executions");
        RecordedTask job = task("https://run.googleapis.com/v2" + location + "/jobs/export:run");

        assertThat(workflow.bodyAsString())
                .isEqualTo(json("{'argument':'{\\'order\\':\\'o-7\\'}'}"));
        assertThat(job.bodyAsString())
                .isEqualTo(
                        json(
                                "{'overrides':{'containerOverrides':[{'args':['--tenant','acme']}]}}"));
        assertThat(List.of(workflow, job))
                .extracting(RecordedTask::method, RecordedTask::oauthServiceAccountEmail)
                .containsOnly(tuple("POST", ACCOUNT));
    }

    @Test
    void replayingTwiceMakesEachPickedLettersTaskOnceWhicheverReleaseWroteIt() throws Exception {
        assertThat(emulator.tasks(QUEUES + "late")).hasSize(11);
        assertThat(emulator.stats().createTaskCalls(StatusCode.ALREADY_EXISTS)).isEqualTo(11);
        for (String site : List.of("https://example.com/first", "https://example.com/today")) {
            assertThat(tasks(site + "/twin"))
                    .extracting(RecordedTask::bodyAsString)
                    .containsExactly("a", "a");
            assertThat(task(site + "/get").method()).isEqualTo("GET");
            RecordedTask named = task(site + "/named?a=%2F");
            assertThat(named.method()).isEqualTo("PUT");
            assertThat(named.body()).containsExactly(0, 0xff, '\n');
            assertThat(named.header("X-Tenant")).contains("acme");
            assertThat(named.dispatchDeadline()).hasSeconds(45);
            assertThat(named.requestedScheduleTime())
                    .contains(Instant.parse("2026-03-01T12:00:00.123456Z"));
        }
    }

    @Test
    void aReplayedTaskKeepsItsNameAndItsRetries() throws Exception {
        String name = task("https://example.com/today/named?a=%2F").name();

        assertThat(letters("queue-not-found"))
                .extracting(letter -> letter.at("/request/task/name").asText())
                .contains(name);
        assertThat(rest("GET", name, ""))
                .contains("\"maxAttempts\": 3", "\"maxRetryDuration\": \"120s\"");
    }

    @Test
    void pyFlinkNeedsTheJarOnlyInPipelineJars() throws Exception {
        cluster.flink(
                "run",
                "-pyclientexec",
                "python3",
                "-py",
                Built.REPOSITORY.resolve("examples/python/orders.py").toString(),
                Built.CONNECTOR_JAR.toString(),
                emulator.endpoint());

        assertThat(task(LOCAL + "/orders/o-1").bodyAsString())
                .isEqualTo(json("{'order_id':'o-1','item':'kettle'}"));
        assertThat(tasks(LOCAL + "/orders/o-2")).hasSize(1);
    }

    private String hundred() {
        return flink == Distribution.OLDEST ? "100" : "100.00";
    }

    private static List<RecordedTask> tasks(String url) {
        return emulator.tasks().stream().filter(task -> task.url().equals(url)).toList();
    }

    private static RecordedTask task(String url) {
        List<RecordedTask> tasks = tasks(url);
        assertThat(tasks).as(url).hasSize(1);
        return tasks.get(0);
    }

    private static Map<String, String> scheduleTimes() {
        return tasks(LOCAL + "/calls").stream()
                .collect(
                        Collectors.toMap(
                                RecordedTask::bodyAsString,
                                task -> task.requestedScheduleTime().orElseThrow().toString()));
    }

    private static List<JsonNode> letters(String code) throws IOException {
        return DeadLetters.in(letters).stream()
                .filter(letter -> letter.path("code").asText().equals(code))
                .toList();
    }

    private static String rest(String method, String resource, String body) throws Exception {
        HttpRequest request =
                HttpRequest.newBuilder(
                                URI.create("http://" + emulator.endpoint() + "/v2/" + resource))
                        .method(method, HttpRequest.BodyPublishers.ofString(body))
                        .build();
        return HttpClient.newHttpClient().send(request, BodyHandlers.ofString()).body();
    }

    private static List<List<Integer>> orderIds(List<RecordedTask> batches) throws IOException {
        List<List<Integer>> ids = new ArrayList<>();
        for (RecordedTask batch : batches) {
            JsonNode events = new ObjectMapper().readTree(batch.body()).get("events");
            ids.add(events.findValues("order_id").stream().map(JsonNode::asInt).toList());
        }
        return ids;
    }

    private static List<Integer> range(int first, int last) {
        return IntStream.rangeClosed(first, last).boxed().toList();
    }

    private static String json(String withSingleQuotes) {
        return withSingleQuotes.replace('\'', '"');
    }
}
