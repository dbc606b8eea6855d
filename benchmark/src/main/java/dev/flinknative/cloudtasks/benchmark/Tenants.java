package dev.flinknative.cloudtasks.benchmark;

import static dev.flinknative.cloudtasks.benchmark.Service.NOISY_QUEUE;

import dev.flinknative.cloudtasks.CloudTasksWriterOptions;
import dev.flinknative.cloudtasks.benchmark.GoogleClientSink.FanOut;

import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.configuration.CheckpointingOptions;

import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The scenario that measures what one queue, or one call, does to the others. */
final class Tenants {
    private static final String MAX_WAIT = "with `max-wait`";
    private static final String NO_MAX_WAIT = "without `max-wait`";
    private static final String BASELINE = Contender.TUNED_CLIENT.toString();
    private static final int ROWS_PER_SECOND = 200;

    private final Rig rig;

    private Tenants(Rig rig) {
        this.rig = rig;
    }

    static List<Figure> measure(Rig rig) throws Exception {
        Speed.warmUp(rig, List.of(Contender.THIS_SINK, Contender.TUNED_CLIENT));
        Tenants tenants = new Tenants(rig);
        return List.of(
                compare(
                                "Rate of three queues while a fourth refuses every task",
                                "% of their rows",
                                tenants::sickQueue)
                        .atLeast(90),
                compare(
                                "3,000 tasks beside as many for a queue that admits 100/s",
                                "s",
                                tenants::slowQueue)
                        .atMost(2),
                compare(
                                "40 tasks among 3,960 for a queue at its rate limit",
                                "s",
                                tenants::busyQueue)
                        .atMost(2),
                compare(
                                "One task for each of 200 queues, limited to 0.5/s",
                                "s",
                                tenants::manyLimitedQueues)
                        .atMost(1),
                compare("Longest stall when a call gets no answer", "s", tenants::unansweredCall)
                        .atMost(1));
    }

    private static Figure compare(String measure, String unit, Effort.Trial<String, Double> trial)
            throws Exception {
        Map<String, Double> values = new LinkedHashMap<>();
        for (String variant : List.of(MAX_WAIT, NO_MAX_WAIT, BASELINE)) {
            values.put(variant, trial.run(variant));
        }
        return Figure.of(measure, unit, values);
    }

    /** Long enough for the sick queue's tasks to outnumber the in-flight limit. */
    private double sickQueue(String variant) throws Exception {
        int rows = rig.effort.scaled(24 * ROWS_PER_SECOND);
        rig.service.reset(0, 0);
        rig.service.throttleNoisyQueue(0);
        Job job =
                start(variant, number -> number % 4 == 0 ? NOISY_QUEUE : "queue-" + number % 4, 0);
        job.offer(ROWS_PER_SECOND, rows);
        long arrived = rig.service.counts().quietTasks();
        job.cancel();
        return 100 * arrived / (0.75 * rows);
    }

    private double slowQueue(String variant) throws Exception {
        int rows = rig.effort.scaled(6000);
        rig.service.reset(0, 0);
        rig.service.throttleNoisyQueue(100);
        return secondsForQuietTasks(
                start(variant, number -> number % 2 == 0 ? NOISY_QUEUE : "quiet", 0),
                rows,
                rows / 2);
    }

    private double busyQueue(String variant) throws Exception {
        int rows = rig.effort.scaled(4000);
        rig.service.reset(0, 0);
        return secondsForQuietTasks(
                start(variant, number -> number % 100 == 99 ? "quiet" : NOISY_QUEUE, 200),
                rows,
                rows / 100);
    }

    private double manyLimitedQueues(String variant) throws Exception {
        int rows = rig.effort.scaled(200);
        rig.service.reset(100, 0);
        Job job = start(variant, number -> "queue-" + number, 0.5);
        long start = System.nanoTime();
        job.emit(rows);
        job.finish();
        return (System.nanoTime() - start) / 1e9;
    }

    /** The rows go on for two checkpoints after the unanswered call. */
    private double unansweredCall(String variant) throws Exception {
        int calls = rig.effort.scaled(1000);
        int rows = 2 * calls - 1;
        rig.service.reset(0, 0);
        rig.service.ignoreOneCallIn(calls);
        Job job = start(variant, number -> Contender.QUEUE, 0);
        job.offer(ROWS_PER_SECOND, rows);
        job.awaitTasks(rows - 1);
        job.cancel();
        return rig.service.counts().longestGapMicros() / 1e6;
    }

    private double secondsForQuietTasks(Job job, int rows, int quietRows) throws Exception {
        long start = System.nanoTime();
        job.allow(rows);
        job.await("the quiet queue", () -> rig.service.counts().quietTasks() == quietRows);
        double seconds = (System.nanoTime() - start) / 1e9;
        job.cancel();
        return seconds;
    }

    private Job start(String variant, QueueChoice queues, double rateLimit) throws Exception {
        var config =
                rig.config()
                        .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofSeconds(2));
        Job job = rig.start(Rig.plan(sink(variant, new FanOut(queues, rateLimit)), config));
        job.awaitRunning();
        return job;
    }

    private Sink<Long> sink(String variant, FanOut fanOut) {
        if (variant.equals(BASELINE)) {
            return new GoogleClientSink(rig.service.plaintext, Bodies.SMALL, true, fanOut);
        }
        var options = CloudTasksWriterOptions.builder();
        if (fanOut.tasksPerSecond() > 0) {
            options.rateLimitTasksPerSecond(fanOut.tasksPerSecond());
        }
        if (variant.equals(MAX_WAIT)) {
            options.flushMaxWait(Duration.ofMillis(200));
        }
        return Contender.toQueues(rig.service.plaintext, fanOut.queues())
                .writerOptions(options.build())
                .build();
    }
}
