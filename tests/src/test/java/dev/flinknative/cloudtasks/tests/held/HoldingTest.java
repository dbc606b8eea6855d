package dev.flinknative.cloudtasks.tests.held;

import static dev.flinknative.cloudtasks.tests.staged.Rows.delete;
import static dev.flinknative.cloudtasks.tests.staged.Rows.inDays;
import static dev.flinknative.cloudtasks.tests.staged.Rows.row;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinknative.cloudtasks.tests.staged.Api;
import dev.flinknative.cloudtasks.tests.staged.Rows;
import dev.flinknative.cloudtasks.tests.staged.Scenario;
import dev.flinknative.cloudtasks.tests.staged.ScenarioTest;
import dev.flinknative.cloudtasks.tests.staged.Trouble;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;

class HoldingTest extends ScenarioTest {
    private static final String LEAD_TIME = "sink.schedule.lead-time";

    @ParameterizedTest
    @CsvSource({
        "DATASTREAM, at-least-once, rocksdb",
        "DATASTREAM, exactly-once, hashmap",
        "SQL, at-least-once, hashmap",
        "SQL, exactly-once, rocksdb"
    })
    void thousandUpdatesOverTenKeysSurviveRescalingAndGiveTenTasksWithTheLastValues(
            Api api, String guarantee, String backend) throws Exception {
        Scenario scenario =
                holding(api).keyed().guarantee(guarantee).config("state.backend.type", backend);
        Random random = new Random(9);
        Map<String, Row> last = new HashMap<>();
        for (int i = 0; i < 1000; i++) {
            String key = "kéy-😀" + random.nextInt(10);
            last.put(key, row(key, "update-" + i, inDays(1 + random.nextInt(25))));
            scenario.feed.send(last.get(key));
        }
        scenario.feed.send(row("buyer", "cancelled", inDays(1)));
        Job first = scenario.start();
        scenario.stop(first);
        assertThat(first.metric("heldRows")).isEqualTo(11);

        scenario.feed.send(delete("buyer"), delete("stranger"));
        Job second = scenario.config("parallelism.default", 3).start();
        scenario.stop(second);
        assertThat(second.metrics("heldRows")).hasSize(3);
        assertThat(second.metric("heldRows")).isEqualTo(10);
        assertNothingWasSent();

        scenario.feed.end();
        Job third = scenario.config("parallelism.default", 1).start().awaitFinished();
        assertThat(third.metric("heldRows")).isZero();
        assertThat(schedules())
                .hasSize(10)
                .isEqualTo(
                        last.values().stream()
                                .collect(
                                        Collectors.toMap(
                                                row -> row.getField(Rows.NOTE),
                                                row -> row.getField(Rows.DUE))));
    }

    @ParameterizedTest
    @CsvSource({"DATASTREAM, exactly-once", "SQL, at-least-once"})
    void taskThatWasReleasedIsFinalAndALaterRowStartsANewOne(Api api, String guarantee)
            throws Exception {
        Scenario scenario = holding(api).keyed().guarantee(guarantee).checkpointEvery("100 ms");
        Job job = scenario.start().awaitRunning();
        Instant soon = Instant.ofEpochMilli(System.currentTimeMillis() + 700);
        Instant due = soon.plus(Duration.ofHours(1));

        scenario.feed.send(row("a", "moved earlier", inDays(2)), row("a", "timed", due));
        awaitTasks(job, 1);
        assertThat(EMULATOR.tasks().get(0).createTime()).isAfterOrEqualTo(soon);

        Instant past = inDays(0).minusSeconds(3600);
        scenario.feed.send(delete("a"), row("a", "same time", due));
        job.awaitMetric("skippedRepeatedRows", 1);
        scenario.feed.send(row("a", "replaced", inDays(2)), row("a", "already due", past));
        awaitTasks(job, 2);

        scenario.feed.end();
        job.awaitFinished();
        assertThat(schedules()).isEqualTo(Map.of("timed", due, "already due", past));
    }

    @ParameterizedTest
    @EnumSource
    void replayUnderAtLeastOnceIsDeduplicated(Api api) throws Exception {
        Trouble trouble = new Trouble();
        Scenario scenario = holding(api).keyed().through(trouble);
        scenario.feed.send(row("a", "due", inDays(0)));
        Job job = scenario.start().awaitRunning();
        awaitTasks(job, 1);

        trouble.crash();

        job.awaitMetric("tasksDeduplicated", 1);
        assertOneTaskEach(List.of("due@0"));
    }

    @ParameterizedTest
    @CsvSource({
        "DATASTREAM, at-least-once, dead-letter",
        "DATASTREAM, exactly-once, drop",
        "SQL, at-least-once, drop",
        "SQL, exactly-once, dead-letter"
    })
    void badRowsMeetThePolicyOnArrivalAndTasksBeyondThirtyDaysOnDrain(
            Api api, String guarantee, String policy) throws Exception {
        Scenario scenario = holding(api).keyed().guarantee(guarantee).failurePolicy(policy);
        Instant due = inDays(20);
        scenario.feed.send(
                row("a", "kept", due),
                Row.of("a", "replaces nothing", due, "a/b"),
                row("d", "cancelled", due),
                row("d", "no time", null),
                Row.of("b", "bad queue", due, "not_a_queue"),
                row("c", "too far", inDays(45)));
        Job job = scenario.start();
        job.awaitMetric("numRecordsSendErrors", 2);
        job.awaitMetric("skippedNullTimeRows", 1);
        job.awaitMetric("heldRows", 2);

        scenario.drain(job);

        assertThat(job.metric("numRecordsSendErrors")).isEqualTo(3);
        assertThat(schedules()).isEqualTo(Map.of("kept", due));
        if (policy.equals("dead-letter")) {
            assertThat(DeadLetters.in(scenario.deadLetters()))
                    .map(Object::toString)
                    .satisfiesExactlyInAnyOrder(
                            letter -> assertThat(letter).contains("a/b"),
                            letter -> assertThat(letter).contains("not_a_queue"),
                            letter -> assertThat(letter).contains("30 d"));
        }
    }

    @Test
    void rowWithoutAKeyFailsTheJobOnArrival() throws Exception {
        Scenario scenario = holding(Api.DATASTREAM).keyed();
        scenario.feed.send(row(null, "keyless", inDays(20)));

        assertThat(scenario.start().awaitFailure()).contains("keyExtractor() returned null");
    }

    @ParameterizedTest
    @EnumSource
    void withoutAKeyEqualRowsAreEachHeldAcrossARestore(Api api) throws Exception {
        Scenario scenario = scenario(api).option(LEAD_TIME, "29 d").failurePolicy("drop");
        Row later = row("a", "later", inDays(30).minusSeconds(600));
        scenario.feed.send(later, later, row("a", "near", inDays(28)), row("a", "now", null));
        scenario.feed.send(row("a", "end of time", Instant.parse("9999-12-31T23:59:59Z")));
        scenario.stop(scenario.start());
        assertOneTaskEach(List.of("near", "now"));

        scenario.feed.send(later);
        Job job = scenario.start();
        job.awaitMetric("heldRows", 4);
        scenario.drain(job);

        assertOneTaskEach(List.of("near", "now", "later", "later", "later"));
        assertThat(job.metric("numRecordsSendErrors")).isOne();
    }

    @ParameterizedTest
    @EnumSource
    void removingTheLeadTimeIsRefusedWhileTasksAreHeld(Api api) throws Exception {
        Scenario scenario = holding(api);
        scenario.feed.send(row("a", "held", inDays(2)));
        String savepoint = scenario.stop(scenario.start()).toString();

        Scenario plain = scenario(api);
        plain.restoreFrom(savepoint);

        assertThat(plain.start().awaitFailure()).contains("Cannot map checkpoint");
    }

    @ParameterizedTest
    @CsvSource({"DATASTREAM, BATCH", "DATASTREAM, AUTOMATIC", "SQL, BATCH"})
    void batchModeSkipsHolding(Api api, String mode) throws Exception {
        Instant due = inDays(2);
        Scenario scenario = holding(api).config("execution.runtime-mode", mode);

        Job job = FLINK.start(scenario.buildBounded(List.of(row("a", "row", due))));

        assertThat(job.awaitFinished().metrics("heldRows")).isEmpty();
        assertThat(schedules()).isEqualTo(Map.of("row", due));
    }

    @ParameterizedTest
    @CsvSource({"BATCH, 1", "AUTOMATIC, 3"})
    void batchModeReplacesAndCancelsByKey(String mode, int parallelism) throws Exception {
        Scenario scenario =
                holding(Api.DATASTREAM)
                        .keyed()
                        .failurePolicy("drop")
                        .config("execution.runtime-mode", mode)
                        .config("parallelism.default", parallelism);
        List<Row> rows = new ArrayList<>();
        for (int i = 0; i < 400; i++) {
            rows.add(row("key-" + i % 4, "update-" + i, inDays(2).minusSeconds(i)));
        }
        rows.addAll(List.of(delete("key-0"), delete("key-1"), row("key-1", "back", inDays(1))));
        rows.add(Row.of("key-2", "bad", inDays(1), "not_a_queue"));

        Job job = FLINK.start(scenario.buildBounded(rows)).awaitFinished();

        assertOneTaskEach(List.of("back", "update-398", "update-399"));
        assertThat(job.metric("numRecordsSendErrors")).isOne();
    }

    @Test
    void batchModeRefusesAKeyIfItsInputIsNotSorted() {
        StreamExecutionEnvironment env =
                holding(Api.DATASTREAM)
                        .keyed()
                        .config("execution.runtime-mode", "BATCH")
                        .config("execution.sorted-inputs.enabled", false)
                        .config("execution.batch-state-backend.enabled", false)
                        .buildBounded(List.of(row("a", "row", inDays(2))));

        assertThatThrownBy(env::getStreamGraph).hasMessageContaining("needs its input sorted");
    }

    @Test
    void metricsShowWhatBecameOfRowsAndWhenTasksLeave() throws Exception {
        Scenario scenario =
                holding(Api.DATASTREAM)
                        .keyed()
                        .option("sink.schedule.max-lateness", "1 d")
                        .config("state.backend.type", "rocksdb")
                        .config("parallelism.default", 1);
        Job job = scenario.start().awaitRunning();
        assertThat(job.metric("timeToNextHandOverMillis")).isEqualTo(-1);
        Instant now = inDays(0);
        Instant tomorrow = inDays(1);
        scenario.feed.send(
                row("a", "", inDays(3)), row("a", "", inDays(4)), row("a", "", inDays(2)));
        scenario.feed.send(row("b", "", tomorrow), delete("b"), delete("stranger"));
        scenario.feed.send(row("c", "", tomorrow), row("c", "late", inDays(-2)));
        scenario.feed.send(
                row("d", "", now), row("d", "", now), row("d", "", now), row("d", "", now));
        scenario.stop(job);

        assertThat(
                        List.of(
                                "replacedRows",
                                "cancelledRows",
                                "skippedLateRows",
                                "skippedRepeatedRows"))
                .map(job::metric)
                .containsExactly(2L, 2L, 1L, 3L);
        assertThat(job.metric("handOverDelayMillis")).isZero();

        Job restored = scenario.start().awaitRunning();
        assertThat(restored.metric("heldRows")).isOne();
        assertThat(restored.metric("rememberedHandOvers")).isOne();
        assertThat(Duration.ofMillis(restored.metric("timeToNextHandOverMillis")))
                .isCloseTo(Duration.ofHours(47), Duration.ofMinutes(5));
    }

    @Test
    void delayOfReleasesGrowsWhileTheWriterIsStuck() throws Exception {
        Scenario scenario = holding(Api.DATASTREAM).keyed().config("parallelism.default", 1);
        Job job = scenario.start().awaitRunning();
        EMULATOR.holdReplies();
        Instant due = Instant.now().plus(Duration.ofHours(1)).plusSeconds(1);
        scenario.feed.send(row("timed", "", due));
        Rows.numbered("key", 1100).forEach(key -> scenario.feed.send(row(key, "", inDays(0))));

        job.await("the delay shows", () -> job.metric("handOverDelayMillis") > 300);
        EMULATOR.releaseReplies();
        awaitTasks(job, 1101);

        assertThat(job.metric("handOverDelayMillis")).isGreaterThan(300);
    }

    @Test
    void sinkWithoutAUidIsRefused() {
        StreamExecutionEnvironment env = FLINK.env();
        env.fromData("row")
                .sinkTo(
                        Strings.sink(EMULATOR)
                                .serializer(Strings.target().withScheduleTime(note -> inDays(1)))
                                .leadTime(Duration.ZERO)
                                .build());

        assertThatThrownBy(env::getStreamGraph).hasMessageContaining("requires to set a uid");
    }

    @Test
    void rowsOfAKeyKeepTheirOrderWhenTheSinkHasAnotherParallelism() throws Exception {
        Instant due = inDays(2);
        StreamExecutionEnvironment env = FLINK.env();
        env.fromData(Rows.numbered("update", 1000))
                .sinkTo(
                        Strings.sink(EMULATOR)
                                .serializer(Strings.target().withScheduleTime(note -> due))
                                .leadTime(Duration.ZERO)
                                .maxLateness(Duration.ZERO)
                                .keyExtractor(note -> String.valueOf(note.hashCode() % 7))
                                .build())
                .uid("tasks")
                .setParallelism(4);
        Map<Integer, String> last = new HashMap<>();
        Rows.numbered("update", 1000).forEach(note -> last.put(note.hashCode() % 7, note));

        FLINK.start(env).awaitFinished();

        assertThat(Strings.bodies(EMULATOR.tasks()))
                .containsExactlyInAnyOrderElementsOf(last.values());
    }

    /** The ids are worked out from docs/maintainers/formats.md. */
    @ParameterizedTest
    @CsvSource({
        "DATASTREAM, true, f04daed4b4a90b9f4e885d5d867c2000a280a7ce9561e99b6a68ec38874a6b0d",
        "SQL, true, bf495f723c7c61db85a4596898b934565c3c844ca544c3f16183e287509adbb9",
        "DATASTREAM, false, 208a79d69458b47e5417417b9e8f0e99cf6c4019374de6241d8e4d93d11d363f",
        "SQL, false, 586b6b1876c1c6c13d956a5fa0950e9c473ab10a78581c9a480478df11f906f8"
    })
    void keyedIdNeverChanges(Api api, boolean shared, String id) throws Exception {
        Scenario scenario =
                holding(api)
                        .keyed()
                        .option("sink.schedule.shared-task-names", shared)
                        .failurePolicy("dead-letter");
        scenario.feed.send(row("é", "row", Instant.parse("2200-01-02T03:04:05.678Z"))).end();

        scenario.start().awaitFinished();

        // No service takes a task so far ahead, so its dead letter shows the name.
        assertThat(DeadLetters.in(scenario.deadLetters()))
                .singleElement()
                .asString()
                .contains("/tasks/" + id);
    }

    private Scenario holding(Api api) {
        return scenario(api).option(LEAD_TIME, "1 h");
    }

    /** Fails if two tasks have one note. */
    private static Map<String, Instant> schedules() {
        return EMULATOR.tasks().stream()
                .collect(Collectors.toMap(Rows::note, t -> t.requestedScheduleTime().get()));
    }
}
