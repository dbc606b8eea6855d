package dev.flinknative.cloudtasks.tests.held;

import static dev.flinknative.cloudtasks.tests.staged.Rows.inDays;
import static dev.flinknative.cloudtasks.tests.staged.Rows.row;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinknative.cloudtasks.tests.staged.Api;
import dev.flinknative.cloudtasks.tests.staged.Rows;
import dev.flinknative.cloudtasks.tests.staged.Scenario;
import dev.flinknative.cloudtasks.tests.staged.ScenarioTest;

import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.api.operators.OneInputStreamOperatorFactory;
import org.apache.flink.streaming.util.OneInputStreamOperatorTestHarness;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * The sink's own operators in Flink's harnesses, whose clock starts 44 days before the real one.
 */
class MovedClockTest extends ScenarioTest {
    private static final String MAX_LATENESS = "sink.schedule.max-lateness";
    private static final long MINUTE = 60_000;
    private static final long HOUR = 60 * MINUTE;

    private final Instant due = inDays(1);
    private final Instant near = inDays(-20);
    private final long dueMillis = due.toEpochMilli();
    private final long release = dueMillis - 24 * HOUR;
    private HoldRig rig;

    @AfterEach
    void closeOperators() throws Exception {
        rig.close();
    }

    @Test
    @SuppressWarnings("unchecked")
    void taskFortyFiveDaysAheadIsHeldAndThenCreated() throws Exception {
        start(keyed());
        rig.send(row("a", "reminder", due));

        assertThat(leftBy(release - 1)).isEmpty();
        rig.moveClockTo(release + 1000);

        StreamNode node = HoldRig.node(keyed().build().getStreamGraph(), "tasks");
        try (var writer =
                new OneInputStreamOperatorTestHarness<>(
                        (OneInputStreamOperatorFactory<Object, Object>)
                                node.getOperatorFactory())) {
            writer.open();
            writer.processElement(rig.takeChanges().get(0), 0);
            writer.prepareSnapshotPreBarrier(1);
        }
        assertOneTaskEach(List.of("reminder"));
        assertThat(EMULATOR.tasks().get(0).scheduleTime()).isEqualTo(due);
    }

    @Test
    void keyHasOneTaskAndOneTimerUntilItIsReleasedOrCancelled() throws Exception {
        start(keyed());
        for (int i = 0; i < 100; i++) {
            rig.send(row("a", "update-" + i, due.minusSeconds(i % 7 * 60L)));
        }
        rig.send(row("b", "cancelled", due));
        assertHeld(2);

        rig.send(Rows.delete("b"));
        assertHeld(1);

        assertThat(leftBy(dueMillis)).containsExactly("update-99");
        rig.moveClockTo(dueMillis + 25 * HOUR);
        assertHeld(0);
    }

    @Test
    void rowThatFollowsTheLastWatermarkIsStillReleasedAtTheEnd() throws Exception {
        start(keyed());
        rig.send(row("a", "replaced", due));
        rig.subtasks.get(0).processWatermark(Long.MAX_VALUE);
        rig.send(row("a", "last", due));

        rig.endInput();

        assertHeld(0);
        assertThat(rig.takeNotes()).containsExactly("last");
    }

    @Test
    void cancellationStopsTheReleaseAtTheEnd() throws Exception {
        start(keyed());
        rig.send(row("a", "kept", due));

        Thread.currentThread().interrupt();

        assertThatThrownBy(rig::endInput).isInstanceOf(InterruptedException.class);
        assertHeld(1);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void tasksWithOneScheduleTimeLeaveOverASecondSoThatBarriersCanPass(boolean afterRestore)
            throws Exception {
        start(keyed());
        holdKeys(500);
        long from = release;
        if (afterRestore) {
            rig.moveClockTo(release - MINUTE);
            rig.stopAndRestore(2 * MINUTE, keyed(), 1);
            rig.checkpoint();
            from = rig.now() + 2 * MINUTE + 29_000;
            assertThat(leftBy(from - 1)).isEmpty();
        }

        for (int millis = 0; millis <= 1000; millis++) {
            assertThat(leftBy(from + millis)).hasSizeLessThan(10);
        }
        assertThat(leftBy(dueMillis + 25 * HOUR)).isEmpty();
        assertHeld(0);
    }

    @Test
    void stateStaysLevelWhileKeysKeepFiringAndEmptiesAfterThem() throws Exception {
        start(keyed().option("sink.schedule.lead-time", "1 min").option(MAX_LATENESS, "5 min"));
        int left = 0;
        for (int i = 0; i < 10_000; i++) {
            rig.send(row("key-" + i, "", Instant.ofEpochMilli(rig.now() + 3 * MINUTE)));
            left += leftBy(rig.now() + 1000).size();
            if (i > 500) {
                // A key is held for two minutes, and remembered for six.
                assertThat(rig.timers()).isBetween(479, 481);
                assertThat(rig.entries()).isBetween(598, 602);
            }
        }

        assertThat(left + leftBy(rig.now() + HOUR).size()).isEqualTo(10_000);
        assertHeld(0);
    }

    @Test
    void rowIsEitherRememberedOrLateToTheMillisecond() throws Exception {
        start(keyed().option(MAX_LATENESS, "1 h"));
        rig.moveClockTo(dueMillis + HOUR);
        rig.send(row("a", "just in time", due));
        rig.send(row("a", "another microsecond", due.plusNanos(1000)));
        assertThat(rig.takeNotes()).hasSize(2);

        for (int millis = 0; millis < 1100; millis++) {
            rig.send(row("a", "repeated", due));
            assertThat(leftBy(rig.now() + 1)).isEmpty();
            rig.send(row("b", "late", due));
        }
        assertHeld(0);
    }

    @Test
    void releaseIsRememberedForAsLongAsTheRestoredJobSays() throws Exception {
        start(keyed().option(MAX_LATENESS, "1 h"));
        rig.send(row("a", "first", due));
        assertThat(leftBy(dueMillis)).hasSize(1);

        rig.stopAndRestore(0, keyed().option(MAX_LATENESS, "3 h"), 1);
        rig.moveClockTo(dueMillis + 2 * HOUR);
        rig.send(row("a", "repeated", due));
        assertThat(rig.takeNotes()).isEmpty();

        assertThat(leftBy(dueMillis + 4 * HOUR)).isEmpty();
        assertHeld(0);
    }

    @Test
    void drainRemembersOnlyTasksThatTheServiceCanTake() throws Exception {
        Scenario scenario = keyed().option(MAX_LATENESS, "1 h");
        start(scenario);
        rig.send(row("near", "drained", near));
        rig.send(row("far", "dead letter", due));
        rig.endInput();
        assertThat(rig.takeNotes()).hasSize(2);

        rig.stopAndRestore(0, scenario, 1);
        rig.send(row("near", "repeated", near));
        rig.send(row("far", "replayed", due));

        assertThat(leftBy(dueMillis)).containsExactly("replayed");
    }

    @Test
    void waitAfterARestoreStartsWhenTheInputDoes() throws Exception {
        start(keyed());
        rig.send(row("a", "overdue", due));
        rig.moveClockTo(release - MINUTE);
        rig.stopAndRestore(2 * MINUTE, keyed(), 1);
        assertThat(leftBy(rig.now() + HOUR)).isEmpty();

        rig.send(Rows.delete("b"));

        assertThat(leftBy(rig.now() + 2 * MINUTE + 28_000)).isEmpty();
        assertThat(leftBy(rig.now() + 2000)).containsExactly("overdue");
    }

    /** Twenty minutes remain, of which each of these needs ten. */
    @ParameterizedTest
    @CsvSource({"sink.delivery-guarantee, exactly-once", "sink.rate-limit.tasks-per-second, 0.1"})
    void waitAfterARestoreLeavesTimeToCreateTheTasks(String option, String value) throws Exception {
        Scenario scenario = keyed().option(option, value).checkpointEvery("10 min");
        start(scenario);
        holdKeys(60);
        rig.stopAndRestore(dueMillis - 20 * MINUTE - rig.now(), scenario, 1);

        assertThat(leftBy(dueMillis - 15 * MINUTE - 2000)).isEmpty();
        assertThat(leftBy(dueMillis - 15 * MINUTE)).hasSize(60);
    }

    @Test
    void tasksWithoutAKeyDoNotWaitAfterARestore() throws Exception {
        start(unkeyed());
        rig.send(row("a", "overdue", due));
        rig.stopAndRestore(release + MINUTE - rig.now(), unkeyed(), 1);

        assertThat(leftBy(rig.now())).containsExactly("overdue");
    }

    @Test
    void keyMayChangeOnlyOnceNoTaskIsHeld() throws Exception {
        start(keyed().option(MAX_LATENESS, "1 h"));
        rig.send(row("a", "drained", near));
        rig.endInput();
        assertThat(rig.entries()).isOne();
        rig.stopAndRestore(0, unkeyed(), 1);
        assertThat(rig.entries()).as("what the old key had released").isZero();

        rig.send(row("a", "held", due));

        assertThatThrownBy(() -> rig.stopAndRestore(0, keyed(), 1))
                .hasStackTraceContaining("stored with no key into a sink with keyExtractor()");
    }

    private Scenario unkeyed() {
        return scenario(Api.DATASTREAM).option("sink.schedule.lead-time", "1 d");
    }

    private Scenario keyed() {
        return unkeyed().keyed();
    }

    private void start(Scenario scenario) throws Exception {
        rig = new HoldRig(scenario, due.minus(Duration.ofDays(45)).toEpochMilli());
    }

    private void holdKeys(int count) throws Exception {
        for (String key : Rows.numbered("key", count)) {
            rig.send(row(key, key, due));
        }
    }

    private List<String> leftBy(long millis) throws Exception {
        rig.moveClockTo(millis);
        return rig.takeNotes();
    }

    /** A task and its timer's time are an entry each. */
    private void assertHeld(int tasks) {
        assertThat(rig.entries()).isEqualTo(2 * tasks);
        assertThat(rig.timers()).isEqualTo(tasks);
    }
}
