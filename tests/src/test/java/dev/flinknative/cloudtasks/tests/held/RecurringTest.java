package dev.flinknative.cloudtasks.tests.held;

import static dev.flinknative.cloudtasks.tests.staged.Rows.row;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.tests.held.HoldRig.Released;
import dev.flinknative.cloudtasks.tests.staged.Api;
import dev.flinknative.cloudtasks.tests.staged.Rows;
import dev.flinknative.cloudtasks.tests.staged.Scenario;
import dev.flinknative.cloudtasks.tests.staged.ScenarioTest;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Recurring keys on a moved clock. */
class RecurringTest extends ScenarioTest {
    private static final long MINUTE = 60_000;
    private static final long HOUR = 60 * MINUTE;
    private static final long MIDNIGHT = Instant.parse("2027-01-15T00:00:00Z").toEpochMilli();

    /** The years are past, so that java.time's rules and the connector's cannot differ by age. */
    @ParameterizedTest
    @CsvSource({
        "Europe/Berlin, 2021, 60",
        "America/New_York, 2021, -60",
        "Australia/Lord_Howe, 2021, 30",
        "Australia/Lord_Howe, 2021, -30",
        "Europe/Berlin, 2021, -60",
        "America/Sao_Paulo, 2017, 60",
        "America/Sao_Paulo, 2017, -60",
        "Antarctica/Troll, 2021, -120",
        "Pacific/Apia, 2011, 1440"
    })
    void skippedTimeMakesNoTaskAndRepeatedTimeMakesOne(ZoneId zone, int year, int minutesAhead)
            throws Exception {
        var rules = zone.getRules();
        Instant change =
                Stream.iterate(
                                rules.nextTransition(Instant.parse(year + "-01-01T00:00:00Z")),
                                each -> rules.nextTransition(each.getInstant()))
                        .filter(each -> each.getDuration().toMinutes() == minutesAhead)
                        .findFirst()
                        .orElseThrow()
                        .getInstant();
        NavigableSet<Long> expected = quartersRound(change, zone);
        long start = change.toEpochMilli() - 4 * HOUR;
        long end = change.toEpochMilli() + 4 * HOUR;
        Scenario scenario = every("*/15 * * * *").option("sink.schedule.time-zone", zone);
        try (HoldRig running = new HoldRig(scenario, start);
                HoldRig probed = new HoldRig(scenario, start)) {
            running.send(row("a", "a", null));
            for (long now = start; now <= end; now += 5 * MINUTE) {
                running.moveClockTo(now);
                probed.moveClockTo(now);
                probed.send(row("at " + now, "missed", Instant.ofEpochMilli(now - 5 * HOUR)));
                probed.send(Rows.delete("at " + now));
                assertThat(times(probed)).containsExactly(expected.floor(now));
            }
            assertThat(times(running)).containsExactlyElementsOf(expected.subSet(start, end + 1));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"0 s", "10 min", "2 h"})
    void stateStaysLevelOverManyRoundsAndEmptiesAfterADelete(String leadTime) throws Exception {
        Scenario scenario = every("* * * * *").option("sink.schedule.lead-time", leadTime);
        try (HoldRig rig = new HoldRig(scenario, MIDNIGHT + 30_000)) {
            rig.send(row("a", "a", null));
            long bytes = 0;
            for (int round = 0; round < 3000; round++) {
                rig.takeTasks();
                rig.moveClockTo(rig.now() + MINUTE);
                assertThat(rig.takeTasks()).hasSize(1);
                bytes = round == 100 ? rig.checkpoint().getStateSize() : bytes;
            }
            assertThat(rig.checkpoint().getStateSize()).isEqualTo(bytes);

            rig.send(Rows.delete("a"));
            rig.moveClockTo(rig.now() + 27 * HOUR);
            assertThat(rig.takeTasks()).isEmpty();
            assertThat(rig.entries() + rig.timers()).isZero();
        }
    }

    /** The outage ends at 03:20. */
    @ParameterizedTest
    @CsvSource({"20 min, true", "19 min, false"})
    void outageLeavesOnlyTheLatestTimeAndOnlyWithinTheLateness(String maxLateness, boolean sent)
            throws Exception {
        Scenario scenario = every("0 * * * *").option("sink.schedule.max-lateness", maxLateness);
        try (HoldRig rig = new HoldRig(scenario, MIDNIGHT + MINUTE)) {
            rig.send(row("a", "a", null));
            rig.stopAndRestore(3 * HOUR + 19 * MINUTE, scenario, 2);
            rig.moveClockTo(rig.now());
            assertThat(times(rig)).isEqualTo(sent ? List.of(MIDNIGHT + 3 * HOUR) : List.of());

            rig.moveClockTo(MIDNIGHT + 4 * HOUR);
            assertThat(times(rig)).containsExactly(MIDNIGHT + 4 * HOUR);
        }
    }

    @Test
    void timeThatComesBetweenAnUpdatesTwoRowsIsSentEvenAcrossAnOutage() throws Exception {
        Scenario scenario = every("0 * * * *");
        try (HoldRig rig = new HoldRig(scenario, MIDNIGHT + MINUTE)) {
            rig.send(row("a", "old", null));
            rig.sendUpdateBefore("a");
            rig.stopAndRestore(HOUR, scenario, 2);
            rig.moveClockTo(rig.now());
            rig.send(row("a", "new", null));

            assertThat(rig.takeTasks()).containsExactly(new Released("new", MIDNIGHT + HOUR));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void oldRowWithoutANewOneEndsTheSeriesAndLeavesNoState(boolean drains) throws Exception {
        try (HoldRig rig = new HoldRig(every("* * * * *"), MIDNIGHT + 50_000)) {
            rig.send(row("a", "a", null));
            rig.sendUpdateBefore("a");
            if (drains) {
                rig.endInput();
            }
            rig.moveClockTo(rig.now() + MINUTE);

            assertThat(rig.takeTasks()).isEmpty();
            assertThat(rig.entries() + rig.timers()).isZero();
        }
    }

    private Scenario every(String cron) {
        return scenario(Api.DATASTREAM)
                .keyed()
                .option("sink.schedule.lead-time", "0 s")
                .option("sink.schedule.repeat", cron);
    }

    private static List<Long> times(HoldRig rig) {
        return rig.takeTasks().stream().map(Released::dueMillis).toList();
    }

    /** Each quarter of an hour that the zone's clocks show, at the first instant that they do. */
    private static NavigableSet<Long> quartersRound(Instant change, ZoneId zone) {
        NavigableSet<Long> times = new TreeSet<>();
        LocalDateTime from =
                LocalDateTime.ofInstant(change.minus(Duration.ofDays(2)), zone)
                        .truncatedTo(ChronoUnit.DAYS);
        for (int quarter = 0; quarter < 5 * 96; quarter++) {
            LocalDateTime shown = from.plusMinutes(15L * quarter);
            zone.getRules().getValidOffsets(shown).stream()
                    .map(offset -> shown.toInstant(offset).toEpochMilli())
                    .min(Long::compare)
                    .ifPresent(times::add);
        }
        return times;
    }
}
