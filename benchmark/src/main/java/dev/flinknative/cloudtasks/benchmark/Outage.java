package dev.flinknative.cloudtasks.benchmark;

import dev.flinknative.cloudtasks.CloudTasksDeliveryGuarantee;
import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.CloudTasksWriterOptions;

import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;

import java.io.Serializable;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Each mode's memory through an outage, on the heap of a stock TaskManager with eight slots. */
final class Outage {
    private static final int HEAP_MIB = 512;
    private static final int SUBTASKS = 8;

    /** What a stock TaskManager has beside its heap, less the managed memory. */
    private static final int NATIVE_MIB = 1728 - HEAP_MIB - 512;

    private enum Mode {
        AT_LEAST_ONCE,
        MAX_WAIT,
        EXACTLY_ONCE,
        HELD;

        CloudTasksSinkBuilder<Long> sink(Rig rig, Bodies bodies) {
            CloudTasksSinkBuilder<Long> sink = Contender.toOneQueue(rig.service.plaintext, bodies);
            return switch (this) {
                case AT_LEAST_ONCE -> sink;
                case MAX_WAIT ->
                        sink.writerOptions(
                                CloudTasksWriterOptions.builder()
                                        .flushMaxWait(Duration.ofMillis(100))
                                        .build());
                case EXACTLY_ONCE ->
                        sink.deliveryGuarantee(CloudTasksDeliveryGuarantee.EXACTLY_ONCE);
                case HELD ->
                        sink.leadTime(Duration.ofHours(1))
                                .serializer(
                                        CloudTasksSerializationSchema.httpTarget(Contender.URL)
                                                .withBody(bodies)
                                                .withScheduleTime(number -> Instant.now()));
            };
        }

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-');
        }
    }

    private record Peaks(double heapMib, double nativeMib) implements Serializable {}

    private Outage() {}

    static List<Figure> measure(Rig rig) throws Exception {
        List<Figure> figures = new ArrayList<>();
        for (int bodyBytes : new int[] {10_000, 900_000}) {
            for (Mode mode : Mode.values()) {
                Peaks peak = Fork.call(rig.effort, HEAP_MIB, own -> run(own, mode, bodyBytes));
                String of = ", " + mode + ", " + bodyBytes / 1000 + " KB rows, an outage";
                figures.add(
                        Figure.of("Peak heap" + of, "MiB", peak.heapMib()).atMost(HEAP_MIB * 0.8));
                figures.add(
                        Figure.of("Peak resident size" + of, "MiB", HEAP_MIB + peak.nativeMib())
                                .atMost(HEAP_MIB + NATIVE_MIB));
            }
        }
        return figures;
    }

    private static Peaks run(Rig rig, Mode mode, int bodyBytes) throws Exception {
        Configuration config = rig.config().set(CheckpointingOptions.ENABLE_UNALIGNED, true);
        rig.service.reset(0, 0);
        rig.service.stall();
        Job job =
                rig.start(
                        Rig.plan(mode.sink(rig, new Bodies(bodyBytes)).build(), SUBTASKS, config));
        job.awaitRunning();
        HeapWatch heap = new HeapWatch();
        job.allow(Long.MAX_VALUE);
        double outage = peakNativeMib(rig);
        rig.service.resume();
        double recovery = peakNativeMib(rig);
        job.checkpoint();
        job.awaitTasks(rig.service.counts().tasks() + 1);
        job.cancel();
        return new Peaks(heap.peakMib(), Math.max(outage, recovery));
    }

    private static double peakNativeMib(Rig rig) throws Exception {
        double peak = 0;
        for (int i = 0; i < rig.effort.scaled(160); i++) {
            Thread.sleep(50);
            peak = Math.max(peak, ThisProcess.nativeMib());
        }
        return peak;
    }
}
