package dev.flinknative.cloudtasks.tests.inspection;

import static dev.flinknative.cloudtasks.tests.cluster.SqlCluster.await;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.cluster.Stories;
import dev.flinknative.cloudtasks.tests.cluster.Story;
import dev.flinknative.cloudtasks.tests.support.RecordingHandler;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;

@Tag(FlinkCluster.TAG)
class DryRunTest {
    @RegisterExtension static final Stories STORIES = new Stories();

    private static final String HINT = " /*+ OPTIONS('sink.dry-run' = 'true') */ ";
    private static final String TIMED =
            "body STRING, due TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time'";
    private static final String HOLDS_TASKS = "A dry run cannot restore state that holds tasks";

    @RegisterExtension final RecordingHandler handler = new RecordingHandler();

    @TestFactory
    List<DynamicTest> stories() {
        return STORIES.sideBySide(
                Map.of(
                        "what it prints is what the handler gets", this::sameRequests,
                        "held tasks show at once, with their coming times", DryRunTest::series,
                        "it refuses held tasks",
                                story -> refuses(story, "sink.schedule.lead-time=1 min"),
                        "it refuses carried tasks",
                                story -> refuses(story, "sink.flush.max-wait=10 ms"),
                        "it refuses staged tasks",
                                story -> refuses(story, "sink.delivery-guarantee=exactly-once"),
                        "only a dry run restores its writer's state", DryRunTest::writersState,
                        "only a dry run restores its held tasks", DryRunTest::ownState,
                        "DataStream prints too", DryRunTest::dataStream));
    }

    private void sameRequests(Story story) throws Exception {
        String id = "q" + UUID.randomUUID();
        Path folder = story.cluster.newFolder();
        String queue = "queue=" + story.emulator.createQueue(id);
        story.emulator.setAppEngineBaseUrl(handler.url(""));
        String tables =
                story.table(
                                "signed",
                                "id STRING, headers MAP<STRING, STRING> METADATA, task STRING"
                                        + " METADATA FROM 'task-id'",
                                queue,
                                "format=json",
                                "http.method=PUT",
                                "http.url=" + handler.url("/" + id + "/{id}?v=2"),
                                "http.secret-headers.X-Pass=file:"
                                        + Files.writeString(folder.resolve("pass"), "hunter2"),
                                "http.signature.header=X-Signature",
                                "http.signature.key=file:"
                                        + Files.writeString(folder.resolve("key"), "hunter3"),
                                "sink.failure-policy=dead-letter",
                                "sink.dead-letter.path=" + folder.resolve("letters").toUri(),
                                "sink.audit.path=" + folder.resolve("audit").toUri())
                        + story.table(
                                "batches",
                                "n INT",
                                queue,
                                "format=json",
                                "http.url=" + handler.url("/" + id + "/batch"),
                                "sink.batch.max-rows=2",
                                "sink.delivery-guarantee=exactly-once")
                        + story.table(
                                "engine",
                                "body STRING",
                                queue,
                                "http.url=",
                                "target.type=app-engine",
                                "app-engine.relative-uri=/" + id + "/engine",
                                "app-engine.headers.User-Agent=shop");
        String inserts =
                """
                EXECUTE STATEMENT SET BEGIN
                INSERT INTO signed %1$s VALUES ('é/1', MAP['X-Tenant', 'acme', 'Via', 'me'], 'a'), (CAST(NULL AS STRING), MAP['X-Tenant', 'acme'], 'b'); INSERT INTO
                batches %1$s VALUES (1), (2); INSERT INTO
                engine %1$s VALUES ('hello'); END
                """;

        String dry = story.cluster.start(tables + inserts.formatted(HINT));
        story.cluster.flink.awaitState(dry, "FINISHED");

        assertThat(story.emulator.stats().totalConnections()).isZero();
        assertThat(folder.resolve("letters")).doesNotExist();
        assertThat(folder.resolve("audit")).doesNotExist();
        assertThat(
                        story.cluster
                                .flink
                                .rest("/jobs/" + dry)
                                .get("vertices")
                                .findValuesAsText("name")
                                .toString())
                .containsPattern("Dry run of signed.*: Writer");
        String log = story.cluster.flink.taskManagerLog();
        assertThat(log)
                .containsPattern("WARN .*default_database.signed is a dry run")
                .containsPattern("-- Bad row \\(bad-url\\): .*task id 'b', queue .*" + id)
                .doesNotContain("hunter");

        story.cluster.run(tables + inserts.formatted(""));
        story.emulator.awaitTasks(RecordedTask.State.SUCCEEDED, 3);

        List<RecordingHandler.Request> requests =
                handler.await(3).stream().filter(request -> request.target().contains(id)).toList();
        assertThat(requests).hasSize(3);
        for (RecordingHandler.Request request : requests) {
            String url =
                    request.target().endsWith("/engine")
                            ? request.target()
                            : handler.url(request.target());
            int start =
                    log.indexOf(
                            id + ", due now",
                            log.lastIndexOf("\n--", log.indexOf(" " + url + "\n")));
            String[] printed = log.substring(start).split("\n\n", 3);
            List<String> head =
                    printed[0].lines().skip(1).map(DryRunTest::withNameInLowerCase).toList();
            assertThat(head.get(0)).isEqualTo(request.method() + " " + url);
            assertThat(head.subList(1, head.size()))
                    .containsExactlyInAnyOrderElementsOf(headersOf(request));
            assertThat(printed[1]).isEqualTo(request.text());
        }
    }

    private static String withNameInLowerCase(String line) {
        String[] parts = line.split(": ", 2);
        return parts.length == 1 ? line : parts[0].toLowerCase(Locale.ROOT) + ": " + parts[1];
    }

    /** Without those of the connection and the attempt, a random name, and the secret's value. */
    private static List<String> headersOf(RecordingHandler.Request request) {
        return request.headers().keySet().stream()
                .filter(
                        name ->
                                !name.matches(
                                        "(?i)host|accept.*|.*-task(eta|retrycount|executioncount)"))
                .filter(name -> request.method().equals("PUT") || !name.endsWith("-taskname"))
                .map(
                        name ->
                                withNameInLowerCase(
                                        name
                                                + ": "
                                                + request.header(name).replace("hunter2", "***")))
                .toList();
    }

    private static void series(Story story) throws Exception {
        String id = "q" + UUID.randomUUID();
        String job =
                story.cluster.start(
                        story.source("users", "k STRING, body STRING, start_at STRING", "csv")
                                + story.table(
                                        "digests",
                                        "k STRING PRIMARY KEY NOT ENFORCED, body STRING, due STRING"
                                                + " METADATA FROM 'schedule-time'",
                                        "queue=" + CloudTasksEmulator.queueName(id),
                                        "body.exclude-columns=k",
                                        "sink.dry-run=true",
                                        "sink.schedule.lead-time=1 min",
                                        "sink.schedule.max-lateness=1 d",
                                        "sink.schedule.repeat=0 9 1 * *",
                                        "sink.schedule.time-zone=Asia/Tokyo")
                                + "INSERT INTO digests SELECT * FROM users");

        story.add("users", "ada,first,2100-01-15T00:00:00Z", "ada,second,2100-02-15T00:00:00Z");

        await(
                "the second row prints",
                () -> story.cluster.flink.taskManagerLog().contains(id + ", due 2100-03"));
        story.cluster.cancel(job);
        String queue = CloudTasksEmulator.queueName(id);
        assertThat(story.cluster.flink.taskManagerLog())
                .containsSubsequence(
                        "-- Held: %s, due 2100-02-01T00:00:00Z, key 'ada'; then 2100-03-01T00:00:00Z, 2100-04-01T00:00:00Z, 2100-05-01T00:00:00Z, 2100-06-01T00:00:00Z, ...\nPOST %s\n"
                                .formatted(queue, Strings.URL),
                        "X-Schedule-Time: 2100-02-01T00:00:00Z\n\nfirst\n",
                        "-- Replaced: %s, due 2100-02-01T00:00:00Z, key 'ada'\n".formatted(queue),
                        "-- Held: %s, due 2100-03-01T00:00:00Z".formatted(queue),
                        "\n\nsecond\n");
    }

    /** The savepoint still serves the real job afterwards. */
    private static void refuses(Story story, String option) throws Exception {
        String script = script(story, option);
        story.emulator.inject(Fault.status(StatusCode.UNAVAILABLE));
        String real = story.cluster.start(script.formatted(""));
        story.add("notes", "kept");
        story.cluster.awaitMetric(
                real, option.contains("lead-time") ? "heldRows" : "Writer.numRecordsSend", 1);
        String savepoint = story.cluster.savepoint(real);
        story.cluster.cancel(real);

        String dry = story.cluster.restore(savepoint, script.formatted(HINT));

        assertThat(story.cluster.awaitFailure(dry)).contains(HOLDS_TASKS, "remove 'sink.dry-run'");
        story.emulator.clearFaults();
        story.cluster.drain(story.cluster.restore(savepoint, script.formatted("")));
        assertThat(story.bodies()).containsExactly("kept");
    }

    private static void ownState(Story story) throws Exception {
        String script = script(story, "sink.schedule.lead-time=1 min");
        String dry = story.cluster.start(script.formatted(HINT));
        story.add("notes", "tried");
        story.cluster.awaitMetric(dry, "heldRows", 1);
        String savepoint = story.cluster.stop(dry);

        String again = story.cluster.restore(savepoint, script.formatted(HINT));
        story.cluster.awaitMetric(again, "heldRows", 1);
        story.cluster.drain(again);
        String real = story.cluster.restore(savepoint, script.formatted(""));

        assertThat(story.cluster.awaitFailure(real))
                .contains("Cannot restore the state of a dry run");
        assertThat(story.bodies()).isEmpty();
    }

    private static void writersState(Story story) throws Exception {
        String script = script(story, "sink.delivery-guarantee=at-least-once");
        String savepoint = story.cluster.stop(story.cluster.start(script.formatted(HINT)));

        String real = story.cluster.restore(savepoint, script.formatted(""));

        assertThat(story.cluster.awaitFailure(real))
                .contains("Cannot restore the state of a dry run");
    }

    /** Has a place for a hint. */
    private static String script(Story story, String option) throws Exception {
        return story.source("notes", "body STRING", "csv")
                + story.table("tasks", TIMED, option)
                + "INSERT INTO tasks %s SELECT body, CURRENT_TIMESTAMP + INTERVAL '1' DAY FROM"
                + " notes";
    }

    private static void dataStream(Story story) throws Exception {
        String body = UUID.randomUUID().toString();

        String job = story.cluster.submit(Printing.class, story.emulator.endpoint(), body);

        story.cluster.flink.awaitState(job, "FINISHED");
        assertThat(story.cluster.flink.taskManagerLog())
                .containsPattern("\n[12]> -- .*/rows, due now\nPOST .*\n(.+\n)+\n" + body);
        assertThat(story.cluster.flink.rest("/jobs/" + job).toString())
                .contains("Dry run of notes: Writer");
        assertThat(story.emulator.stats().totalConnections()).isZero();
    }

    public static final class Printing {
        public static void main(String[] args) throws Exception {
            StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
            env.fromData(args[1])
                    .sinkTo(Strings.sink(args[0]).dryRun(true).build())
                    .name("notes")
                    .setParallelism(2);
            env.execute();
        }
    }
}
