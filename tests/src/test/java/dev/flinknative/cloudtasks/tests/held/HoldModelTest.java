package dev.flinknative.cloudtasks.tests.held;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.tests.staged.Api;
import dev.flinknative.cloudtasks.tests.staged.Rows;
import dev.flinknative.cloudtasks.tests.staged.Scenario;
import dev.flinknative.cloudtasks.tests.staged.ScenarioTest;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;

/** Holds the hold operator against a model that never stops and never forgets. */
class HoldModelTest extends ScenarioTest {
    private static final long SECOND = 1000;
    private static final long LEAD = 60 * SECOND;
    private static final long MAX_LATENESS = 120 * SECOND;

    /** Schedule times are multiples of this, so that rows often repeat one. */
    private static final long GRID = 20 * SECOND;

    /** Longer than any outage here. */
    private static final long LONG_AFTER_A_RESTORE = 8 * 60 * SECOND;

    private record Reminder(String key, long due) {}

    private final Map<String, Reminder> byNote = new HashMap<>();
    private final Map<String, String> heldNotes = new HashMap<>();
    private final Set<Reminder> released = new HashSet<>();
    private HoldRig rig;
    private long restored;

    static IntStream seeds() {
        return IntStream.range(0, 12);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void eachKeysLatestRowLeavesOnceAndInTime(int seed) throws Exception {
        Random random = new Random(seed);
        Scenario scenario =
                scenario(Api.DATASTREAM)
                        .keyed()
                        .option("sink.schedule.lead-time", LEAD + " ms")
                        .option("sink.schedule.max-lateness", MAX_LATENESS + " ms");
        try (HoldRig opened = new HoldRig(scenario, 1_800_000_000_000L)) {
            rig = opened;
            for (int step = 0; step < 1000; step++) {
                String key = "key-" + random.nextInt(12);
                int what = random.nextInt(100);
                if (what < 60) {
                    send(key, (rig.now() / GRID + random.nextInt(-9, 12)) * GRID, "row-" + step);
                } else if (what < 70) {
                    send(key, 0, null);
                } else if (what < 99) {
                    pass(random.nextInt(1, 20));
                } else {
                    restore(random.nextInt(400) * SECOND, scenario, random.nextInt(1, 4));
                }
            }

            rig.endInput();
            assertThat(rig.takeNotes()).containsExactlyInAnyOrderElementsOf(heldNotes.values());
            rig.moveClockTo(rig.now() + 12 * GRID + MAX_LATENESS + 2 * SECOND);
            assertThat(rig.entries() + rig.timers()).isZero();
            assertThat(released).hasSizeGreaterThan(50);
        }
    }

    /** A null note deletes the key. */
    private void send(String key, long due, String note) throws Exception {
        rig.send(note == null ? Rows.delete(key) : Rows.row(key, note, Instant.ofEpochMilli(due)));
        List<String> left = new ArrayList<>(rig.takeNotes());
        String earlier = heldNotes.get(key);
        if (earlier != null && isLate(byNote.get(earlier).due)) {
            assertThat(left.remove(earlier)).as("a held task is never skipped").isTrue();
            expect(earlier);
        }
        Reminder reminder = new Reminder(key, due);
        heldNotes.remove(key);
        if (note != null && !isLate(due) && !released.contains(reminder)) {
            byNote.put(note, reminder);
            heldNotes.put(key, note);
        }
        left.forEach(this::expect);
    }

    private void pass(int seconds) throws Exception {
        for (int i = 0; i < seconds; i++) {
            rig.moveClockTo(rig.now() + SECOND);
            rig.takeNotes().forEach(this::expect);
            long ahead = rig.now() - restored > LONG_AFTER_A_RESTORE ? LEAD - SECOND : 0;
            assertThat(heldNotes.values())
                    .as("the tasks that are still held")
                    .allMatch(note -> byNote.get(note).due > rig.now() + ahead);
        }
    }

    private void restore(long outage, Scenario scenario, int parallelism) throws Exception {
        rig.stopAndRestore(outage, scenario, parallelism);
        rig.checkpoint();
        restored = rig.now();
    }

    private void expect(String note) {
        Reminder reminder = byNote.get(note);
        assertThat(reminder).as("the reminder of " + note).isNotNull();
        assertThat(heldNotes.remove(reminder.key)).isEqualTo(note);
        assertThat(released.add(reminder)).as("the first task for " + reminder).isTrue();
        assertThat(rig.now()).as("when it left").isGreaterThanOrEqualTo(reminder.due - LEAD);
        if (reminder.due - restored >= 24 * SECOND) {
            assertThat(rig.now() - restored)
                    .as("the time to read a backlog, as in the manual's example")
                    .isGreaterThan(10 * SECOND);
        }
    }

    private boolean isLate(long due) {
        return rig.now() - due > MAX_LATENESS;
    }
}
