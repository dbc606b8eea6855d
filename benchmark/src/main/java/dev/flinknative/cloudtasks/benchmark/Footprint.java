package dev.flinknative.cloudtasks.benchmark;

import dev.flinknative.cloudtasks.CloudTasksSink;

import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.runtime.jobgraph.JobGraph;

import java.net.URL;
import java.util.List;
import java.util.Map;

/** The scenarios that measure memory. Each needs a new JVM. */
final class Footprint {
    /** How much memory may grow and still be called flat. */
    static final double FLAT = 1.1;

    private Footprint() {}

    static List<Figure> tenTimesTheRecords(Rig rig) throws Exception {
        int records = rig.effort.scaled(150_000);
        Sink<Long> sink = Contender.THIS_SINK.sink(rig.service.plaintext, Bodies.SMALL);
        rig.send(records, Rig.plan(sink, rig.configWithoutPeriodicCheckpoints()));
        rig.service.reset(0, 0);
        Job job = rig.start(sink);
        double few = memoryAfter(job, records);
        double many = memoryAfter(job, 10 * records);
        job.finish();
        return List.of(
                Figure.of(
                                "Live heap and native memory after "
                                        + Table.number(10 * records)
                                        + " records",
                                "MiB",
                                many)
                        .against("a tenth of the records", few)
                        .atMostTimes(FLAT));
    }

    private static double memoryAfter(Job job, int records) throws Exception {
        job.emit(records);
        job.awaitTasks(records);
        return ThisProcess.liveHeapMib() + ThisProcess.nativeMib();
    }

    static List<Figure> stalledService(Rig rig) throws Exception {
        Job job = stalledJob(rig);
        double idle = ThisProcess.nativeMib();
        job.flood();
        double peak = idle;
        for (int i = 0; i < rig.effort.scaled(50); i++) {
            Thread.sleep(100);
            peak = Math.max(peak, ThisProcess.nativeMib());
        }
        job.cancel();
        Map<Contender, List<Double>> cancels =
                rig.effort.alternate(
                        List.of(Contender.THIS_SINK), contender -> millisToCancel(rig));
        return List.of(
                Figure.of(
                                "Growth of resident memory, 900 KB rows, stalled service",
                                "MiB",
                                peak - idle)
                        .against(
                                "`sink.in-flight.max-bytes`",
                                GoogleClientSink.IN_FLIGHT_BYTES / ThisProcess.MIB)
                        .atMostTimes(1.5),
                Figure.of("Cancelling that blocked job", "ms", cancels, Double::doubleValue)
                        .atMost(2000));
    }

    private static double millisToCancel(Rig rig) throws Exception {
        Job job = stalledJob(rig);
        job.flood();
        job.awaitTasks(GoogleClientSink.IN_FLIGHT_BYTES / 900_000);
        Thread.sleep(200);
        long start = System.nanoTime();
        job.cancel();
        return (System.nanoTime() - start) / 1e6;
    }

    /** Without barriers, which would stop the writer before its in-flight limit does. */
    private static Job stalledJob(Rig rig) throws Exception {
        rig.service.reset(0, 0);
        rig.service.stall();
        Sink<Long> sink = Contender.THIS_SINK.sink(rig.service.plaintext, new Bodies(900_000));
        Job job = rig.start(Rig.plan(sink, rig.configWithoutPeriodicCheckpoints()));
        job.awaitRunning();
        return job;
    }

    static List<Figure> idleQueues(Rig rig) throws Exception {
        int queues = rig.effort.scaled(100_000);
        sendToQueues(rig, queues, number -> Contender.QUEUE);
        double start = ThisProcess.nativeMib();
        double oneQueue = nativeMibAfterEightJobs(rig, queues, number -> Contender.QUEUE);
        double many = nativeMibAfterEightJobs(rig, queues, number -> "queue-" + number);
        return List.of(
                Figure.of(
                                "Native memory kept after 8 jobs over "
                                        + Table.number(queues)
                                        + " queues",
                                "MiB",
                                many - oneQueue)
                        .against("8 jobs over one queue", oneQueue - start));
    }

    private static double nativeMibAfterEightJobs(Rig rig, int records, QueueChoice queues)
            throws Exception {
        for (int i = 0; i < 8; i++) {
            sendToQueues(rig, records, queues);
        }
        return ThisProcess.nativeMib();
    }

    private static void sendToQueues(Rig rig, int records, QueueChoice queues) throws Exception {
        Sink<Long> sink = Contender.toQueues(rig.service.plaintext, queues).build();
        rig.send(records, Rig.plan(sink, rig.configWithoutPeriodicCheckpoints()));
    }

    static List<Figure> submissions(Rig rig) throws Exception {
        int count = rig.effort.scaled(50);
        double before = nativeMibAfter(rig, rig.effort.scaled(20));
        double each = (nativeMibAfter(rig, count) - before) / count;
        return List.of(
                Figure.of("Native memory left by each of " + count + " submissions", "MiB", each)
                        .atMost(1));
    }

    /** Flink loads a job's jar child-first, so each job has its own classes and native library. */
    private static double nativeMibAfter(Rig rig, int submissions) throws Exception {
        URL connector = CloudTasksSink.class.getProtectionDomain().getCodeSource().getLocation();
        for (int i = 0; i < submissions; i++) {
            JobGraph plan =
                    Rig.plan(
                            Contender.THIS_SINK.sink(rig.service.plaintext, Bodies.SMALL),
                            rig.configWithoutPeriodicCheckpoints());
            plan.setClasspaths(List.of(connector));
            rig.send(1000, plan);
        }
        System.gc();
        return ThisProcess.nativeMib();
    }
}
