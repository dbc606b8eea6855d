package dev.flinknative.cloudtasks.tests.faults;

import static dev.flinknative.cloudtasks.testing.StatusCode.RESOURCE_EXHAUSTED;
import static dev.flinknative.cloudtasks.testing.StatusCode.UNAVAILABLE;
import static dev.flinknative.cloudtasks.tests.support.Strings.QUEUE;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.tests.staged.Api;
import dev.flinknative.cloudtasks.tests.staged.Rows;
import dev.flinknative.cloudtasks.tests.staged.Scenario;
import dev.flinknative.cloudtasks.tests.staged.ScenarioTest;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.Job;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * The retry buffer, and the tasks that a barrier does not wait for. Queue {@code other} is the sick
 * one.
 */
class CarriedTasksTest extends ScenarioTest {
    private static final String MAX_WAIT = "sink.flush.max-wait";
    private static final Fault SICK = Fault.status(RESOURCE_EXHAUSTED).onQueue("other");

    @ParameterizedTest
    @EnumSource
    void sickQueueStallsNeitherTheOthersNorACheckpoint(Api api) throws Exception {
        EMULATOR.inject(SICK);
        Scenario scenario = carrying(api).option("sink.in-flight.max-tasks", 5);
        scenario.feed.sendAll(Rows.inTurns(20, "other", QUEUE));
        long start = System.currentTimeMillis();
        Job job = scenario.start();

        awaitTasks(job, 20);
        assertThat(job.metric("carriedTasks")).isZero();
        scenario.checkpoint(job);
        job.awaitMetric("carriedTasks", 20);
        job.await("they age", () -> job.metric("oldestCarriedTaskAgeMillis") > 300);
        assertThat(job.metric("oldestCarriedTaskAgeMillis"))
                .isLessThan(System.currentTimeMillis() - start);

        EMULATOR.clearFaults();
        job.awaitMetric("carriedTasks", 0);
        job.awaitMetric("oldestCarriedTaskAgeMillis", 0);
        assertThat(notes()).hasSize(40).doesNotHaveDuplicates();
    }

    @Test
    void withoutTheOptionOthersPassASickQueueButACheckpointWaitsForIt() throws Exception {
        EMULATOR.inject(SICK);
        Scenario scenario =
                carrying(Api.DATASTREAM)
                        .option(MAX_WAIT, null)
                        .option("sink.in-flight.max-tasks", 3);
        scenario.feed.sendAll(Rows.inTurns(10, "other", QUEUE));
        Job job = scenario.start();
        awaitTasks(job, 10);

        var checkpoint = job.checkpoint();
        awaitMoreCalls(job);
        assertThat(checkpoint).isNotDone();
        EMULATOR.clearFaults();

        checkpoint.get();
        assertThat(notes()).hasSize(20);
    }

    @Test
    void fullLanePushesBack() throws Exception {
        EMULATOR.inject(Fault.status(RESOURCE_EXHAUSTED));
        Scenario scenario =
                carrying(Api.DATASTREAM)
                        .failurePolicy("drop")
                        .option("sink.in-flight.max-tasks", 5)
                        .option("sink.flush.max-carried-bytes", 100_000);
        Job job = FLINK.start(scenario.buildEndless());

        job.await("the retry buffer fills", () -> job.metric("numRecordsSend") > 100);
        awaitMoreCalls(job);

        assertThat(job.metric("nativeBytes")).isBetween(10_000L, 100_000L);
        assertThat(job.metric("inFlightTasks")).isEqualTo(job.metric("numRecordsSend"));
        assertThat(job.metric("numRecordsSendErrors")).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void carriedTasksSurviveRescalingAndTheOptionsRemoval(Api api) throws Exception {
        EMULATOR.inject(Fault.status(UNAVAILABLE).afterStoring().times(5));
        EMULATOR.inject(SICK);
        Scenario scenario = carrying(api).withTaskIds();
        List<String> notes = Rows.numbered("row", 30);
        scenario.feed.sendAll(Rows.toQueue("other", notes));
        for (int parallelism : new int[] {2, 3}) {
            Job job = scenario.config("parallelism.default", parallelism).start();
            scenario.abandonAtSavepoint(job);
            assertThat(job.metrics("carriedTasks")).hasSize(parallelism);
        }
        EMULATOR.clearFaults();

        Job job = scenario.config("parallelism.default", 1).option(MAX_WAIT, null).start();
        scenario.checkpoint(job);

        assertOneTaskEach(notes);
        assertThat(job.metric("numRecordsSend")).isEqualTo(30);
    }

    /** That needs a uid, which SQL has only from a compiled plan. */
    @Test
    void restoreIntoExactlyOnceStagesTheCarriedTasks() throws Exception {
        Scenario scenario = carrying(Api.DATASTREAM);
        abandonWithTenCarriedTasks(scenario);

        Job job = scenario.option(MAX_WAIT, null).guarantee("exactly-once").start();
        job.awaitMetric("stagedTasks", 10);
        assertThat(notes()).isEmpty();
        scenario.feed.end();
        job.awaitFinished();

        assertOneTaskEach(Rows.numbered("other", 10));
        assertThat(EMULATOR.tasks()).allMatch(task -> task.named());
    }

    @Test
    void carriedTasksOfAQueueThatHasGoneSinceMeetTheFailurePolicy() throws Exception {
        Scenario scenario = carrying(Api.DATASTREAM).option("sink.recovery.queue-grace", "0 s");
        abandonWithTenCarriedTasks(scenario);
        EMULATOR.deleteQueue("other");

        scenario.feed.end();
        scenario.failurePolicy("dead-letter").start().awaitFinished();

        assertThat(DeadLetters.in(scenario.deadLetters()))
                .hasSize(10)
                .allMatch(letter -> letter.get("code").asText().equals("queue-not-found"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"end of input", "stop", "drain"})
    void jobEndsOnlyWhenItsCarriedTasksExist(String end) throws Exception {
        EMULATOR.inject(SICK);
        Scenario scenario = carrying(Api.DATASTREAM);
        scenario.feed.send(Rows.toQueue("other", "carried"));
        Job job = scenario.start();
        scenario.checkpoint(job);

        if (end.equals("end of input")) {
            scenario.feed.end();
        } else {
            var unused = scenario.beginStop(job, end.equals("drain"));
        }
        awaitMoreCalls(job);
        EMULATOR.clearFaults();

        job.awaitFinished();
        assertOneTaskEach(List.of("carried"));
    }

    @Test
    void recoveryTimeoutBoundsHowLongACarriedTaskMayFail() throws Exception {
        EMULATOR.inject(SICK);
        Scenario scenario =
                carrying(Api.DATASTREAM)
                        .failurePolicy("drop")
                        .option("sink.recovery.timeout", "300 ms");
        scenario.feed.send(Rows.toQueue("other", "row"));

        assertThat(scenario.start().awaitFailure()).contains("queues/other", "recoveryTimeout()");
    }

    @Test
    void stateHoldsNoSecretAndARestoreSendsThePresentOne() throws Exception {
        // Nothing in it repeats, so that compression would leave it whole.
        String secret = "Zq7XwK9jV2pLfB4y";
        Path file = Files.writeString(folder.resolve("key"), secret);
        Scenario scenario = carrying(Api.SQL).option("http.secret-headers.X-Key", "file:" + file);

        Path savepoint = abandonWithTenCarriedTasks(scenario);

        assertThat(Files.readString(savepoint.resolve("_metadata"), ISO_8859_1))
                .contains("127.0.0.1:1/hook")
                .doesNotContain(secret, "X-Key");
        Files.writeString(file, "rotated");
        scenario.feed.end();
        scenario.start().awaitFinished();
        assertThat(EMULATOR.tasks())
                .hasSize(10)
                .allSatisfy(task -> assertThat(task.header("X-Key")).hasValue("rotated"));
    }

    @ParameterizedTest
    @EnumSource
    void exactlyOnceRefusesTheOptionAndSaysWhy(Api api) {
        assertThatThrownBy(carrying(api).guarantee("exactly-once")::build)
                .hasStackTraceContaining(api == Api.SQL ? MAX_WAIT : "flushMaxWait()")
                .hasStackTraceContaining("must finish before the next can start");
    }

    private Scenario carrying(Api api) {
        return scenario(api)
                .option(MAX_WAIT, "10 ms")
                .option("sink.recovery.max-backoff", "50 ms")
                .config("parallelism.default", 1);
    }

    private static Path abandonWithTenCarriedTasks(Scenario scenario) throws Exception {
        EMULATOR.inject(SICK);
        scenario.feed.sendAll(Rows.inTurns(10, "other"));
        Path savepoint = scenario.abandonAtSavepoint(scenario.start());
        EMULATOR.clearFaults();
        return savepoint;
    }

    /** Takes many times the longest wait of a barrier. */
    private static void awaitMoreCalls(Job job) {
        int calls = EMULATOR.stats().createTaskCalls();
        job.await("retries go on", () -> EMULATOR.stats().createTaskCalls() > calls + 8);
    }
}
