package dev.flinknative.cloudtasks.tests.faults;

import static dev.flinknative.cloudtasks.tests.support.Strings.rows;
import static dev.flinknative.cloudtasks.tests.support.Strings.target;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.CloudTasksWriterOptions;
import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.cluster.Stories;
import dev.flinknative.cloudtasks.tests.cluster.Story;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.io.IOException;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** A row that fails every restart does not multiply the tasks before it. */
class RestartLoopTest extends StringTables {
    private static final String WAITS = "This restart sends nothing";
    private static final AtomicInteger FAILURES_TO_COME = new AtomicInteger();

    @Test
    void rowsBeforeABadOneAreCreatedThreeTimesAndTheCorrectedJobLosesNone() throws Exception {
        feed.sendAll(rows(20)).send("bad", "after").end();

        assertThat(restarting(8, refusingBad(sink())).awaitFailure())
                .contains("A row cannot become a task", WAITS, "The next try is in 1 h");
        assertEachRowExists(bodies(), 3);

        restarting(0, refusingBad(deadLettering())).awaitFinished();
        assertEachRowExists(bodies(), 4);
        assertThat(bodies()).containsOnlyOnce("after");
        assertThat(DeadLetters.in(letters)).hasSize(1);
    }

    @Test
    void sinkWithIdsGoesOnTryingAndAnotherSinkOfItsJobDoesNot() throws Exception {
        feed.sendAll(rows(20)).send("bad");
        restarting(8, refusingBad(sink()).taskIdExtractor(row -> row)).awaitFailure();
        assertThat(EMULATOR.stats().createTaskCalls()).isEqualTo(9 * 20);

        EMULATOR.reset();
        CloudTasksSinkBuilder<String> named = refusingBad(sink()).taskIdExtractor(row -> row);
        assertThat(restarting(8, named, oneByOne(sink())).awaitFailure()).contains(WAITS);
        assertThat(Collections.frequency(bodies(), "row-19")).isEqualTo(1 + 3);
    }

    @Test
    void failuresThatPassAreForgottenOnceCheckpointsComplete() throws Exception {
        FailureHandler flaky =
                task -> {
                    if (FAILURES_TO_COME.getAndDecrement() > 0) {
                        throw new IOException("The store is down.");
                    }
                };
        Job job = restarting(4, refusingBad(sink()).failedTaskHandler(flaky));
        FAILURES_TO_COME.set(2);
        feed.send("first", "bad");
        job.await("it passes the row", () -> FAILURES_TO_COME.get() < 0);
        Instant proven = Instant.now().plusSeconds(10);
        job.await("it has run for a while", () -> Instant.now().isAfter(proven));
        for (int i = 0; i < 3; i++) {
            job.awaitCheckpoint();
        }

        FAILURES_TO_COME.set(2);
        feed.send("second", "bad").end();

        job.awaitFinished();
        assertThat(bodies())
                .containsExactly("first", "first", "first", "second", "second", "second");
    }

    @Nested
    @Tag(FlinkCluster.TAG)
    class OnRealClusters {
        @RegisterExtension static final Stories STORIES = new Stories();

        @TestFactory
        List<DynamicTest> stories() {
            return STORIES.sideBySide(Map.of("a NULL URL", RestartLoopTest::nullUrl));
        }
    }

    private static void nullUrl(Story story) throws Exception {
        story.add("events", Stream.concat(rows(20).stream(), Stream.of("bad")).toList());
        String job =
                story.cluster.start(
                        """
                        SET 'restart-strategy.type' = 'fixed-delay';
                        SET 'restart-strategy.fixed-delay.attempts' = '6';
                        SET 'restart-strategy.fixed-delay.delay' = '0 s';
                        %s
                        CREATE TABLE hooks (note STRING, url STRING METADATA) WITH (
                          'connector' = 'cloud-tasks', 'emulator-endpoint' = '%s', 'queue' = '%s',
                          'format' = 'raw', 'sink.in-flight.max-tasks' = '1');
                        INSERT INTO hooks SELECT note, CASE WHEN note <> 'bad' THEN '%s' END FROM events;
                        """
                                .formatted(
                                        story.source("events", "note STRING", "csv"),
                                        story.emulator.endpoint(),
                                        CloudTasksEmulator.queueName(Strings.QUEUE),
                                        Strings.URL));

        assertThat(story.cluster.awaitFailure(job)).contains(WAITS);
        assertEachRowExists(story.bodies(), 3);
    }

    private static void assertEachRowExists(List<String> bodies, int times) {
        assertThat(rows(20)).allMatch(row -> Collections.frequency(bodies, row) == times);
    }

    private static CloudTasksSinkBuilder<String> refusingBad(CloudTasksSinkBuilder<String> sink) {
        return oneByOne(sink)
                .serializer(target().withUrl(row -> row.equals("bad") ? "no URL" : Strings.URL));
    }

    /** So that every row before the bad one exists when the job fails. */
    private static CloudTasksSinkBuilder<String> oneByOne(CloudTasksSinkBuilder<String> sink) {
        return sink.writerOptions(CloudTasksWriterOptions.builder().maxInFlightTasks(1).build());
    }

    @SafeVarargs
    private Job restarting(int restarts, CloudTasksSinkBuilder<String>... sinks) throws Exception {
        StreamExecutionEnvironment env =
                FLINK.envWithRestarts(restarts).enableCheckpointing(600_000);
        env.getCheckpointConfig().setMinPauseBetweenCheckpoints(600_000);
        DataStream<String> rows = feed.in(env);
        for (CloudTasksSinkBuilder<String> sink : sinks) {
            rows.sinkTo(sink.build());
        }
        return FLINK.start(env);
    }
}
