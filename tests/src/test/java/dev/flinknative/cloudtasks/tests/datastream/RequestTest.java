package dev.flinknative.cloudtasks.tests.datastream;

import static dev.flinknative.cloudtasks.CloudTasksSerializationSchema.appEngineTarget;
import static dev.flinknative.cloudtasks.CloudTasksSerializationSchema.httpTarget;
import static dev.flinknative.cloudtasks.tests.support.Strings.QUEUE;
import static dev.flinknative.cloudtasks.tests.support.Strings.queue;
import static dev.flinknative.cloudtasks.tests.support.Strings.rows;
import static dev.flinknative.cloudtasks.tests.support.Strings.target;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinknative.cloudtasks.AppEngineRouting;
import dev.flinknative.cloudtasks.CloudTasksSink;
import dev.flinknative.cloudtasks.HttpMethod;
import dev.flinknative.cloudtasks.QueueDestination;
import dev.flinknative.cloudtasks.Task;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.RecordingHandler;
import dev.flinknative.cloudtasks.tests.support.StringJobs;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;

class RequestTest extends StringJobs {
    private static final String ACCOUNT = "invoker@test-project.iam.gserviceaccount.com";

    @RegisterExtension final RecordingHandler handler = new RecordingHandler();

    @Test
    void jsonStringReachesTheHandlerWhileTheJobCheckpoints() throws Exception {
        String json = "{\"city\":\"東京 🎌\",\"nul\":\"\0\"}";
        EMULATOR.resumeQueue(QUEUE);
        StreamExecutionEnvironment env = FLINK.env().enableCheckpointing(50);
        var target =
                httpTarget(handler.url("/orders?source=flink"))
                        .withBody(new SimpleStringSchema())
                        .withHeaders(row -> Map.of("Content-Type", "application/json"));
        feed.send(json).in(env).sinkTo(sink().serializer(target).build());
        FLINK.start(env).awaitCheckpoint();

        assertThat(handler.await(1))
                .extracting(
                        r -> r.method(),
                        r -> r.target(),
                        r -> r.header("Content-Type"),
                        r -> r.text())
                .containsExactly(tuple("POST", "/orders?source=flink", "application/json", json));
    }

    @Test
    void resolverSpreadsRowsOverFourQueuesThroughOneConnection() throws Exception {
        List<String> queues = List.of("shard-0", "shard-1", "shard-2", "shard-3");
        queues.forEach(id -> EMULATOR.pauseQueue(EMULATOR.createQueue(id)));

        run(
                CloudTasksSink.<String>builder()
                        .emulatorEndpoint(EMULATOR.endpoint())
                        .serializer(target())
                        .destinationResolver(
                                (row, context) ->
                                        queue("shard-" + Integer.parseInt(row.substring(4)) % 4)),
                rows(8));

        for (int i = 0; i < 4; i++) {
            assertThat(Strings.bodies(EMULATOR.tasks(queues.get(i))))
                    .containsExactlyInAnyOrder("row-" + i, "row-" + (i + 4));
        }
        assertThat(EMULATOR.stats().totalConnections()).isOne();
    }

    @Test
    void resolverMayGiveABareIdOrFallBackOnTheFixedQueue() throws Exception {
        EMULATOR.pauseQueue(EMULATOR.createQueue("vip"));

        run(
                sink().destinationResolver(
                                (row, context) ->
                                        row.equals("vip") ? QueueDestination.of(row) : null),
                "vip",
                "plain");

        assertThat(EMULATOR.tasks())
                .extracting(RecordedTask::bodyAsString, RecordedTask::queueId)
                .containsExactlyInAnyOrder(tuple("vip", "vip"), tuple("plain", QUEUE));
    }

    @Test
    void appEngineRowOverridesTheFixedUriAndPartsOfTheRouting() throws Exception {
        var target =
                appEngineTarget("/tasks/{id}")
                        .withBody(new SimpleStringSchema())
                        .withUrlVariable("id", row -> row)
                        .withMethod(HttpMethod.PUT)
                        .withRelativeUri(row -> row.equals("own") ? "/own?source=row" : null)
                        .withHeaders(row -> Map.of("X-Row", row))
                        .withRouting(AppEngineRouting.of("worker", "v1", "7"))
                        .withRouting(
                                row ->
                                        row.equals("own")
                                                ? AppEngineRouting.of(null, "v2", "")
                                                : null)
                        .build();

        run(sink().serializer(target), "a/b", "own");

        assertThat(EMULATOR.tasks())
                .extracting(
                        RecordedTask::bodyAsString,
                        RecordedTask::method,
                        RecordedTask::relativeUri,
                        task -> task.headers().get("X-Row"),
                        RecordedTask::appEngineService,
                        RecordedTask::appEngineVersion,
                        RecordedTask::appEngineInstance)
                .containsExactlyInAnyOrder(
                        tuple("a/b", "PUT", "/tasks/a%2Fb", "a/b", "worker", "v1", "7"),
                        tuple("own", "PUT", "/own?source=row", "own", "worker", "v2", ""));
    }

    @Test
    void tokensCarryTheirAccountAndTheirAudienceOrScope() throws Exception {
        StreamExecutionEnvironment env = FLINK.env();
        var rows = env.fromData("row");
        for (var target :
                List.of(
                        target().withOidcToken(ACCOUNT),
                        target().withOidcToken(ACCOUNT, "https://run.example.com"),
                        target().withOAuthToken(ACCOUNT),
                        target().withOAuthToken(ACCOUNT, "https://example.com/scope"))) {
            rows.sinkTo(sink().serializer(target).build());
        }
        FLINK.start(env).awaitFinished();

        assertThat(EMULATOR.tasks())
                .extracting(
                        RecordedTask::oidcServiceAccountEmail,
                        RecordedTask::oidcAudience,
                        RecordedTask::oauthServiceAccountEmail,
                        RecordedTask::oauthScope)
                .containsExactlyInAnyOrder(
                        tuple(ACCOUNT, "", "", ""),
                        tuple(ACCOUNT, "https://run.example.com", "", ""),
                        tuple("", "", ACCOUNT, ""),
                        tuple("", "", ACCOUNT, "https://example.com/scope"));
    }

    @Test
    void rowsOwnMethodHeadersAndTimesBeatTheFixedOnesUnlessNull() throws Exception {
        Instant due = Instant.now().plusSeconds(3600).truncatedTo(ChronoUnit.MICROS);
        var target =
                target().withMethod(row -> row.equals("own") ? HttpMethod.PATCH : null)
                        .withHeaders(
                                row -> row.equals("own") ? Map.of("content-type", "x/own") : null)
                        .withScheduleTime(row -> row.equals("own") ? due : null)
                        .withDispatchDeadline(
                                row -> row.equals("own") ? Duration.ofSeconds(15) : null)
                        .withDispatchDeadline(Duration.ofMinutes(2));

        run(sink().serializer(target), "own", "fixed");

        assertThat(EMULATOR.tasks())
                .extracting(
                        RecordedTask::bodyAsString,
                        RecordedTask::method,
                        task -> task.header("Content-Type").orElseThrow(),
                        task -> task.requestedScheduleTime().orElse(null),
                        RecordedTask::dispatchDeadline)
                .containsExactlyInAnyOrder(
                        tuple("own", "PATCH", "x/own", due, Duration.ofSeconds(15)),
                        tuple("fixed", "POST", "text/plain", null, Duration.ofMinutes(2)));
    }

    @Test
    void noBodyIsSerializedForGetOrSentWithoutASchema() throws Exception {
        SerializationSchema<String> failing =
                row -> {
                    throw new IllegalStateException();
                };
        StreamExecutionEnvironment env = FLINK.env();
        var rows = env.fromData("row");
        rows.sinkTo(
                sink().serializer(
                                httpTarget(Strings.URL)
                                        .withBody(failing)
                                        .withMethod(HttpMethod.GET))
                        .build());
        rows.sinkTo(sink().serializer(httpTarget(Strings.URL).withoutBody()).build());
        rows.sinkTo(
                sink().serializer(
                                appEngineTarget("/").withBody(failing).withMethod(HttpMethod.HEAD))
                        .build());
        rows.sinkTo(
                sink().serializer(appEngineTarget("/").withoutBody().withMethod(HttpMethod.PUT))
                        .build());
        FLINK.start(env).awaitFinished();

        assertThat(EMULATOR.tasks())
                .extracting(RecordedTask::method, RecordedTask::bodyAsString)
                .containsExactlyInAnyOrder(
                        tuple("GET", ""), tuple("POST", ""), tuple("HEAD", ""), tuple("PUT", ""));
    }

    @Test
    void repeatedIdIsCreatedOnceUnderItsHashAndTheFirstRepeatIsLogged() throws Exception {
        Job job = run(sink().taskIdExtractor(row -> row), "abc", "abc", "abc");

        assertThat(EMULATOR.tasks())
                .extracting(RecordedTask::id)
                .containsExactly(
                        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
        assertThat(job.metric("tasksDeduplicated")).isEqualTo(2);
        assertThat(logs.containing("tasksDeduplicated")).singleElement().asString().contains("abc");
    }

    @Test
    void ownSerializerSkipsARowByReturningNullAndMayReuseItsTask() throws Exception {
        Job job =
                run(
                        sink().serializer(row -> row.equals("skip") ? null : Constant.TASK)
                                .taskIdExtractor(row -> row),
                        "a",
                        "skip",
                        "b");

        assertThat(EMULATOR.tasks())
                .extracting(
                        RecordedTask::url, RecordedTask::bodyAsString, t -> t.headers().get("X-A"))
                .containsExactly(
                        tuple(Strings.URL + "/a%20b", "same", "1"),
                        tuple(Strings.URL + "/a%20b", "same", "1"));
        assertThat(job.metric("recordsSkipped")).isOne();
        assertThat(logs.containing("no Content-Type")).hasSize(1);
    }

    @Test
    void ownSerializerMayChangeWhatATargetMade() throws Exception {
        var target = target();

        run(
                sink().serializer(
                                row ->
                                        target.serialize(row).toBuilder()
                                                .header("X-A", row)
                                                .build()),
                "a");

        assertThat(EMULATOR.tasks())
                .extracting(
                        RecordedTask::url, RecordedTask::bodyAsString, t -> t.headers().get("X-A"))
                .containsExactly(tuple(Strings.URL, "a", "a"));
    }

    @Test
    void cancellingElementRemovesOnlyItsKeysHeldTask() throws Exception {
        Instant due = Instant.now().plusSeconds(3600);
        Job job =
                startWithCheckpoints(
                        sink().serializer(
                                        target().withScheduleTime(
                                                        row ->
                                                                row.equals("c")
                                                                        ? Instant.now()
                                                                        : due))
                                .maxLateness(Duration.ofDays(1))
                                .leadTime(Duration.ofMinutes(1))
                                .keyExtractor(row -> row.substring(0, 1))
                                .cancelWhen(row -> row.endsWith("cancelled")));

        feed.send("a", "b", "a cancelled", "c");

        assertThat(Strings.bodies(EMULATOR.awaitTasks(1))).containsExactly("c");
        assertThat(job.metric("heldRows")).isOne();
    }

    @Test
    void batchJobEndsOnlyWhenEveryTaskExists() throws Exception {
        EMULATOR.setLatency(Duration.ofMillis(50));
        StreamExecutionEnvironment env = FLINK.env().setRuntimeMode(RuntimeExecutionMode.BATCH);
        env.fromData(rows(3000)).keyBy(row -> row).sinkTo(sink().build()).setParallelism(2);
        FLINK.start(env).awaitFinished();

        assertThat(bodies()).hasSize(3000).containsAll(rows(3000));
    }

    private static final class Constant {
        static final Task TASK =
                Task.httpBuilder()
                        .urlTemplate(Strings.URL + "/{id}")
                        .urlVariable("id", "replaced")
                        .urlVariable("id", "a b")
                        .header("X-A", "1")
                        .body("same".getBytes(UTF_8))
                        .build();
    }
}
