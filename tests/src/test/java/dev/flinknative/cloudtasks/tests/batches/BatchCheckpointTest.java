package dev.flinknative.cloudtasks.tests.batches;

import static org.assertj.core.api.Assertions.assertThat;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinknative.cloudtasks.CloudTasksBatchOptions;
import dev.flinknative.cloudtasks.CloudTasksBatchOptions.Framing;
import dev.flinknative.cloudtasks.CloudTasksDeliveryGuarantee;
import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.CloudTasksWriterOptions;
import dev.flinknative.cloudtasks.DeadLetterQueue;
import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.Task;
import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.LocalFlink;
import dev.flinknative.cloudtasks.tests.support.StringJobs;
import dev.flinknative.cloudtasks.tests.support.Strings;
import dev.flinknative.cloudtasks.tests.support.Wait;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.metrics.Histogram;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

class BatchCheckpointTest extends StringJobs {
    private static final Duration NEVER = Duration.ofDays(1);

    @TempDir Path folder;

    @ParameterizedTest
    @EnumSource
    void aBarrierClosesTheOpenBatchAndMetricsCountItsRows(CloudTasksDeliveryGuarantee guarantee)
            throws Exception {
        Job job = startFrom(null, inThrees(NEVER).deliveryGuarantee(guarantee));
        feed.send("a", "b", "c", "d", "e").awaitEmitted();
        job.awaitMetric("rowsSend", 3);
        job.awaitMetric("openBatches", 1);

        job.awaitCheckpoint();
        EMULATOR.awaitTasks(2);

        assertThat(bodies()).containsExactlyInAnyOrder("a\nb\nc\n", "d\ne\n");
        job.awaitMetric("openBatches", 0);
        job.awaitMetric("openBatchBytes", 0);
        Histogram rows = (Histogram) job.metrics("rowsPerBatch").get(0);
        job.await(
                "both batches show",
                () -> rows.getCount() == 2 && rows.getStatistics().getMin() == 2);
        assertThat(rows.getStatistics().getMax()).isEqualTo(3);
        // A committer counts them too.
        job.awaitMetric("rowsSend", 5L * job.metrics("rowsSend").size());
    }

    @ParameterizedTest
    @EnumSource
    void aStopWithSavepointSendsTheOpenBatchOfAUsersOwnSchema(CloudTasksDeliveryGuarantee guarantee)
            throws Exception {
        CloudTasksSerializationSchema<String> own =
                row -> Task.httpBuilder().url(Strings.URL).body(row.getBytes(UTF_8)).build();
        Job job = startFrom(null, inThrees(NEVER).serializer(own).deliveryGuarantee(guarantee));
        feed.send("a", "b").awaitEmitted();

        FLINK.cluster()
                .stopWithSavepoint(
                        job.awaitRunning().id(),
                        folder.toUri().toString(),
                        false,
                        SavepointFormatType.CANONICAL)
                .get(Wait.PATIENCE.toSeconds(), TimeUnit.SECONDS);

        assertThat(bodies()).containsExactly("a\nb\n");
    }

    @Test
    void anIdleStreamsBatchIsSentWithoutABarrier() throws Exception {
        feed.send("a");
        Job job = start(inThrees(Duration.ofMillis(50)));

        job.awaitMetric("numRecordsSend", 1);
        assertThat(EMULATOR.awaitTasks(1).get(0).bodyAsString()).isEqualTo("a\n");
    }

    @Test
    void carriedBatchesAreRestoredWholeAndEachRefusedOneIsALetterOfItsOwn() throws Exception {
        var carrying = CloudTasksWriterOptions.builder().flushMaxWait(Duration.ZERO).build();
        EMULATOR.inject(Fault.status(StatusCode.UNAVAILABLE));
        Job first = startFrom(null, inThrees(NEVER).writerOptions(carrying));
        feed.send("a", "a", "a", "a", "a", "a", "b").awaitEmitted();
        first.awaitCheckpoint();
        first.cancel();
        String checkpoint = first.latestCheckpoint().getExternalPath();
        EMULATOR.clearFaults();
        feed.end();

        // Batching can be turned off meanwhile.
        startFrom(checkpoint, sink()).awaitFinished();
        assertThat(bodies()).containsExactlyInAnyOrder("a\na\na\n", "a\na\na\n", "b\n");

        EMULATOR.inject(Fault.status(StatusCode.INVALID_ARGUMENT).message("Task size too large"));
        Path letters = folder.resolve("letters");
        var keep =
                FailureHandler.sendToDeadLetterQueue(
                        DeadLetterQueue.files(letters.toUri().toString()));
        Job refused = startFrom(checkpoint, sink().failedTaskHandler(keep)).awaitFinished();

        assertThat(DeadLetters.in(letters))
                .map(letter -> letter.get("rows").asInt())
                .containsExactlyInAnyOrder(3, 3, 1);
        assertThat(DeadLetters.in(letters))
                .map(letter -> letter.get("reason").asText())
                .doesNotHaveDuplicates();
        assertThat(
                        List.of(
                                refused.metric("numRecordsSendErrors"),
                                refused.metric("rowsSendErrors")))
                .containsExactly(3L, 7L);
    }

    private static CloudTasksSinkBuilder<String> inThrees(Duration wait) {
        return sink().batch(
                        CloudTasksBatchOptions.builder()
                                .maxRows(3)
                                .maxWait(wait)
                                .framing(Framing.LINES)
                                .build());
    }

    /** The job checkpoints only when it is told to. */
    private Job startFrom(String checkpoint, CloudTasksSinkBuilder<String> sink) throws Exception {
        Configuration config = LocalFlink.retainingCheckpointsIn(folder);
        config.setString("execution.checkpointing.interval", "20 min");
        config.setString("execution.checkpointing.min-pause", "20 min");
        if (checkpoint != null) {
            config.set(StateRecoveryOptions.SAVEPOINT_PATH, checkpoint);
        }
        StreamExecutionEnvironment env = FLINK.env();
        env.configure(config);
        feed.in(env).sinkTo(sink.build()).uid("sink");
        return FLINK.start(env);
    }
}
