package dev.flinknative.cloudtasks.benchmark;

import dev.flinknative.cloudtasks.CloudTasksDeliveryGuarantee;
import dev.flinknative.cloudtasks.CloudTasksStagedOptions;

import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** The scenario that measures how much of a quota exactly-once uses while rows never run out. */
final class Backlog {
    private static final int QUOTA = 500;
    private static final String UNIT = "% of the quota";
    private static final int LATENCY_MILLIS = 50;
    private static final int PARALLELISM = 4;
    private static final int SECONDS = 80;
    private static final int WORST_SECONDS = 20;
    private static final int TIMEOUT_SECONDS = 20;

    /** Far more than the quota admits in that time. */
    private static final int ROWS = 4_000_000;

    /** Flink's network buffers then hold some hundreds of rows for each subtask. */
    private static final Bodies SHUFFLED_ROWS = new Bodies(1024);

    private Backlog() {}

    static List<Figure> measure(Rig rig) throws Exception {
        List<Figure> figures = new ArrayList<>();
        figures.addAll(measure(rig, "chained to its source", env -> env.fromSequence(0, ROWS)));
        figures.addAll(measure(rig, "after a shuffle", Backlog::shuffled));
        return figures;
    }

    private static List<Figure> measure(Rig rig, String where, Input input) throws Exception {
        int seconds = rig.effort.scaled(SECONDS);
        int window = rig.effort.scaled(WORST_SECONDS);
        rig.service.reset(LATENCY_MILLIS, QUOTA);
        Job job = rig.start(plan(rig, input));
        job.awaitTasks(1);
        long start = System.nanoTime();
        Service.Counts[] after = new Service.Counts[seconds + 1];
        for (int second = 0; second <= seconds; second++) {
            long due = start + Duration.ofSeconds(second).toNanos();
            job.await("second " + second, () -> System.nanoTime() - due >= 0);
            after[second] = rig.service.counts();
        }
        Duration longestCheckpoint = job.longestCheckpoint();
        job.cancel();

        double worst =
                IntStream.rangeClosed(window, seconds)
                        .mapToDouble(end -> percentUsed(after, end - window, end))
                        .min()
                        .orElseThrow();
        double used = percentUsed(after, 0, seconds);
        double calls = (double) after[seconds].calls() / after[seconds].tasks();
        return List.of(
                Figure.of("Exactly-once under a backlog, " + where, UNIT, used).atLeast(80),
                Figure.of("The same in the worst 20 s", UNIT, worst).atLeast(80),
                Figure.of("Calls for each task meanwhile", "calls", calls),
                Figure.of("Longest checkpoint meanwhile", "s", longestCheckpoint.toMillis() / 1e3)
                        .atMost(TIMEOUT_SECONDS));
    }

    private static double percentUsed(Service.Counts[] after, int from, int to) {
        return 100.0 * (after[to].tasks() - after[from].tasks()) / (QUOTA * (to - from));
    }

    private static JobGraph plan(Rig rig, Input input) {
        Configuration config =
                rig.config()
                        .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofSeconds(2))
                        .set(
                                CheckpointingOptions.CHECKPOINTING_TIMEOUT,
                                Duration.ofSeconds(TIMEOUT_SECONDS));
        var sink =
                Contender.toOneQueue(rig.service.plaintext, Bodies.SMALL)
                        .deliveryGuarantee(CloudTasksDeliveryGuarantee.EXACTLY_ONCE)
                        .stagedOptions(
                                CloudTasksStagedOptions.builder().maxStagedTasks(3333).build());
        StreamExecutionEnvironment env = new StreamExecutionEnvironment(config);
        env.setParallelism(PARALLELISM);
        input.in(env).sinkTo(sink.build()).uid("sink");
        return env.getStreamGraph().getJobGraph();
    }

    private static DataStream<Long> shuffled(StreamExecutionEnvironment env) {
        return env.fromSequence(0, ROWS)
                .setParallelism(1)
                .map(number -> SHUFFLED_ROWS.serialize(number))
                .setParallelism(1)
                .rebalance()
                .map(row -> (long) ByteBuffer.wrap(row).getInt());
    }

    private interface Input {
        DataStream<Long> in(StreamExecutionEnvironment env);
    }
}
