package dev.flinknative.cloudtasks.benchmark;

import dev.flinknative.cloudtasks.QueueDestination;

import org.apache.flink.api.connector.sink2.Sink;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** The scenarios that measure the rate and cost of at-least-once sending. */
final class Speed {
    private static final int ROUND_TRIP_MILLIS = 100;
    private static final int QUOTA = 200;
    private static final Set<Contender> WARM = new HashSet<>();

    private Speed() {}

    static List<Figure> throughput(Rig rig) throws Exception {
        warmUp(rig, Contender.ALL);
        var runs = compare(rig, rig.service.plaintext, Bodies.SMALL, 0, 2000);
        return List.of(
                Figure.of("256-byte tasks, no latency", Figure.RATE, runs, Flood::tasksPerSecond)
                        .atLeastTimes(3),
                Figure.of("Process CPU for each", "µs", runs, Flood::cpuMicrosPerTask)
                        .atMostTimes(0.25),
                Figure.of(
                        "The service's CPU meanwhile",
                        "% of a core",
                        runs,
                        Flood::serviceBusyPercent));
    }

    static List<Figure> largeBodies(Rig rig) throws Exception {
        var runs = warmUpAndCompare(rig, rig.service.plaintext, new Bodies(64 << 10));
        return List.of(
                Figure.of("64 KB tasks, no latency", Figure.RATE, runs, Flood::tasksPerSecond)
                        .atLeastTimes(1.5));
    }

    static List<Figure> tls(Rig rig) throws Exception {
        var runs = warmUpAndCompare(rig, rig.service.tls, Bodies.SMALL);
        return List.of(
                Figure.of(
                        "256-byte tasks, TLS and a token",
                        Figure.RATE,
                        runs,
                        Flood::tasksPerSecond),
                Figure.of(
                                "Process CPU for each, TLS and a token",
                                "µs",
                                runs,
                                Flood::cpuMicrosPerTask)
                        .atMostTimes(0.25));
    }

    static List<Figure> latency(Rig rig) throws Exception {
        warmUp(rig, Contender.ALL);
        var runs = compare(rig, rig.service.plaintext, Bodies.SMALL, ROUND_TRIP_MILLIS, 4000);
        var flushes =
                rig.effort.alternate(
                        List.of(Contender.THIS_SINK, Contender.TUNED_CLIENT),
                        contender ->
                                FullFlush.millis(
                                        rig,
                                        contender.sink(rig.service.plaintext, Bodies.SMALL),
                                        ROUND_TRIP_MILLIS));
        double windowLimit = GoogleClientSink.IN_FLIGHT_TASKS * 1000.0 / ROUND_TRIP_MILLIS;
        return List.of(
                Figure.of(
                                "256-byte tasks, 100 ms latency",
                                Figure.RATE,
                                runs,
                                Flood::tasksPerSecond)
                        .atLeast(0.9 * windowLimit),
                Figure.of(
                                "Flush at the in-flight limit, 100 ms latency",
                                "ms",
                                flushes,
                                Double::doubleValue)
                        .atMost(ROUND_TRIP_MILLIS + 10));
    }

    static List<Figure> manyQueues(Rig rig) throws Exception {
        warmUp(rig, List.of(Contender.THIS_SINK));
        Flood.measure(rig, toQueues(rig, 1000), 0, 1500);
        Map<String, List<Flood>> runs =
                rig.effort.alternate(
                        List.of("1,000 queues", "one queue"),
                        queues ->
                                Flood.measure(
                                        rig,
                                        toQueues(rig, queues.equals("one queue") ? 1 : 1000),
                                        0,
                                        2000));
        return List.of(
                Figure.of(
                                "Process CPU for each task, 1,000 queues",
                                "µs",
                                runs,
                                Flood::cpuMicrosPerTask)
                        .atMostTimes(1.2));
    }

    private static Sink<Long> toQueues(Rig rig, int count) {
        QueueDestination[] queues =
                IntStream.range(0, count)
                        .mapToObj(
                                n ->
                                        QueueDestination.of(
                                                Contender.PROJECT,
                                                Contender.LOCATION,
                                                "queue-" + n))
                        .toArray(QueueDestination[]::new);
        return Contender.builder(rig.service.plaintext, Bodies.SMALL)
                .destinationResolver((number, context) -> queues[(int) (number % count)])
                .build();
    }

    /** Counts from the job's first call, so the cost of finding the quota is included. */
    static List<Figure> quota(Rig rig) throws Exception {
        Map<Contender, List<Service.Counts>> runs =
                rig.effort.alternate(
                        List.of(Contender.THIS_SINK),
                        contender -> {
                            rig.service.reset(50, QUOTA);
                            Job job =
                                    rig.start(contender.sink(rig.service.plaintext, Bodies.SMALL));
                            job.emit(QUOTA + rig.effort.scaled(12 * QUOTA));
                            return job.finish();
                        });
        return List.of(
                Figure.of(
                                "Against a quota of 200 tasks/s",
                                Figure.RATE,
                                runs,
                                Speed::rateAfterTheBurst)
                        .atLeast(140),
                Figure.of(
                                "Calls for each task under that quota",
                                "calls",
                                runs,
                                run -> (double) run.calls() / run.tasks())
                        .atMost(1.3));
    }

    /** The service admits its first second's tasks at once. */
    private static double rateAfterTheBurst(Service.Counts run) {
        return run.tasksPerSecond() * (run.tasks() - QUOTA) / run.tasks();
    }

    /** Gives the JIT compiler its time, once in a JVM. Google's client has far more to compile. */
    static void warmUp(Rig rig, List<Contender> contenders) throws Exception {
        for (Contender contender : contenders) {
            if (WARM.add(contender)) {
                Sink<Long> sink = contender.sink(rig.service.plaintext, Bodies.SMALL);
                Flood.measure(rig, sink, 0, contender == Contender.THIS_SINK ? 4000 : 12_000);
            }
        }
    }

    private static Map<Contender, List<Flood>> warmUpAndCompare(
            Rig rig, Service.Endpoint endpoint, Bodies bodies) throws Exception {
        warmUp(rig, Contender.ALL);
        for (Contender contender : Contender.ALL) {
            Flood.measure(
                    rig,
                    contender.sink(endpoint, bodies),
                    0,
                    contender == Contender.THIS_SINK ? 1000 : 3000);
        }
        return compare(rig, endpoint, bodies, 0, 2000);
    }

    private static Map<Contender, List<Flood>> compare(
            Rig rig, Service.Endpoint endpoint, Bodies bodies, int latencyMillis, int millis)
            throws Exception {
        return rig.effort.alternate(
                Contender.ALL,
                contender ->
                        Flood.measure(
                                rig, contender.sink(endpoint, bodies), latencyMillis, millis));
    }
}
