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
