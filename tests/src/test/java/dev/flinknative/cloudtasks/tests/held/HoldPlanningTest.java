package dev.flinknative.cloudtasks.tests.held;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinknative.cloudtasks.tests.staged.Api;
import dev.flinknative.cloudtasks.tests.staged.Rows;
import dev.flinknative.cloudtasks.tests.staged.Scenario;
import dev.flinknative.cloudtasks.tests.staged.ScenarioTest;
import dev.flinknative.cloudtasks.tests.support.LogCapture;

import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

import java.util.List;
import java.util.Map;

/** What planning says of a sink whose state holds tasks. */
class HoldPlanningTest extends ScenarioTest {
    private static final String LEAD_TIME = "sink.schedule.lead-time";
    private static final String MAX_LATENESS = "sink.schedule.max-lateness";
    private static final String STATE_NAME = "sink.schedule.state-name";
    private static final String RETENTION =
            "execution.checkpointing.externalized-checkpoint-retention";

    @RegisterExtension final LogCapture log = new LogCapture();

    @ParameterizedTest
    @EnumSource
    void soundJobGetsNoWarning(Api api) {
        plan(sound(api).guarantee("exactly-once").checkpointEvery("10 min"));

        assertThat(log.containing("WARN")).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "DATASTREAM, maxLateness(Duration.ofDays(1))",
        "SQL, schedule.max-lateness' = '1 d'"
    })
    void keyNeedsAMaxLateness(Api api, String line) {
        assertThatThrownBy(() -> plan(sound(api).option(MAX_LATENESS, null)))
                .hasMessageContaining(line);
    }

    @ParameterizedTest
    @CsvSource({
        LEAD_TIME + ", 1 h",
        "sink.flush.max-wait, 1 s",
        "sink.delivery-guarantee, exactly-once"
    })
    void tasksInStateNeedCheckpointsThatOutliveAFailureUnlessTheInputEnds(
            String option, String value) {
        for (Api api : Api.values()) {
            for (String lacking :
                    List.of(
                            "execution.checkpointing.interval",
                            "execution.checkpointing.dir",
                            RETENTION)) {
                Scenario scenario = scenario(api).option(option, value).config(lacking, null);

                assertThatThrownBy(() -> plan(scenario)).hasMessageContaining("Set '" + lacking);
                if (!(value.equals("exactly-once") && lacking.endsWith("interval"))) {
                    scenario.buildBounded(Rows.of(List.of("row"))).getStreamGraph();
                }
            }
            plan(scenario(api).option(option, value).config(RETENTION, "DELETE_ON_CANCELLATION"));
        }
    }

    @ParameterizedTest
    @EnumSource
    void exactlyOnceNeedsCheckpointsWellWithinTheLeadTime(Api api) {
        plan(sound(api).checkpointEvery("15 min"));
        plan(sound(api).checkpointEvery("15 min").guarantee("exactly-once"));

        assertThat(log.containing("Tasks may be late"))
                .singleElement()
                .asString()
                .contains("every 15 min", "is 20 min", "to 30 min or more");
    }

    @ParameterizedTest
    @CsvSource({"DATASTREAM, leadTime() and keyExtractor()", "SQL, and a PRIMARY KEY"})
    void maxLatenessNeedsAKey(Api api, String needs) {
        assertThatThrownBy(
                        () ->
                                plan(
                                        scenario(api)
                                                .option(LEAD_TIME, "1 h")
                                                .option(MAX_LATENESS, "1 d")))
                .hasMessageContainingAll("has no effect without", needs);
    }

    @Test
    void stateNameNeedsALeadTimeAndIsOneTablesAlone() {
        assertThatThrownBy(() -> plan(scenario(Api.SQL).option(STATE_NAME, "name")))
                .hasMessageContainingAll(STATE_NAME, "has no effect without");

        TableEnvironment tables = StreamTableEnvironment.create(FLINK.env());
        tables.executeSql(
                Api.table(
                        "",
                        Map.of(
                                "emulator-endpoint",
                                EMULATOR.endpoint(),
                                LEAD_TIME,
                                "1 h",
                                STATE_NAME,
                                "name")));
        tables.executeSql("CREATE TABLE copied LIKE tasks");
        String values = " VALUES ('k', 'note', CURRENT_TIMESTAMP, 'rows')";

        assertThatThrownBy(
                        tables.createStatementSet()
                                        .addInsertSql("INSERT INTO tasks" + values)
                                        .addInsertSql("INSERT INTO copied" + values)
                                ::explain)
                .hasMessageContaining("would both store their held tasks as 'name'");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    before    | 1 h         | repeat    | 0 9 * * * | cannot go with
                    before    | 1 h         | max-delay | 1 h       | cannot go with
                    repeat    | 0 9 * * *   | max-delay | 1 h       | cannot go with
                    time-zone | Asia/Tokyo  | before    | 1 h       | has no effect without
                    before    | 1 h, 500 ms | lead-time | 1 h       | use whole seconds
                    repeat    | 0 0 9 * * * | lead-time | 1 h       | it has 6 fields
                    """)
    void seriesWithoutAClearMeaningIsRefused(
            String one, String value, String other, String otherValue, String words) {
        for (Api api : Api.values()) {
            Scenario scenario =
                    sound(api)
                            .option("sink.schedule." + one, value)
                            .option("sink.schedule." + other, otherValue);
            assertThatThrownBy(() -> plan(scenario)).hasMessageContaining(words);
        }
    }

    @ParameterizedTest
    @CsvSource({"before, 1 h", "repeat, 0 9 * * *", "max-delay, 1 h"})
    void seriesNeedsAKey(String option, String value) {
        for (Api api : Api.values()) {
            Scenario scenario =
                    scenario(api).option(LEAD_TIME, "1 h").option("sink.schedule." + option, value);
            assertThatThrownBy(() -> plan(scenario))
                    .hasMessageContainingAll("has no effect without", "Set both");
        }
    }

    @Test
    void misspeltZoneOrDurationIsRefused() {
        Scenario zone =
                sound(Api.SQL)
                        .option("sink.schedule.repeat", "0 9 * * *")
                        .option("sink.schedule.time-zone", "Europe/Berlinn");
        assertThatThrownBy(() -> plan(zone)).hasMessageContainingAll("Europe/Berlinn", "IANA");
        assertThatThrownBy(() -> plan(sound(Api.SQL).option("sink.schedule.before", "24 h 1 h")))
                .hasMessageContaining("durations between commas");
        plan(sound(Api.SQL).option("sink.schedule.before", " 1 day;1h , 0"));
    }

    @Test
    void maxDelayIsRefusedInBatchMode() {
        Scenario scenario =
                sound(Api.DATASTREAM)
                        .option("sink.schedule.max-delay", "1 h")
                        .config("execution.runtime-mode", "BATCH");

        assertThatThrownBy(() -> scenario.buildBounded(Rows.of(List.of("row"))).getStreamGraph())
                .hasMessageContaining("has no meaning in batch mode");
    }

    private Scenario sound(Api api) {
        return scenario(api)
                .keyed()
                .option(LEAD_TIME, "20 min")
                .option(MAX_LATENESS, "1 d")
                .config(RETENTION, "RETAIN_ON_CANCELLATION");
    }

    private static void plan(Scenario scenario) {
        scenario.build().getStreamGraph();
    }
}
