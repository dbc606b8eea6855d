package dev.flinknative.cloudtasks.tests.faults;

import static dev.flinknative.cloudtasks.CloudTasksSerializationSchema.httpTarget;
import static dev.flinknative.cloudtasks.tests.support.Strings.QUEUE;
import static dev.flinknative.cloudtasks.tests.support.Strings.queue;
import static dev.flinknative.cloudtasks.tests.support.Strings.rows;
import static dev.flinknative.cloudtasks.tests.support.Strings.target;

import static org.assertj.core.api.Assertions.assertThat;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinknative.cloudtasks.AppEngineRouting;
import dev.flinknative.cloudtasks.FailedTask;
import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.HttpMethod;
import dev.flinknative.cloudtasks.Task;
import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.StringJobs;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.metrics.Counter;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

class BadRowTest extends StringJobs {
    private static final String SECRET = "hunter2";
    private static final String URL = Strings.URL + "?key=" + SECRET;
    private static final List<FailedTask> FAILED = new CopyOnWriteArrayList<>();
    private static final List<String> CALLS = new CopyOnWriteArrayList<>();

    @BeforeEach
    void forget() {
        FAILED.clear();
        CALLS.clear();
    }

    @Test
    void everyKnowableFaultIsCaughtBeforeSendingAndNamesItsSourceButNoSecret() throws Exception {
        Map<String, String> reasons =
                Map.ofEntries(
                        Map.entry("1.1 MB", "withBody(): the task takes"),
                        Map.entry("null body", "withBody() returned null"),
                        Map.entry(
                                "body throws",
                                "withBody() threw java.lang.IllegalStateException at dev."),
                        Map.entry("no scheme", "withUrl(): the URL must start with http"),
                        Map.entry("long url", "withUrl(): the URL is longer than 2083"),
                        Map.entry("null url", "withUrl(): it is NULL"),
                        Map.entry("url throws", "withUrl() threw java.io.IOException"),
                        Map.entry("line break", "withHeaders(): the value of header"),
                        Map.entry("header name", "withHeaders(): the header name"),
                        Map.entry("null header", "is NULL; leave the header out"),
                        Map.entry("huge header", "drop a header over 8188"),
                        Map.entry("31 days", "withScheduleTime(): "),
                        Map.entry("end of time", "more than 30 days ahead"),
                        Map.entry("deadline", "withDispatchDeadline(): the dispatch deadline"),
                        Map.entry("queue id", "destinationResolver(): "),
                        Map.entry("queue throws", "destinationResolver() threw"));
        var target =
                httpTarget()
                        .withBody(BadRowTest::body)
                        .withUrl(BadRowTest::url)
                        .withHeaders(BadRowTest::headers)
                        .withScheduleTime(BadRowTest::scheduleTime)
                        .withDispatchDeadline(
                                row ->
                                        row.equals("deadline")
                                                ? Duration.ofSeconds(Long.MAX_VALUE)
                                                : null);
        List<String> rows = new ArrayList<>(reasons.keySet());
        rows.addAll(List.of("200 KB", "29 days", "good"));

        Job job =
                run(
                        sink().serializer(target)
                                .destinationResolver((row, context) -> queue(queueId(row)))
                                .taskIdExtractor(row -> row)
                                .failedTaskHandler(new Keeping()),
                        rows);

        assertThat(FAILED)
                .extracting(FailedTask::getTaskId)
                .containsExactlyInAnyOrderElementsOf(reasons.keySet());
        assertThat(FAILED)
                .allSatisfy(
                        task ->
                                assertThat(task.getErrorMessage())
                                        .contains(reasons.get(task.getTaskId()), task.getTaskId())
                                        .doesNotContain(SECRET, "\n"));
        assertThat(EMULATOR.stats().createTaskCalls()).isEqualTo(3);
        assertThat(bodies()).extracting(String::length).containsExactlyInAnyOrder(7, 7, 200_000);
        assertThat(job.metric("numRecordsSendErrors")).isEqualTo(reasons.size());
        assertThat(logs.all()).doesNotContain(SECRET);
    }

    @Test
    void missingIdOrKeyIsABadRow() throws Exception {
        var keeping = sink().failedTaskHandler(new Keeping());
        run(keeping.taskIdExtractor(row -> row.equals("null") ? null : row), "null", "");
        startWithCheckpoints(
                        sink().failedTaskHandler(new Keeping())
                                .serializer(target().withScheduleTime(row -> Instant.now()))
                                .leadTime(Duration.ofHours(1))
                                .maxLateness(Duration.ofDays(1))
                                .keyExtractor(row -> row.equals("null") ? null : row.substring(1)))
                .awaitFinished();

        assertThat(FAILED)
                .extracting(FailedTask::getErrorMessage)
                .satisfiesExactly(
                        reason -> assertThat(reason).contains("taskIdExtractor(): it is NULL"),
                        reason -> assertThat(reason).contains("taskIdExtractor(): it is empty"),
                        reason -> assertThat(reason).contains("keyExtractor() returned null"),
                        reason -> assertThat(reason).contains("keyExtractor() threw"));
        assertThat(EMULATOR.taskCount()).isZero();
    }

    @Test
    void defaultPolicyFailsTheJobWithTheRowsPlaceButNotTheExceptionsText() throws Exception {
        var sink =
                sink().serializer(httpTarget(URL).withBody(BadRowTest::body))
                        .taskIdExtractor(row -> row);

        assertThat(failureOf(sink, "good", "body throws"))
                .contains(
                        "withBody() threw",
                        "BadRowTest.body",
                        "record 2 of this subtask",
                        "body throws",
                        "failedTaskHandler()")
                .doesNotContain(SECRET);
        assertThat(logs.all()).doesNotContain(SECRET);
    }

    @Test
    void serviceThatQuotesTheRequestLeaksNothingIntoAnErrorOrALog() throws Exception {
        var target = httpTarget(URL).withBody(BadRowTest::body).withHeaders(BadRowTest::headers);
        String echo = "Refused " + URL + " with " + SECRET;
        feed.send("row");

        for (StatusCode code : List.of(StatusCode.INVALID_ARGUMENT, StatusCode.PERMISSION_DENIED)) {
            EMULATOR.inject(Fault.status(StatusCode.UNAVAILABLE).message(echo).times(1));
            EMULATOR.inject(Fault.status(code).message(echo).times(1));
            assertThat(failureOf(sink().serializer(target)))
                    .contains(code + ": Refused")
                    .doesNotContain(SECRET);
        }
        assertThat(logs.all()).contains("Refused").doesNotContain(SECRET);
        StreamExecutionEnvironment env = FLINK.env();
        feed.in(env).sinkTo(sink().serializer(target).build());
        assertThat(env.getExecutionPlan()).contains("Writer").doesNotContain(SECRET);
    }

    @Test
    void dropCountsEveryRowAndLogsAFew() throws Exception {
        var sink =
                sink().taskIdExtractor(row -> row.equals("good") ? row : null)
                        .failedTaskHandler(FailureHandler.logAndDrop());
        feed.sendAll(rows(500));

        Job job = run(sink, "good");

        assertThat(bodies()).containsExactly("good");
        assertThat(job.metric("numRecordsSendErrors")).isEqualTo(500);
        assertThat(logs.containing("Dropped a bad row")).hasSize(10);
        assertThat(logs.containing("Dropped 490 more bad rows")).hasSize(1);
    }

    @Test
    void ownHandlerGetsTheWholeTaskThatTheServiceRefusedAndIsFlushedBeforeTheCheckpoint()
            throws Exception {
        EMULATOR.inject(Fault.status(StatusCode.INVALID_ARGUMENT).message("Not today"));
        Job job =
                start(
                        sink().serializer(BadRowTest::wholeTask)
                                .taskIdExtractor(row -> row)
                                .failedTaskHandler(new Keeping()));
        feed.send("http", "app-engine").awaitEmitted();

        job.awaitCheckpoint();
        assertThat(CALLS).containsExactly("open 0", "handle", "handle", "flush");
        job.cancel();

        assertThat(CALLS).endsWith("flush", "close");
        assertThat(job.metric("kept")).isEqualTo(2);
        assertThat(FAILED)
                .allSatisfy(
                        failed -> {
                            assertThat(failed.getTask())
                                    .usingRecursiveComparison()
                                    .isEqualTo(wholeTask(failed.getTaskId()));
                            assertThat(failed.getQueue())
                                    .isEqualTo(CloudTasksEmulator.queueName(QUEUE));
                            assertThat(failed.getErrorMessage()).contains("Not today");
                        });
    }

    @Test
    void ownSerializersExceptionAndItsSecondTokenAreBadRows() throws Exception {
        var sink =
                sink().serializer(
                                row ->
                                        Task.httpBuilder()
                                                .url(url(row))
                                                .oidcToken("a@b.test", null)
                                                .oauthToken(
                                                        row.equals("two tokens")
                                                                ? "a@b.test"
                                                                : null,
                                                        null)
                                                .build())
                        .failedTaskHandler(new Keeping());

        run(sink, "url throws", "two tokens", "plain http is fine for an emulator");

        assertThat(FAILED)
                .extracting(FailedTask::getErrorMessage)
                .satisfiesExactly(
                        reason ->
                                assertThat(reason)
                                        .contains("serializer() threw java.io.IOException"),
                        reason -> assertThat(reason).contains("not both"));
        assertThat(EMULATOR.taskCount()).isOne();
    }

    @Test
    void failureThatAChainedFunctionSwallowsStillFailsTheJob() throws Exception {
        StreamExecutionEnvironment env = FLINK.env();
        env.fromData("")
                .flatMap(BadRowTest::collectAndSwallow, Types.STRING)
                .sinkTo(sink().taskIdExtractor(row -> row).build());

        assertThat(FLINK.start(env).awaitFailure()).contains("taskIdExtractor(): it is empty");
        assertThat(CALLS).containsExactly("swallowed");
    }

    private static void collectAndSwallow(String row, Collector<String> out) {
        try {
            out.collect(row);
        } catch (RuntimeException e) {
            CALLS.add("swallowed");
        }
    }

    private static Task wholeTask(String target) {
        Task.Builder task =
                target.equals("http")
                        ? Task.httpBuilder().url(URL).oidcToken("a@b.test", "audience")
                        : Task.appEngineBuilder()
                                .url("/a?b")
                                .routing(AppEngineRouting.of("s", "v", "1"));
        return task.method(HttpMethod.PUT)
                .header("Content-Type", "x/y")
                .body(new byte[] {0, -1})
                .scheduleTime(Instant.ofEpochSecond(1_700_000_000, 1000))
                .dispatchDeadline(Duration.ofSeconds(20))
                .build();
    }

    private static byte[] body(String row) {
        return switch (row) {
            case "1.1 MB" -> new byte[1_100_000];
            case "200 KB" -> new byte[200_000];
            case "null body" -> null;
            case "body throws" -> throw new IllegalStateException("Cannot write " + SECRET);
            default -> SECRET.getBytes(UTF_8);
        };
    }

    private static String url(String row) throws IOException {
        return switch (row) {
            case "no scheme" -> "example.com/?key=" + SECRET;
            case "long url" -> URL + "x".repeat(2083);
            case "null url" -> null;
            case "url throws" -> throw new IOException(SECRET);
            default -> URL;
        };
    }

    private static Map<String, String> headers(String row) {
        return switch (row) {
            case "line break" -> Map.of("X-Key", SECRET + "\r\nX-Admin: yes");
            case "header name" -> Map.of("X-Key: " + SECRET, "");
            case "null header" -> Collections.singletonMap("X-Key", null);
            case "huge header" -> Map.of("X-Key", SECRET.repeat(12_000));
            default -> Map.of("X-Key", SECRET);
        };
    }

    private static Instant scheduleTime(String row) {
        return switch (row) {
            case "29 days" -> Instant.now().plus(Duration.ofDays(29));
            case "31 days" -> Instant.now().plus(Duration.ofDays(31));
            case "end of time" -> Instant.MAX;
            default -> null;
        };
    }

    private static String queueId(String row) {
        return switch (row) {
            case "queue id" -> "no_underscores";
            case "queue throws" -> null;
            default -> QUEUE;
        };
    }

    private static final class Keeping implements FailureHandler {
        private transient Counter kept;

        @Override
        public void open(Context context) {
            CALLS.add("open " + context.getSubtaskIndex());
            kept = context.getMetricGroup().counter("kept");
        }

        @Override
        public void handle(FailedTask task) {
            CALLS.add("handle");
            FAILED.add(task);
            kept.inc();
        }

        @Override
        public void flush() {
            CALLS.add("flush");
        }

        @Override
        public void close() {
            CALLS.add("close");
        }
    }
}
