package dev.flinknative.cloudtasks.tests.staged;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.QueueSettings;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

import java.time.Duration;
import java.util.List;

class CommitPolicyTest extends ScenarioTest {
    @ParameterizedTest
    @EnumSource
    void fullSizeTasksReachTheirOwnQueuesWithoutReadingAQueue(Api api) throws Exception {
        EMULATOR.inject(Fault.status(StatusCode.PERMISSION_DENIED).onMethod("GetQueue"));
        Scenario scenario = exactlyOnce(api).config("parallelism.default", 1);
        String large = "x".repeat(1_040_000);
        List<String> small = Rows.numbered("row", 500);
        scenario.feed.sendAll(Rows.of(small)).send(Rows.toQueue("other", large)).end();

        Job job = scenario.start().awaitFinished();

        assertThat(Rows.notes(EMULATOR.tasks("other"))).isEqualTo(List.of(large));
        assertThat(Rows.notes(EMULATOR.tasks(Strings.QUEUE))).hasSameElementsAs(small).hasSize(500);
        assertThat(job.metric("successfulCommittables"))
                .as("an envelope and the mark")
                .isEqualTo(2);
        assertNoQueueWasReadButAtTheStart();
    }

    @ParameterizedTest
    @EnumSource
    void taskIdNamesTheStagedTask(Api api) throws Exception {
        Scenario scenario = exactlyOnce(api).withTaskIds();
        scenario.feed.send(Rows.row("abc", "first", null), Rows.row("abc", "again", null)).end();

        scenario.start().awaitFinished();

        assertThat(EMULATOR.tasks())
                .extracting(task -> task.id())
                .containsExactly(
                        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    }

    @ParameterizedTest
    @EnumSource
    void taskThatFailsEveryCommitIsReleasedByRestoringWithAnotherPolicy(Api api) throws Exception {
        EMULATOR.inject(Fault.status(StatusCode.INVALID_ARGUMENT).onQueue("other"));
        Scenario scenario = exactlyOnce(api);
        scenario.feed.sendAll(Rows.of(List.of("good"))).send(Rows.toQueue("other", "refused"));
        scenario.abandonAtSavepoint(scenario.start());

        assertThat(scenario.start().awaitFailure()).contains("INVALID_ARGUMENT");

        Job dropping = scenario.failurePolicy("drop").start().awaitRunning();
        assertThat(dropping.metric("numRecordsSendErrors")).isOne();
        dropping.cancel();

        // A job runs once its restored commit has returned, and no checkpoint has flushed anything.
        scenario.failurePolicy("dead-letter").start().awaitRunning();
        assertThat(DeadLetters.in(scenario.deadLetters()))
                .singleElement()
                .asString()
                .contains("INVALID_ARGUMENT", "queues/other");
        assertOneTaskEach(List.of("good"));
    }

    @ParameterizedTest
    @EnumSource
    void writerAndCommitterBothKeepTheirBadRows(Api api) throws Exception {
        Scenario scenario =
                exactlyOnce(api)
                        .failurePolicy("dead-letter")
                        .option("sink.recovery.queue-grace", "0 s");
        scenario.feed
                .send(Rows.row("a", "too far ahead", Rows.inDays(45)))
                .send(Rows.toQueue("missing", "nowhere to go"))
                .sendAll(Rows.of(List.of("good")))
                .end();

        scenario.start().awaitFinished();

        assertOneTaskEach(List.of("good"));
        assertThat(DeadLetters.in(scenario.deadLetters()))
                .map(Object::toString)
                .satisfiesExactlyInAnyOrder(
                        letter -> assertThat(letter).contains("30 d"),
                        letter -> assertThat(letter).contains("queues/missing", "NOT_FOUND"));
    }

    @ParameterizedTest
    @EnumSource
    void longerRetentionIsCheckedAgainstEachQueueUnlessSwitchedOff(Api api) throws Exception {
        EMULATOR.createQueue(
                "long", QueueSettings.defaults().paused().tombstoneTtl(Duration.ofHours(2)));
        Scenario scenario = exactlyOnce(api).option("sink.staged.name-retention", "2 h");
        scenario.feed.send(Rows.toQueue("long", "remembered"));
        Job job = scenario.start();
        scenario.checkpoint(job);
        awaitTasks(job, 1);

        scenario.feed.send(Rows.toQueue("other", "forgotten too soon")).end();
        assertThat(job.awaitFailure()).contains("queues/other", "tombstone_ttl");
        assertOneTaskEach(List.of("remembered"));

        EMULATOR.reset();
        Scenario unchecked =
                exactlyOnce(api)
                        .option("sink.staged.name-retention", "2 h")
                        .option("sink.staged.verify-queue-retention", false);
        unchecked.feed.send(Rows.toQueue("other", "trusted")).end();
        unchecked.start().awaitFinished();
        assertOneTaskEach(List.of("trusted"));
        assertNoQueueWasReadButAtTheStart();
    }

    private static void assertNoQueueWasReadButAtTheStart() {
        assertThat(EMULATOR.stats().getQueueCalls()).isLessThanOrEqualTo(1);
    }
}
