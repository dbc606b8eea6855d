package dev.flinknative.cloudtasks.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.RecordingHandler;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoField;
import java.util.List;
import java.util.Map;

class RequestsTest extends SqlTestBase {
    private static final Instant DUE =
            Instant.now().plus(Duration.ofDays(1)).with(ChronoField.NANO_OF_SECOND, 123_456_000);
    private static final TypeInformation<?> HEADERS = Types.MAP(Types.STRING, Types.STRING);

    @RegisterExtension final RecordingHandler handler = new RecordingHandler();

    @Test
    void appEngineRowSetsUriRoutingAndId() throws Exception {
        EMULATOR.setAppEngineBaseUrl(handler.url(""));
        EMULATOR.resumeQueue(Strings.QUEUE);
        table(
                "t",
                """
                id STRING METADATA FROM 'task-id',
                instance STRING METADATA FROM 'app-engine-instance',
                payload STRING,
                version STRING METADATA FROM 'app-engine-version',
                service STRING METADATA FROM 'app-engine-service',
                uri STRING METADATA FROM 'relative-uri'
                """,
                "target.type=app-engine",
                "app-engine.headers.Content-Type=application/json");

        run(
                "INSERT INTO t VALUES ('42', CAST(NULL AS STRING), 'hi', 'v2', 'worker',"
                        + " '/tasks/42?source=sql')");

        RecordedTask task = onlyTask(Strings.QUEUE);
        assertThat(task.id()).isEqualTo(sha256("42"));
        assertThat(task.relativeUri()).isEqualTo("/tasks/42?source=sql");
        assertThat(routing(task)).isEqualTo("worker/v2/");
        RecordingHandler.Request request = handler.await(1).get(0);
        assertThat(request.target()).isEqualTo("/tasks/42?source=sql");
        assertThat(request.header("Content-Type")).isEqualTo("application/json");
        assertThat(request.text()).isEqualTo("{\"payload\":\"hi\"}");
    }

    @Test
    void nullRoutingFallsBackToTheOptionsAndEmptyClearsThem() throws Exception {
        table(
                "t",
                """
                uri STRING METADATA FROM 'relative-uri',
                service STRING METADATA FROM 'app-engine-service',
                version STRING METADATA FROM 'app-engine-version',
                instance STRING METADATA FROM 'app-engine-instance'
                """,
                "target.type=app-engine",
                "app-engine.relative-uri=/fixed",
                "app-engine.service=s",
                "app-engine.version=v",
                "app-engine.instance=i");
        view(
                "v",
                Row.of("/own", "s2", "v2", "i2"),
                Row.of(null, null, null, null),
                Row.of("/cleared", "", "", ""));

        run("INSERT INTO t SELECT * FROM v");

        assertThat(EMULATOR.tasks())
                .extracting(task -> task.relativeUri() + " " + routing(task))
                .containsExactlyInAnyOrder("/own s2/v2/i2", "/fixed s/v/i", "/cleared //");
    }

    @Test
    void cloudRunTaskHasItsTokenHeadersScheduleAndId() throws Exception {
        table(
                "t",
                """
                payload STRING,
                headers MAP<STRING, STRING> METADATA,
                due TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time',
                id STRING METADATA FROM 'task-id'
                """,
                "http.url=https://billing.a.run.app/invoices",
                "http.oidc.service-account-email=" + ACCOUNT,
                "http.oidc.audience=https://billing.a.run.app",
                "http.headers.X-Tenant=nobody",
                "http.headers.X-Fixed=1");
        view(
                "v",
                List.of(Types.STRING, HEADERS, Types.INSTANT, Types.STRING),
                Row.of("own", Map.of("x-tenant", "acme", "X-Trace", "t-1"), DUE, "東京😀"),
                Row.of("plain", null, null, "e-2"));

        run("INSERT INTO t SELECT * FROM v");

        RecordedTask own = taskWithId("東京😀");
        assertThat(own.url()).isEqualTo("https://billing.a.run.app/invoices");
        assertThat(own.method()).isEqualTo("POST");
        assertThat(own.oidcServiceAccountEmail()).isEqualTo(ACCOUNT);
        assertThat(own.oidcAudience()).isEqualTo("https://billing.a.run.app");
        assertThat(own.requestedScheduleTime()).contains(DUE);
        assertThat(customHeaders(own))
                .containsExactly("X-Fixed: 1", "X-Trace: t-1", "x-tenant: acme");
        RecordedTask plain = taskWithId("e-2");
        assertThat(plain.requestedScheduleTime()).isEmpty();
        assertThat(customHeaders(plain)).containsExactly("X-Fixed: 1", "X-Tenant: nobody");
    }

    @Test
    void partnerGetsAPatchWhoseBodyIsThePhysicalColumns() throws Exception {
        EMULATOR.resumeQueue(Strings.QUEUE);
        table(
                "t",
                """
                id STRING METADATA FROM 'task-id',
                order_id STRING,
                shouted AS UPPER(order_id),
                `url` STRING NOT NULL METADATA,
                ignored STRING METADATA FROM 'topic' VIRTUAL,
                verb STRING METADATA FROM 'http-method',
                amount INT,
                headers MAP<STRING, STRING> METADATA,
                due TIMESTAMP_LTZ(3) METADATA FROM 'schedule-time'
                """,
                "-http.url");

        run(
                """
                INSERT INTO t VALUES ('e-1', 'o-7', '%s', 'PATCH', 3,
                  MAP['If-Match', 'v7'], TO_TIMESTAMP_LTZ(1700000000123, 3))
                """
                        .formatted(handler.url("/orders/o-7?notify=1")));

        RecordingHandler.Request request = handler.await(1).get(0);
        assertThat(request.method()).isEqualTo("PATCH");
        assertThat(request.target()).isEqualTo("/orders/o-7?notify=1");
        assertThat(request.header("If-Match")).isEqualTo("v7");
        assertThat(request.text()).isEqualTo("{\"order_id\":\"o-7\",\"amount\":3}");
        assertThat(taskWithId("e-1").requestedScheduleTime())
                .contains(Instant.ofEpochMilli(1700000000123L));
    }

    @Test
    void oauthTokenAndDispatchDeadlinesReachTheTask() throws Exception {
        table(
                "t",
                "id STRING, seconds INT METADATA FROM 'dispatch-deadline-seconds'",
                withDeadLetters(
                        "format=raw",
                        "dispatch-deadline=2 min",
                        "http.url=https://example.googleapis.com/",
                        "http.oauth.service-account-email=" + ACCOUNT,
                        "http.oauth.scope=https://scope.test/a"));
        view(
                "v",
                List.of(Types.STRING, Types.INT),
                Row.of("own", 45),
                Row.of("fixed", null),
                Row.of("short", 14),
                Row.of("huge", Integer.MAX_VALUE));

        run("INSERT INTO t SELECT * FROM v");

        assertThat(EMULATOR.tasks())
                .extracting(
                        RecordedTask::bodyAsString,
                        task -> task.dispatchDeadline().toSeconds(),
                        RecordedTask::oauthServiceAccountEmail,
                        RecordedTask::oauthScope)
                .containsExactlyInAnyOrder(
                        tuple("own", 45L, ACCOUNT, "https://scope.test/a"),
                        tuple("fixed", 120L, ACCOUNT, "https://scope.test/a"));
        assertThat(reasons())
                .hasSize(2)
                .allMatch(r -> r.contains("column `seconds`") && r.contains("15 s to 30 min"));
    }

    @Test
    void rowsChooseTheirQueueByIdOrFullName() throws Exception {
        String columns = "id STRING, queue STRING METADATA";
        table(
                "t",
                columns,
                "format=raw",
                "-project",
                "-location",
                "queue=" + CloudTasksEmulator.queueName("a"));
        table("no_default", columns, withDeadLetters("format=raw", "-queue"));
        view("v", Row.of("id", "b"), Row.of("default", null), Row.of("full", EXAMPLES_QUEUE));
        view("w", Row.of("only", "c"), Row.of("none", null), Row.of("wrong", "c/../d"));

        run("INSERT INTO t SELECT * FROM v", "INSERT INTO no_default SELECT * FROM w");

        assertThat(EMULATOR.tasks())
                .extracting(task -> task.bodyAsString() + " in " + task.queueId())
                .containsExactlyInAnyOrder(
                        "id in b", "default in a", "full in webhooks", "only in c");
        assertThat(reasons()).hasSize(2).allMatch(reason -> reason.contains("column `queue`"));
    }

    @Test
    void optionsWorkAsPeopleTypeThem() throws Exception {
        table(
                "t",
                "id STRING",
                "project= test-project ",
                "queue=a ",
                "format= json ",
                "target.type= HTTP",
                "emulator-endpoint= http://" + EMULATOR.endpoint() + "/",
                "http.url= HTTPS://api.example.com/x ",
                "http.method= put ",
                "http.headers=X-One:1,X-Two:2",
                "http.headers.X-Three= 3 ",
                "http.allowed-hosts= other.test, API.example.com ",
                "sink.parallelism= 1 ",
                "sink.in-flight.max-bytes=32 MiB",
                "sink.rate-limit.tasks-per-second=500",
                "sink.recovery.timeout=1min",
                "sink.metrics.per-destination= TRUE",
                "sink.delivery-guarantee=AT_LEAST_ONCE",
                "sink.failure-policy=Drop");

        Job job = run("INSERT INTO t VALUES ('1')");

        RecordedTask task = onlyTask("a");
        assertThat(task.method() + " " + task.url()).isEqualTo("PUT https://api.example.com/x");
        assertThat(customHeaders(task)).containsExactly("X-One: 1", "X-Three: 3", "X-Two: 2");
        assertThat(job.allMetrics().keySet()).anyMatch(name -> name.contains(".destination."));
    }

    @Test
    void repeatedTaskIdsMakeOneTaskAndOnlyTheFirstIsLogged() throws Exception {
        table("t", "payload STRING, id STRING METADATA FROM 'task-id'");
        view("v", Row.of("1", "same"), Row.of("2", "same"), Row.of("3", "same"));

        Job job = run("INSERT INTO t SELECT * FROM v");

        assertThat(onlyTask(Strings.QUEUE).id()).isEqualTo(sha256("same"));
        assertThat(job.metric("tasksDeduplicated")).isEqualTo(2);
        assertThat(logs.containing("was de-duplicated"))
                .singleElement()
                .asString()
                .contains("same");
    }

    @Test
    void primaryKeyAloneIsRefusedAndWithATaskIdMakesOneTask() throws Exception {
        String key = "id STRING PRIMARY KEY NOT ENFORCED";
        table("alone", key);
        table("t", key + ", `task-id` STRING METADATA");
        view("v", Row.of("same"), Row.of("same"));

        assertThat(refusal("INSERT INTO alone SELECT * FROM v"))
                .contains("would not de-duplicate", "'task-id'");
        run("INSERT INTO t SELECT f0, f0 FROM v");

        assertThat(EMULATOR.taskCount()).isOne();
    }

    private static RecordedTask taskWithId(String id) throws Exception {
        String hash = sha256(id);
        return EMULATOR.tasks().stream().filter(t -> t.id().equals(hash)).findAny().orElseThrow();
    }

    private static String routing(RecordedTask task) {
        return String.join(
                "/", task.appEngineService(), task.appEngineVersion(), task.appEngineInstance());
    }

    private static List<String> customHeaders(RecordedTask task) {
        return task.headers().entrySet().stream()
                .filter(header -> header.getKey().matches("[Xx]-.*"))
                .map(header -> header.getKey() + ": " + header.getValue())
                .sorted()
                .toList();
    }
}
