package dev.flinknative.cloudtasks.benchmark;

import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.Extractor;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateBackendOptions;

import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** The scenario that holds many keys on RocksDB, with Flink's default options for it. */
final class HeldKeys {
    static final String FEWER = "a tenth of the keys";

    /** A prime, so that its multiples visit the keys in no order that a cache could use. */
    private static final long STRIDE = 7_919;

    private record Run(double microsToAdd, double microsToReplace, double heapMib) {}

    private HeldKeys() {}

    static List<Figure> measure(Rig rig) throws Exception {
        int keys = count(rig);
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

    static int count(Rig rig) {
        return rig.effort.scaled(100) * rig.effort.scaled(10_000);
    }

    private static Run run(Rig rig, int keys) throws Exception {
        Instant tomorrow = Instant.now().plus(Duration.ofDays(1));
        Job job =
                start(
                        rig,
                        sink(rig, keys, tomorrow::plusMillis).leadTime(Duration.ofMinutes(1)),
                        rig.configWithoutPeriodicCheckpoints());
        double adding = microsForEach(job, keys);
        // Once for each key, so that a row bears the same share of the checkpoint at either size.
        double replacing = microsForEach(job, keys);
        double heap = ThisProcess.liveHeapMib();
        requireAllHeld(rig);
        job.cancel();
        return new Run(adding, replacing, heap);
    }

    static Job start(Rig rig, CloudTasksSinkBuilder<Long> sink, Configuration config)
            throws Exception {
        rig.service.reset(0, 0);
        config.set(StateBackendOptions.STATE_BACKEND, "rocksdb");
        Job job = rig.start(Rig.plan(sink.build(), config));
        job.awaitRunning();
        return job;
    }

    static void requireAllHeld(Rig rig) throws IOException {
        if (rig.service.counts().tasks() > 0) {
            throw new IllegalStateException("Tasks were created that should have been held.");
        }
    }

    static double microsForEach(Job job, int rows) throws Exception {
        ThisProcess.awaitIdle();
        long before = ThisProcess.cpuNanos();
        job.emit(job.emitted() + rows);
        // The barrier follows the last record into the state.
        job.checkpoint();
        return (ThisProcess.cpuNanos() - before) / 1e3 / rows;
    }

    static CloudTasksSinkBuilder<Long> sink(Rig rig, int keys, Extractor<Long, Instant> time) {
        return Contender.toOneQueue(rig.service.plaintext, Bodies.SMALL)
                .serializer(
                        CloudTasksSerializationSchema.httpTarget(Contender.URL)
                                .withBody(Bodies.SMALL)
                                .withScheduleTime(time))
                .keyExtractor(number -> "customer-" + number * STRIDE % keys)
                .maxLateness(Duration.ofDays(1));
    }
}
