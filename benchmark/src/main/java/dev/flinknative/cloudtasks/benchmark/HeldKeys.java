package dev.flinknative.cloudtasks.benchmark;

import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;

import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.configuration.StateBackendOptions;

import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** The scenario that holds many keys on RocksDB, with Flink's default options for it. */
final class HeldKeys {
    private static final String FEWER = "a tenth of the keys";

    /** A prime, so that its multiples visit the keys in no order that a cache could use. */
    private static final long STRIDE = 7_919;

    private record Run(double microsToAdd, double microsToReplace, double heapMib) {}

    private HeldKeys() {}

    static List<Figure> measure(Rig rig) throws Exception {
        int keys = rig.effort.scaled(100) * rig.effort.scaled(10_000);
        // For the JIT compiler, which would otherwise add to the smaller figure.
        run(rig, keys / 10);
        run(rig, keys / 10);
        Run few = run(rig, keys / 10);
        Run many = run(rig, keys);
        String held = Table.number(keys) + " held keys on RocksDB";
        return List.of(
                Figure.of(
                                "Process CPU for each row that adds one of " + held,
                                "µs",
                                many.microsToAdd)
                        .against(FEWER, few.microsToAdd)
                        .atMostTimes(1.2),
                Figure.of(
                                "Process CPU for each row that replaces one of them",
                                "µs",
                                many.microsToReplace)
                        .against(FEWER, few.microsToReplace)
                        .atMostTimes(1.2),
                Figure.of("Live heap with those keys", "MiB", many.heapMib)
                        .against(FEWER, few.heapMib)
                        .atMostTimes(Footprint.FLAT));
    }

    private static Run run(Rig rig, int keys) throws Exception {
        rig.service.reset(0, 0);
        Job job =
                rig.start(
                        Rig.plan(
                                sink(rig, keys),
                                rig.configWithoutPeriodicCheckpoints()
                                        .set(StateBackendOptions.STATE_BACKEND, "rocksdb")));
        job.awaitRunning();
        double adding = microsForEach(job, keys);
        // Once for each key, so that a row bears the same share of the checkpoint at either size.
        double replacing = microsForEach(job, keys);
        double heap = ThisProcess.liveHeapMib();
        if (rig.service.counts().tasks() > 0) {
            throw new IllegalStateException("Tasks were created that should have been held.");
        }
        job.cancel();
        return new Run(adding, replacing, heap);
    }

    private static double microsForEach(Job job, int rows) throws Exception {
        ThisProcess.awaitIdle();
        long before = ThisProcess.cpuNanos();
        job.emit(job.emitted() + rows);
        // The barrier follows the last record into the state.
        job.checkpoint();
        return (ThisProcess.cpuNanos() - before) / 1e3 / rows;
    }

    private static Sink<Long> sink(Rig rig, int keys) {
        Instant tomorrow = Instant.now().plus(Duration.ofDays(1));
        return Contender.toOneQueue(rig.service.plaintext, Bodies.SMALL)
                .serializer(
                        CloudTasksSerializationSchema.httpTarget(Contender.URL)
                                .withBody(Bodies.SMALL)
                                .withScheduleTime(tomorrow::plusMillis))
                .keyExtractor(number -> "customer-" + number * STRIDE % keys)
                .leadTime(Duration.ofMinutes(1))
                .maxLateness(Duration.ofDays(1))
                .build();
    }
}
