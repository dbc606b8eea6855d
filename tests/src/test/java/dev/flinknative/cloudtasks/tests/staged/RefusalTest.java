package dev.flinknative.cloudtasks.tests.staged;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.List;

class RefusalTest extends ScenarioTest {
    @ParameterizedTest
    @CsvSource({
        "runtime-mode, BATCH, at-least-once with task ids",
        "checkpointing.interval, , Set 'execution.checkpointing.interval'",
        "checkpointing.mode, AT_LEAST_ONCE, needs exactly-once checkpoints",
        "checkpointing.interval, 28 min, too near the deadline",
        "checkpointing.min-pause, 28 min, too near the deadline",
        "checkpointing.interval-during-backlog, 28 min, too near the deadline",
        "checkpointing.interval-during-backlog, 0 s, during a backlog too",
        "checkpointing.checkpoints-after-tasks-finish, false, after the last record"
    })
    void jobThatCannotKeepThePromiseIsRefusedBeforeItRuns(String key, String value, String advice) {
        for (Api api : Api.values()) {
            Scenario scenario = exactlyOnce(api).config("execution." + key, value);
            assertThatThrownBy(() -> graph(scenario))
                    .as(api.name())
                    .hasStackTraceContaining(advice);
        }
    }

    @Test
    void automaticModeIsRefusedOnlyWhereItChoosesBatch() {
        Scenario scenario =
                exactlyOnce(Api.DATASTREAM).config("execution.runtime-mode", "AUTOMATIC");

        assertThatThrownBy(() -> graph(scenario)).hasMessageContaining("batch mode");
        assertThat(scenario.build().getExecutionPlan()).contains("Committer");
    }

    @Test
    void checkpointingMayBeEnabledAfterTheSinkIsAddedAndBoundedInputNeedsNoneRetained()
            throws Exception {
        Scenario scenario =
                exactlyOnce(Api.DATASTREAM).checkpointEvery(null).config(Scenario.RETENTION, null);
        StreamExecutionEnvironment env = scenario.buildBounded(Rows.of(List.of("row")));

        FLINK.start(env.enableCheckpointing(100)).awaitFinished();

        assertOneTaskEach(List.of("row"));
    }

    @ParameterizedTest
    @CsvSource({
        "1.20.0, true", "1.20.2, false", "1.20.1-vendor-3, true", "2.0.0, true", "2.1.0, false",
        "1.20.3, false", "1.20.10, false", "2.0.1, false", "2.1.1, false", "2.2.0, false",
        "2.4-SNAPSHOT, false"
    })
    void releaseWithAFaultyCommitterIsRefused(String release, boolean faulty) throws Exception {
        Scenario scenario = exactlyOnce(Api.DATASTREAM);
        try (AutoCloseable undo = pretendToBe(release)) {
            if (faulty) {
                assertThatThrownBy(() -> graph(scenario))
                        .hasMessageContaining("cannot run on Flink " + release);
            } else {
                assertThat(graph(scenario).getStreamingPlanAsJSON()).contains("Committer");
            }
        }
    }

    @Test
    void faultyClusterIsRefusedThoughTheClientWasSound() throws Exception {
        StreamGraph graph = graph(exactlyOnce(Api.DATASTREAM));
        try (AutoCloseable undo = pretendToBe("2.0.0")) {
            assertThatThrownBy(() -> FLINK.env().execute(graph))
                    .hasStackTraceContaining("cannot run on Flink 2.0.0");
        }
        assertNothingWasSent();
    }

    private static StreamGraph graph(Scenario scenario) {
        return scenario.buildBounded(Rows.of(List.of("row"))).getStreamGraph();
    }

    private static AutoCloseable pretendToBe(String release) throws Exception {
        Method holder = EnvironmentInformation.class.getDeclaredMethod("getVersionsInstance");
        holder.setAccessible(true);
        Object versions = holder.invoke(null);
        Field version = versions.getClass().getDeclaredField("projectVersion");
        version.setAccessible(true);
        Object actual = version.get(versions);
        version.set(versions, release);
        return () -> version.set(versions, actual);
    }
}
