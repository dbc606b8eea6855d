package dev.flinknative.cloudtasks.tests.held;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.tests.held.HoldRig.Released;
import dev.flinknative.cloudtasks.tests.staged.Api;
import dev.flinknative.cloudtasks.tests.staged.Rows;
import dev.flinknative.cloudtasks.tests.staged.Scenario;
import dev.flinknative.cloudtasks.tests.staged.ScenarioTest;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Holds the hold operator against a model that never stops and never forgets. There a key has a
 * list of all the times of its latest row, and a list of all that were ever released.
 */
class HoldModelTest extends ScenarioTest {
    private static final long SECOND = 1000;
    private static final long MINUTE = 60 * SECOND;
    private static final long LEAD = MINUTE;
    private static final long MAX_LATENESS = 2 * MINUTE;
    private static final long MAX_DELAY = MINUTE;

    /** For how long a debounced row whose time is past may wait. */
    private static final long BACKLOG = 5 * SECOND;

    /** Schedule times are multiples of this, so that rows often repeat one. */
    private static final long GRID = 20 * SECOND;

    /** Longer than any outage here. */
    private static final long LONG_AFTER_A_RESTORE = 8 * MINUTE;

    enum Kind {
        SINGLE("lead-time", LEAD + " ms"),
        BEFORE("before", "100 s, 0 s, 40 s"),
        REPEAT("repeat", "* * * * *"),
        DEBOUNCE("max-delay", MAX_DELAY + " ms");

        final String option;
        final String value;

        Kind(String option, String value) {
            this.option = "sink.schedule." + option;
            this.value = value;
        }
    }

    private final Map<String, Key> keys = new HashMap<>();
    private Kind kind;
    private HoldRig rig;
    private long restored;

    static Stream<Arguments> seeds() {
        return Stream.of(Kind.values())
                .flatMap(kind -> IntStream.range(0, 8).mapToObj(seed -> Arguments.of(kind, seed)));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void eachTimeOfAKeysLatestRowLeavesOnceAndInTime(Kind kindOfRows, int seed) throws Exception {
        kind = kindOfRows;
        Random random = new Random(seed);
        Scenario scenario =
                scenario(Api.DATASTREAM)
                        .keyed()
                        .option("sink.schedule.lead-time", LEAD + " ms")
                        .option("sink.schedule.max-lateness", MAX_LATENESS + " ms")
                        .option(kind.option, kind.value);
        try (HoldRig opened = new HoldRig(scenario, 1_800_000_000_000L)) {
            rig = opened;
            for (int step = 0; step < 1000; step++) {
                Key key = keys.computeIfAbsent("key" + random.nextInt(12), Key::new);
                long due = (rig.now() / GRID + random.nextInt(-9, 12)) * GRID;
                int what = random.nextInt(100);
                if (what < 60) {
                    key.row(step, due, random.nextInt(1, 4), what < 20);
                } else if (what < 70) {
                    key.delete();
                } else if (what < 74) {
                    key.badUpdate();
                } else if (what < 99) {
                    pass(random.nextInt(1, 20));
                } else {
                    rig.stopAndRestore(
                            random.nextInt(400) * SECOND, scenario, random.nextInt(1, 4));
                    rig.checkpoint();
                    restored = rig.now();
                }
            }
            drain();
            rig.moveClockTo(rig.now() + 10 * MINUTE);
            assertThat(rig.entries() + rig.timers()).isZero();
            assertThat(keys.values()).allMatch(key -> key.released.size() > 4);
        }
    }

    private void pass(int seconds) throws Exception {
        for (int i = 0; i < seconds; i++) {
            rig.moveClockTo(rig.now() + SECOND);
            rig.takeTasks().forEach(this::expectInTime);
            long ahead = rig.now() - restored > LONG_AFTER_A_RESTORE ? LEAD - SECOND : 0;
            for (Key key : keys.values()) {
                if (key.mayWaitUntil <= rig.now()) {
                    assertThat(key.next()).as(key.note).isGreaterThan(rig.now() + ahead);
                }
            }
        }
    }

    private void drain() throws Exception {
        for (Key key : keys.values()) {
            if (kind == Kind.REPEAT) {
                key.times.removeIf(time -> time > rig.now() && key.released.contains(time));
                Long coming = key.times.higher(rig.now());
                key.times.removeIf(time -> time > coming);
            }
        }
        rig.endInput();
        rig.takeTasks().forEach(this::expect);
        assertThat(keys.values()).allMatch(key -> key.next() == Long.MAX_VALUE);
    }

    private void expectInTime(Released task) {
        expect(task);
        assertThat(rig.now()).as("when it left").isGreaterThanOrEqualTo(task.dueMillis() - LEAD);
        if (task.dueMillis() - restored >= 24 * SECOND) {
            assertThat(rig.now() - restored)
                    .as("the time to read a backlog, as in the manual's example")
                    .isGreaterThan(10 * SECOND);
        }
    }

    private void expect(Released task) {
        Key key = keys.get(task.note().split(" ")[0]);
        assertThat(task).isEqualTo(new Released(key.note, key.next()));
        key.released.add(key.times.pollFirst());
    }

    private boolean isLate(long due) {
        return rig.now() - due > MAX_LATENESS;
    }

    private final class Key {
        final String name;
        final TreeSet<Long> times = new TreeSet<>();
        final TreeSet<Long> released = new TreeSet<>();
        String note;
        long firstHeldFor;
        long mayWaitUntil;

        Key(String name) {
            this.name = name;
        }

        void row(int step, long due, int everyMinutes, boolean afterItsOldRow) throws Exception {
            String newNote = "%s %s@*/%s * * * *".formatted(name, step, everyMinutes);
            if (afterItsOldRow) {
                rig.sendUpdateBefore(name);
            }
            rig.send(Rows.row(name, newNote, Instant.ofEpochMilli(due)));
            List<Released> left = afterOverdueTasks();
            if (kind == Kind.DEBOUNCE && !isOpen(due) && !afterItsOldRow) {
                assertThat(left).isEmpty();
                return;
            }
            List<Long> newTimes = timesOf(due, everyMinutes * MINUTE).boxed().toList();
            note = newNote;
            times.clear();
            times.addAll(newTimes);
            keepLatestOfThePast();
            times.removeIf(HoldModelTest.this::isLate);
            left.forEach(HoldModelTest.this::expectInTime);
        }

        void delete() throws Exception {
            rig.send(Rows.delete(name));
            assertThat(afterOverdueTasks()).isEmpty();
            times.clear();
        }

        void badUpdate() throws Exception {
            rig.sendBadUpdate(name);
            assertThat(afterOverdueTasks()).isEmpty();
        }

        /** The time of the next task, or the end of time. */
        long next() {
            keepLatestOfThePast();
            while (!times.isEmpty() && isOver(times.first())) {
                times.pollFirst();
            }
            return times.isEmpty() ? Long.MAX_VALUE : times.first();
        }

        private LongStream timesOf(long due, long period) {
            long now = rig.now();
            return switch (kind) {
                case SINGLE -> LongStream.of(due);
                case BEFORE -> LongStream.of(due - 100 * SECOND, due - 40 * SECOND, due);
                case REPEAT -> {
                    long from = isLate(due) ? Math.max(due, Math.min(next(), now)) : due;
                    yield LongStream.range(0, 120)
                            .map(n -> (from / period + n) * period)
                            .filter(time -> time >= from);
                }
                case DEBOUNCE -> isOpen(due) ? LongStream.of(capped(due)) : LongStream.empty();
            };
        }

        private long capped(long due) {
            if (times.isEmpty() || !isOpen(Math.min(due, firstHeldFor + MAX_DELAY))) {
                firstHeldFor = due;
            }
            mayWaitUntil = due <= rig.now() ? rig.now() + BACKLOG : 0;
            return Math.min(due, firstHeldFor + MAX_DELAY);
        }

        /** A row may come before the timers of a restore. Returns the tasks of the new row. */
        private List<Released> afterOverdueTasks() {
            List<Released> left = rig.takeTasks();
            left.stream()
                    .filter(task -> task.note().equals(note))
                    .forEach(HoldModelTest.this::expectInTime);
            assertThat(mayWaitUntil <= rig.now() && isLate(next()))
                    .as("a held task was skipped")
                    .isFalse();
            return left.stream().filter(task -> !task.note().equals(note)).toList();
        }

        private void keepLatestOfThePast() {
            Long latest = times.floor(rig.now());
            if (latest != null) {
                times.headSet(latest).clear();
            }
        }

        /** A recurring time is also over if it is late, or a later one has run. */
        private boolean isOver(long time) {
            Long lastRun = released.floor(rig.now());
            return released.contains(time)
                    || (kind == Kind.REPEAT
                            && (isLate(time) || (lastRun != null && time < lastRun)));
        }

        private boolean isOpen(long time) {
            return !isLate(time) && !released.contains(time);
        }
    }
}
