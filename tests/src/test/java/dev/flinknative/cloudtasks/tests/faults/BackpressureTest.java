package dev.flinknative.cloudtasks.tests.faults;

import static dev.flinknative.cloudtasks.tests.support.Strings.rows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.flinknative.cloudtasks.CloudTasksWriterOptions;
import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.StringJobs;
import dev.flinknative.cloudtasks.tests.support.Strings;
import dev.flinknative.cloudtasks.tests.support.Wait;

import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;

import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.concurrent.Callable;

class BackpressureTest extends StringJobs {
    @Test
    void rateLimitThatKeepsACheckpointFromFinishingIsNamed() throws Exception {
        StreamExecutionEnvironment env = FLINK.env().enableCheckpointing(200);
        env.getCheckpointConfig().setCheckpointTimeout(2000);
        env.getCheckpointConfig().setTolerableCheckpointFailureNumber(1000);
        var limit = CloudTasksWriterOptions.builder().rateLimitTasksPerSecond(5).build();
        feed.send("a window fires")
                .in(env)
                .<String>flatMap(
                        (row, out) -> Strings.rows(1700).forEach(out::collect), Types.STRING)
                .sinkTo(sink().writerOptions(limit).build());

        FLINK.start(env)
                .await("it is said", () -> !logs.containing("ahead of its barrier").isEmpty());

        assertThat(logs.containing("ahead of its barrier"))
                .singleElement()
                .asString()
                .contains(
                        "rateLimitTasksPerSecond()",
                        "queues update rows --max-dispatches-per-second");
    }

    @Test
    void checkpointCompletesOnlyWhenTheOneHeldReplyComes() throws Exception {
        EMULATOR.inject(Fault.hold().afterStoring().skipFirst(4).times(1));
        Job job = start(sink());
        feed.sendAll(rows(10));
        EMULATOR.awaitTasks(10);

        var checkpoint = job.checkpoint();
        awaitPumpIn("flush");
        assertStays(() -> !checkpoint.isDone());
        EMULATOR.releaseReplies();

        checkpoint.get();
        assertThat(EMULATOR.stats().createTaskCalls()).isEqualTo(10);
    }

    @Test
    void endlessLargeRowsAgainstAStalledServiceLevelOffAtTheByteLimit() throws Exception {
        long limit = 32 << 20;
        EMULATOR.inject(Fault.hold());
        StreamExecutionEnvironment env = FLINK.env();
        env.fromSequence(0, Long.MAX_VALUE - 1)
                .map(i -> "x".repeat(900_000))
                .sinkTo(sink().build());
        Job job = FLINK.start(env);

        EMULATOR.awaitHeldReplies(38);
        job.awaitMetric("inFlightTasks", 38);

        assertStays(() -> job.metric("numRecordsSend") == 38);
        assertThat(job.metric("nativeBytes")).isBetween(limit, limit + 901_000);
    }

    @Test
    void jobThatWaitsForRoomIsCancelledWhileTheServiceStillStalls() throws Exception {
        EMULATOR.inject(Fault.hold());
        Job job =
                start(
                        sink().writerOptions(
                                        CloudTasksWriterOptions.builder()
                                                .maxInFlightTasks(3)
                                                .build()));
        feed.sendAll(rows(10));
        EMULATOR.awaitHeldReplies(3);
        awaitPumpIn("awaitRoom");

        assertCancels(job);
        assertThat(EMULATOR.stats().createTaskCalls()).isEqualTo(3);
    }

    @Test
    void jobThatWaitsInAFlushIsCancelledWhileTheServiceStillStalls() throws Exception {
        EMULATOR.inject(Fault.hold());
        Job job = start(sink());
        feed.send("row").end();
        EMULATOR.awaitHeldReplies(1);
        awaitPumpIn("flush");

        assertCancels(job);
    }

    @Test
    void lowRateLimitIsSharedBySubtasksAndStillLetsCheckpointsFinish() throws Exception {
        int rate = 20;
        var options = CloudTasksWriterOptions.builder().rateLimitTasksPerSecond(rate).build();
        StreamExecutionEnvironment env = FLINK.env().setParallelism(2);
        env.fromSequence(0, 1_000_000)
                .map(i -> "row")
                .sinkTo(sink().writerOptions(options).build());
        Job job = FLINK.start(env);
        Instant first = EMULATOR.awaitTasks(1).get(0).createTime();

        job.awaitCheckpoint();

        long admitted = job.metric("numRecordsSend");
        int created = EMULATOR.taskCount();
        double seconds = Duration.between(first, EMULATOR.now()).toMillis() / 1000.0;
        assertThat(created).isBetween(rate, (int) (rate * (seconds + 1)));
        assertThat(admitted - created).isLessThanOrEqualTo(3 * rate);
    }

    @Test
    void quotaSlowsTheJobAndDoesNotFailIt() throws Exception {
        EMULATOR.inject(Fault.quota(40));
        // With so short a backoff, only the pace prevents a storm of retries.
        var options = CloudTasksWriterOptions.builder().recoveryMaxBackoff(Duration.ofMillis(1));
        feed.sendAll(rows(120));

        Job job = start(sink().writerOptions(options.build()));

        job.await("the quota is met", () -> job.metric("errorClass.RESOURCE_EXHAUSTED.errors") > 0);
        job.await("currentWindow falls", () -> job.metric("currentWindow") < 100);
        feed.end();
        job.awaitFinished();
        assertThat(EMULATOR.stats().createTaskCalls(StatusCode.RESOURCE_EXHAUSTED)).isLessThan(240);
        assertThat(bodies()).containsExactlyInAnyOrderElementsOf(rows(120));
        assertThat(job.metric("numRecordsSendErrors")).isZero();
    }

    private static void assertCancels(Job job) throws Exception {
        job.cancel();
        assertThat(job.status()).isEqualTo(JobStatus.CANCELED);
        Wait.until("the connection closes", () -> EMULATOR.stats().openConnections() == 0);
    }

    private static void awaitPumpIn(String method) {
        Wait.until(
                "a task thread is in " + method,
                () ->
                        Thread.getAllStackTraces().values().stream()
                                .flatMap(Arrays::stream)
                                .anyMatch(frame -> frame.toString().contains("Pump." + method)));
    }

    private static void assertStays(Callable<Boolean> condition) {
        await().during(Duration.ofMillis(500)).atMost(Duration.ofSeconds(30)).until(condition);
    }
}
