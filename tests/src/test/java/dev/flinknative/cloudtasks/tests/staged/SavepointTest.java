package dev.flinknative.cloudtasks.tests.staged;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.Wait;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

class SavepointTest extends ScenarioTest {
    private static final String SKIP_STATE = "execution.state-recovery.ignore-unclaimed-state";
    private static final String POLICY = "sink.staged.expired-envelope-policy";
    private static final int BATCH = 50;

    private final List<String> sent = new ArrayList<>();

    @ParameterizedTest
    @EnumSource
    void rescalingFromTwoToThreeToOneSendsNothingAgain(Api api) throws Exception {
        Scenario scenario = exactlyOnce(api);
        for (int parallelism : new int[] {2, 3, 1}) {
            send(scenario);
            Job job = scenario.config("parallelism.default", parallelism).start();
            scenario.stop(job);

            assertOneTaskEach(sent);
            assertThat(job.metrics("stagedTasks")).hasSize(parallelism);
            assertThat(EMULATOR.stats().createTaskCalls()).isEqualTo(sent.size());
        }
    }

    @ParameterizedTest
    @EnumSource
    void switchingOnNeedsTheFlagOnlyWithoutAUidAndSwitchingOffAlways(Api api) throws Exception {
        Scenario scenario = scenario(api);
        send(scenario);
        scenario.stop(scenario.start());
        send(scenario);
        scenario.guarantee("exactly-once").config(SKIP_STATE, api == Api.SQL);
        scenario.stop(scenario.start());
        assertThat(EMULATOR.tasks()).filteredOn(task -> task.named()).hasSize(BATCH);

        scenario.guarantee("at-least-once").config(SKIP_STATE, false);
        assertThat(scenario.start().awaitFailure())
                .contains("Cannot map checkpoint/savepoint state", "--allowNonRestoredState");

        send(scenario);
        scenario.feed.end();
        scenario.config(SKIP_STATE, true);
        scenario.start().awaitFinished();
        assertOneTaskEach(sent);
    }

    @ParameterizedTest
    @EnumSource
    void lateResumeFromACleanStopGoesOnAtAnyParallelism(Api api) throws Exception {
        Scenario scenario = exactlyOnce(api);
        send(scenario);
        scenario.stop(scenario.start());
        outliveTheDeadline(scenario);

        for (int parallelism : new int[] {1, 3}) {
            Job resumed = scenario.config("parallelism.default", parallelism).start();
            resumed.awaitCheckpoint();
            resumed.cancel();
        }

        assertThat(EMULATOR.stats().createTaskCalls()).isEqualTo(BATCH);
        assertOneTaskEach(sent);
    }

    @Test
    void stopWhoseCommitFailedLeavesNoReceipt() throws Exception {
        EMULATOR.inject(Fault.status(StatusCode.PERMISSION_DENIED).message("actAs").skipFirst(10));
        Scenario scenario = exactlyOnce(Api.DATASTREAM).config("parallelism.default", 1);
        send(scenario);
        Job job = scenario.start();
        var unused = scenario.beginStop(job, false);
        job.awaitFailure();
        EMULATOR.clearFaults();
        try (Stream<Path> files = Files.list(folder)) {
            scenario.restoreFrom(
                    files.filter(file -> file.toString().contains("savepoint-"))
                            .findAny()
                            .orElseThrow()
                            .toString());
        }
        outliveTheDeadline(scenario);

        assertThat(scenario.start().awaitFailure()).contains(BATCH + " staged tasks are in doubt");
        scenario.option(POLICY, "drop").start().awaitRunning().cancel();
        scenario.option(POLICY, "create-anyway").start().awaitRunning().cancel();
        assertOneTaskEach(sent);
        scenario.option(POLICY, "fail").start().awaitCheckpoint();
    }

    @ParameterizedTest
    @EnumSource
    void lateResumeWithoutItsReceiptFailsUntilItsTasksAreAssumedCommitted(Api api)
            throws Exception {
        Scenario scenario = exactlyOnce(api).config("parallelism.default", 1);
        send(scenario);
        scenario.stop(scenario.start());
        try (Stream<Path> receipts =
                Files.list(folder.resolve("checkpoints/cloud-tasks-receipts"))) {
            Files.delete(receipts.findAny().orElseThrow());
        }
        outliveTheDeadline(scenario);

        Job failed = scenario.start();
        assertThat(failed.awaitFailure())
                .contains(BATCH + " staged tasks are in doubt", "create-anyway", "may double")
                .contains("assume-committed", "--allowNonRestoredState", "a stop that finished");
        assertThat(failed.metric("expiredTasksFailed")).isEqualTo(BATCH);

        Job resumed = scenario.option(POLICY, "assume-committed").start().awaitRunning();
        assertThat(resumed.metric("expiredTasksAssumedCommitted")).isEqualTo(BATCH);
        assertThat(EMULATOR.stats().createTaskCalls()).isEqualTo(BATCH);
    }

    @ParameterizedTest
    @EnumSource
    void expiredTasksThatWereNeverCreatedAreDroppedOrCreatedAnyway(Api api) throws Exception {
        Scenario scenario = exactlyOnce(api);
        send(scenario);
        scenario.abandonAtSavepoint(scenario.start());
        outliveTheDeadline(scenario);

        Job dropping = scenario.option(POLICY, "drop").start().awaitRunning();
        assertThat(dropping.metric("expiredTasksDropped")).isEqualTo(BATCH);
        dropping.cancel();
        assertNothingWasSent();

        Job creating = scenario.option(POLICY, "create-anyway").start().awaitRunning();
        assertThat(creating.metric("expiredTasksCreatedAnyway")).isEqualTo(BATCH);
        assertOneTaskEach(sent);
    }

    @Test
    void raisingTheRetentionOnRestoreDoesNotExtendAStoredDeadline() throws Exception {
        Scenario scenario = exactlyOnce(Api.DATASTREAM).config("parallelism.default", 1);
        shortenTheDeadline(scenario);
        // Every commit fails, so the last checkpoint keeps what it staged.
        scenario.config(
                "execution.checkpointing.externalized-checkpoint-retention",
                "RETAIN_ON_CANCELLATION");
        EMULATOR.inject(Fault.status(StatusCode.UNAVAILABLE));
        scenario.feed.sendAll(Rows.of(List.of("row")));
        Job job = scenario.start();
        assertThat(job.awaitFailure()).contains("in doubt");
        EMULATOR.clearFaults();

        scenario.restoreFrom(job.latestCheckpoint().getExternalPath());
        scenario.option("sink.staged.name-retention", "1 h");
        assertThat(scenario.start().awaitFailure()).contains("in doubt");
        assertThat(notes()).isEmpty();
    }

    private void send(Scenario scenario) {
        List<String> notes = Rows.numbered("after-" + sent.size(), BATCH);
        scenario.feed.sendAll(Rows.of(notes));
        sent.addAll(notes);
    }

    /** Stands in for 55 minutes. */
    private static void outliveTheDeadline(Scenario scenario) {
        shortenTheDeadline(scenario);
        long expiry = System.currentTimeMillis() + 100;
        Wait.until("the deadline passes", () -> System.currentTimeMillis() > expiry);
    }

    private static void shortenTheDeadline(Scenario scenario) {
        scenario.option("sink.staged.name-retention", "11100 ms")
                .option("sink.staged.clock-skew-allowance", "1 s")
                .option("sink.staged.request-timeout", "10 s")
                .checkpointEvery("50 ms");
    }
}
