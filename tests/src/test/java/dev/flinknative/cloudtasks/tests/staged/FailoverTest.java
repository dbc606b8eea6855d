package dev.flinknative.cloudtasks.tests.staged;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.support.Job;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

class FailoverTest extends ScenarioTest {
    private static final int BATCH = 200;

    private final Trouble trouble = new Trouble();
    private final List<String> expected = new ArrayList<>();
    private Scenario scenario;
    private Job job;

    @ParameterizedTest
    @EnumSource
    void failureBeforeACheckpointCreatesNothingFromThatRun(Api api) throws Exception {
        start(api);
        send("row", 1);
        job.awaitMetric("stagedTasks", BATCH);
        assertThat(job.metric("stagedBytes")).isGreaterThan(100L * BATCH);
        job.await("the tasks age", () -> job.metric("oldestStagedTaskAgeMillis") > 0);
        assertThat(job.metric("stagedReplayBudgetMillis") / 2).isBetween(3_000_000L, 3_280_000L);

        trouble.crash();
        awaitRestarts(1);
        assertNothingWasSent();

        finishWithOneTaskEach();
        assertThat(EMULATOR.tasks()).allMatch(t -> t.named() && t.id().matches("[0-9a-f]{32}"));
    }

    @ParameterizedTest
    @EnumSource
    void failureBetweenCheckpointAndCommitCreatesTheTasksFromState(Api api) throws Exception {
        start(api);
        send("row", 0);
        CompletableFuture<Void> crash = trouble.freezeAfterSnapshot();
        scenario.checkpoint(job);
        assertNothingWasSent();

        crash.complete(null);
        awaitRestarts(1);

        finishWithOneTaskEach();
    }

    @ParameterizedTest
    @EnumSource
    void failureInMidCommitCreatesOnlyTheRest(Api api) throws Exception {
        start(api);
        EMULATOR.inject(Fault.status(StatusCode.UNIMPLEMENTED).skipFirst(BATCH / 2).times(1));
        send("row", 0);
        scenario.checkpoint(job);
        awaitRestarts(1);

        finishWithOneTaskEach();
        assertThat(job.metric("tasksDeduplicated")).isGreaterThanOrEqualTo(BATCH / 2);
    }

    @ParameterizedTest
    @EnumSource
    void lostRepliesDoubleNothing(Api api) throws Exception {
        start(api);
        EMULATOR.inject(Fault.status(StatusCode.INTERNAL).afterStoring().times(20));
        EMULATOR.inject(Fault.dropConnection().afterStoring().skipFirst(50).times(1));
        send("row", 0);

        finishWithOneTaskEach();
        assertThat(job.metric("tasksDeduplicated")).isGreaterThan(20);
        assertThat(trouble.restarts()).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void abortedCheckpointCreatesNothingUntilALaterOneCompletes(Api api) throws Exception {
        start(exactlyOnce(api).config("execution.checkpointing.tolerable-failed-checkpoints", 1));
        send("early", 0);
        trouble.failCheckpoints(true);
        assertThatThrownBy(() -> scenario.checkpoint(job)).hasStackTraceContaining("test fails");
        send("late", 0);
        scenario.feed.awaitEmitted();
        assertNothingWasSent();

        trouble.failCheckpoints(false);
        scenario.checkpoint(job);
        awaitTasks(job, 2 * BATCH);

        finishWithOneTaskEach();
        assertThat(trouble.restarts()).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void lastRecordsOfABoundedInputSurviveAFailureInTheFinalCommit(Api api) throws Exception {
        start(api);
        EMULATOR.inject(Fault.status(StatusCode.UNIMPLEMENTED).skipFirst(BATCH / 2).times(1));
        send("row", 0);

        finishWithOneTaskEach();
        assertThat(EMULATOR.stats().createTaskCalls(StatusCode.UNIMPLEMENTED)).isOne();
    }

    private void start(Api api) throws Exception {
        start(exactlyOnce(api));
    }

    private void start(Scenario given) throws Exception {
        scenario = given.through(trouble);
        job = scenario.start().awaitRunning();
    }

    /** Sends rows whose tasks must come from the run after this many restarts. */
    private void send(String prefix, int restarts) {
        List<String> notes = Rows.numbered(prefix, BATCH);
        scenario.feed.sendAll(Rows.of(notes));
        notes.forEach(note -> expected.add(note + "@" + restarts));
    }

    private void awaitRestarts(int restarts) {
        job.await("it restarts", () -> trouble.restarts() == restarts);
        job.awaitRunning();
    }

    private void finishWithOneTaskEach() throws Exception {
        scenario.feed.end();
        job.awaitFinished();
        assertOneTaskEach(expected);
        assertThat(trouble.restarts()).isLessThanOrEqualTo(1);
    }
}
