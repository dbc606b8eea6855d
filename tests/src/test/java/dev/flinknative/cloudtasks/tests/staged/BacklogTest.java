package dev.flinknative.cloudtasks.tests.staged;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.CloudTasksDeliveryGuarantee;
import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.support.Feed;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.LocalFlink;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.api.common.JobStatus;
import org.apache.flink.metrics.Counter;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

import java.util.List;

class BacklogTest extends ScenarioTest {
    @ParameterizedTest
    @EnumSource
    void backlogOfTenTimesMaxTasksPassesWithoutARestart(Api api) throws Exception {
        Scenario scenario =
                exactlyOnce(api)
                        .option("sink.staged.max-tasks", 200)
                        .config("parallelism.default", 1)
                        .checkpointEvery("100 ms");
        List<String> notes = Rows.numbered("row", 2000);
        scenario.feed.sendAll(Rows.of(notes)).end();

        scenario.start().awaitFinished();

        assertOneTaskEach(notes);
    }

    @ParameterizedTest
    @CsvSource({
        "DATASTREAM, sink.staged.max-tasks, 40",
        "DATASTREAM, sink.rate-limit.tasks-per-second, 0.2",
        "SQL, sink.staged.max-bytes, 9000"
    })
    void writerIsPacedByTheTightestLimitAndCanBeCancelled(Api api, String limit, String value)
            throws Exception {
        Scenario scenario = exactlyOnce(api).option(limit, value).config("parallelism.default", 1);
        scenario.feed.sendAll(Rows.of(Rows.numbered("row", 400)));

        Job job = scenario.start();
        job.await("a first burst is staged", () -> job.metric("stagedTasks") >= 8);
        job.cancel();

        assertThat(job.metric("stagedTasks")).isLessThan(40);
    }

    @Test
    void pacedWriterSpreadsABacklogOverCheckpoints() throws Exception {
        Scenario scenario =
                exactlyOnce(Api.DATASTREAM)
                        .option("sink.staged.max-tasks", 40)
                        .config("parallelism.default", 1)
                        .checkpointEvery("200 ms");
        List<String> notes = Rows.numbered("row", 200);

        // With no buffer between source and writer, a barrier waits for one record at most.
        Job job = FLINK.start(scenario.buildBounded(Rows.of(notes))).awaitFinished();

        assertOneTaskEach(notes);
        assertThat(job.metric("successfulCommittables")).isGreaterThan(1);
    }

    @Test
    void fourSubtasksStageNoMoreThanAQuotaCommitsWellWithinTheCheckpointTimeout() throws Exception {
        int quota = 500;
        int timeoutSeconds = 10;
        EMULATOR.inject(Fault.quota(quota));
        Scenario scenario =
                exactlyOnce(Api.SQL)
                        .option("sink.staged.max-tasks", 3333)
                        .config("parallelism.default", 4)
                        .config("execution.checkpointing.timeout", timeoutSeconds + " s")
                        .checkpointEvery("200 ms");

        Job job = FLINK.start(scenario.buildEndless());

        job.await(
                "the quota has slowed some commits",
                () -> {
                    long staged = staged(job);
                    int created = EMULATOR.taskCount();
                    assertThat(staged - created).isLessThan(quota * timeoutSeconds * 2 / 3);
                    return created > 8 * quota;
                });
        assertThat(job.status()).isEqualTo(JobStatus.RUNNING);
        assertThat(staged(job)).isGreaterThan(8 * quota);
        assertThat(EMULATOR.stats().createTaskCalls(StatusCode.RESOURCE_EXHAUSTED)).isPositive();
        assertThat(notes()).doesNotHaveDuplicates();
    }

    @Test
    void backlogInTheBuffersOfAnUnalignedCheckpointSurvivesACrash() throws Exception {
        Trouble trouble = new Trouble();
        Scenario scenario =
                exactlyOnce(Api.DATASTREAM)
                        .through(trouble)
                        .option("sink.staged.max-tasks", 40)
                        .config("parallelism.default", 4)
                        .config("execution.checkpointing.unaligned.enabled", true)
                        .checkpointEvery("100 ms");
        List<String> notes = Rows.numbered("row", 2000);
        scenario.feed.sendAll(Rows.of(notes));
        Job job = scenario.start();
        awaitTasks(job, 1);
        job.await("a barrier has overtaken rows", () -> overtakenBytes(job) > 0);

        trouble.crash();
        job.await("it restarts", () -> trouble.restarts() == 1);
        scenario.feed.end();
        job.awaitFinished();

        assertThat(notes()).anyMatch(note -> note.endsWith("@0"));
        assertThat(notes().stream().map(note -> note.split("@")[0]).sorted())
                .isEqualTo(notes.stream().sorted().toList());
        assertThat(trouble.restarts()).isOne();
    }

    @Test
    void checkpointsThatFailAndAreToleratedFreeNoRoom() throws Exception {
        int maxBytes = 2000;
        Trouble trouble = new Trouble();
        trouble.failCheckpoints(true);
        Scenario scenario =
                exactlyOnce(Api.DATASTREAM)
                        .through(trouble)
                        .option("sink.staged.max-bytes", maxBytes)
                        .config("parallelism.default", 1)
                        .config("restart-strategy.type", "none")
                        .config("execution.checkpointing.tolerable-failed-checkpoints", 10_000)
                        .config("execution.checkpointing.timeout", "2 s")
                        .checkpointEvery("100 ms");

        Job job = FLINK.start(scenario.buildEndless());

        assertThat(job.awaitFailure()).contains("past the ceiling", "If checkpoints fail");
        assertThat(job.metric("numBytesSend")).isBetween(4L * maxBytes, 4L * maxBytes + 1000);
        assertThat(job.metric("numberOfFailedCheckpoints")).isGreaterThan(1);
        assertNothingWasSent();
    }

    @ParameterizedTest
    @EnumSource
    void pastTheByteCeilingTheJobFailsWithSizingAdvice(Api api) throws Exception {
        Scenario scenario = exactlyOnce(api).option("sink.staged.max-bytes", 10_000);
        scenario.feed.sendAll(Rows.of(List.of("x".repeat(50_000))));

        assertThat(scenario.start().awaitFailure())
                .contains("past the ceiling", "heap")
                .contains(
                        api == Api.SQL
                                ? "4 times 'sink.staged.max-bytes'"
                                : "4 times maxStagedBytes()");
        assertNothingWasSent();
    }

    @Test
    void oneSinkObjectInTwoPlacesCountsEachOnesTasksApart() throws Exception {
        Feed<String> feed = Feed.ofStrings().sendAll(Strings.rows(30));
        StreamExecutionEnvironment env = FLINK.env().enableCheckpointing(600_000);
        env.getCheckpointConfig().setMinPauseBetweenCheckpoints(600_000);
        env.configure(LocalFlink.retainingCheckpointsIn(folder));
        var sink =
                Strings.sink(EMULATOR)
                        .deliveryGuarantee(CloudTasksDeliveryGuarantee.EXACTLY_ONCE)
                        .build();
        var rows = feed.in(env);
        rows.sinkTo(sink).name("all");
        rows.filter(row -> row.endsWith("0")).sinkTo(sink).name("some");

        Job job = FLINK.start(env);

        job.awaitMetric("all: Writer.0.stagedTasks", 30);
        job.awaitMetric("some: Writer.0.stagedTasks", 3);
        job.awaitCheckpoint();
        awaitTasks(job, 33);
    }

    private static long staged(Job job) {
        return job.allMetrics().entrySet().stream()
                .filter(metric -> metric.getKey().matches(".*Writer\\.\\d+\\.numRecordsSend"))
                .mapToLong(metric -> ((Counter) metric.getValue()).getCount())
                .sum();
    }

    private static long overtakenBytes(Job job) throws Exception {
        var latest = job.latestCheckpoint();
        return latest == null ? 0 : latest.getPersistedData();
    }
}
