package dev.flinknative.cloudtasks.tests.faults;

import static dev.flinknative.cloudtasks.tests.support.Strings.QUEUE;
import static dev.flinknative.cloudtasks.tests.support.Strings.queue;
import static dev.flinknative.cloudtasks.tests.support.Strings.rows;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.CloudTasksWriterOptions;
import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.QueueSettings;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.StringJobs;

import org.apache.flink.metrics.Histogram;
import org.apache.flink.metrics.HistogramStatistics;
import org.junit.jupiter.api.Test;

import java.time.Duration;
import java.util.Collections;
import java.util.List;

class MetricsTest extends StringJobs {
    @Test
    void gaugesFollowTheTasksInFlightAndCountersAddThemUp() throws Exception {
        EMULATOR.holdReplies();
        Job job = start(sink());
        job.awaitMetric("inFlightTasks", 0);

        feed.sendAll(Collections.nCopies(150, "x".repeat(1000)));
        EMULATOR.awaitHeldReplies(150);

        job.awaitMetric("inFlightTasks", 150);
        job.awaitMetric("connections", 2);
        job.awaitMetric("currentWindow", 1000);
        job.awaitMetric("parkedTasks", 0);
        assertThat(job.metric("nativeBytes")).isBetween(150_000L, 200_000L);

        EMULATOR.releaseReplies();
        job.awaitCheckpoint();

        assertThat(job.metric("inFlightTasks")).isZero();
        assertThat(job.metric("nativeBytes")).isZero();
        assertThat(job.metric("numRecordsSend")).isEqualTo(150);
        assertThat(job.metric("numBytesSend")).isBetween(150_000L, 180_000L);
        assertThat(job.allMetrics().keySet()).noneMatch(name -> name.endsWith(".recordsSend"));
        assertThat(logs.containing("Name collision")).isEmpty();
    }

    @Test
    void latencyShowsInTheHistogramAndTheSendTime() throws Exception {
        EMULATOR.setLatency(Duration.ofMillis(100));
        Job job = start(sink());
        feed.sendAll(rows(5));
        job.awaitMetric("numRecordsSend", 5);
        Histogram latency = (Histogram) job.metrics("createLatencyMicros").get(0);

        job.await("the samples show", () -> latency.getCount() == 5);
        job.cancel();

        HistogramStatistics figures = latency.getStatistics();
        assertThat(figures.getMin()).isGreaterThanOrEqualTo(99_000);
        assertThat(List.of(figures.getMean(), figures.getQuantile(0.5), figures.getQuantile(0.999)))
                .allMatch(value -> value >= figures.getMin() && value <= figures.getMax());
        assertThat(job.metric("currentSendTime")).isGreaterThanOrEqualTo(100);
    }

    @Test
    void perDestinationCountersStopAtAHundredQueues() throws Exception {
        rows(103).forEach(id -> EMULATOR.createQueue(id, QueueSettings.defaults().paused()));
        feed.send(QUEUE, QUEUE, "");

        Job job =
                run(
                        sink().destinationResolver(
                                        (row, context) -> row.isEmpty() ? null : queue(row))
                                .taskIdExtractor(row -> row)
                                .failedTaskHandler(FailureHandler.logAndDrop())
                                .writerOptions(
                                        CloudTasksWriterOptions.builder()
                                                .perDestinationMetrics(true)
                                                .build()),
                        rows(103));

        String own = "destination." + CloudTasksEmulator.queueName(QUEUE);
        assertThat(job.metric(own + ".recordsSend")).isEqualTo(2);
        assertThat(job.metric(own + ".sendErrors")).isOne();
        assertThat(job.metric("destination.other.recordsSend")).isEqualTo(4);
        assertThat(job.metrics("recordsSend")).hasSize(101);
    }

    @Test
    void poolSizeCapsTheConnections() throws Exception {
        EMULATOR.holdReplies();
        Job job =
                start(
                        sink().writerOptions(
                                        CloudTasksWriterOptions.builder()
                                                .channelPoolSize(1)
                                                .build()));
        feed.sendAll(rows(150));
        EMULATOR.awaitHeldReplies(100);
        job.awaitMetric("inFlightTasks", 150);

        EMULATOR.releaseReplies();
        job.awaitCheckpoint();

        assertThat(EMULATOR.stats().totalConnections()).isOne();
        assertThat(EMULATOR.taskCount()).isEqualTo(150);
    }
}
