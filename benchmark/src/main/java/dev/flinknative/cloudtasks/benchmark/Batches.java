package dev.flinknative.cloudtasks.benchmark;

import dev.flinknative.cloudtasks.CloudTasksBatchOptions;
import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.HttpTarget;

import org.apache.flink.api.connector.sink2.Sink;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/** The scenarios that put 256-byte rows in batches of 100. */
final class Batches {
    static final int ROWS = 100;

    private static final int QUOTA = 500;
    private static final String BATCHED = "batches";
    private static final String UNBATCHED = "without batches";

    private Batches() {}

    static List<Figure> measure(Rig rig) throws Exception {
        List<Figure> figures = new ArrayList<>(costOfARow(rig));
        Map<String, List<Double>> runs =
                rig.effort.alternate(List.of(BATCHED), only -> rowsThroughQuota(rig));
        figures.add(
                Figure.of(
                                "Rows in batches of 100, through a queue that admits 500 tasks/s",
                                "rows/s",
                                runs,
                                Double::doubleValue)
                        .atLeast(49_000));
        return figures;
    }

    private static List<Figure> costOfARow(Rig rig) throws Exception {
        Speed.warmUp(rig, List.of(Contender.THIS_SINK, Contender.TUNED_CLIENT));
        Service.Endpoint tls = rig.service.tls;
        Map<String, Sink<Long>> sinks = new LinkedHashMap<>();
        sinks.put(BATCHED, batching(tls, oneUrl()).build());
        sinks.put(UNBATCHED, Contender.THIS_SINK.sink(tls, Bodies.SMALL));
        sinks.put("tuned client", Contender.TUNED_CLIENT.sink(tls, Bodies.SMALL));
        Figure all = Figure.of("", "µs", Flood.inTurn(rig, sinks), Flood::cpuMicrosPerRow);
        return List.of(
                all.only("Process CPU for each row in batches of 100, TLS and a token", 0, 1)
                        .atMostTimes(0.25),
                all.only("The same, against a task for each row from Google's client", 0, 2)
                        .atMostTimes(0.1));
    }

    /** Leaves out the first second's tasks, which the service admits at once. */
    private static double rowsThroughQuota(Rig rig) throws Exception {
        rig.service.reset(50, QUOTA);
        Job job = rig.start(batching(rig.service.plaintext, oneUrl()).build());
        job.emit((QUOTA + rig.effort.scaled(20 * QUOTA)) * (long) ROWS);
        Service.Counts run = job.finish();
        return run.tasksPerSecond() * (run.rows() - QUOTA * ROWS) / run.tasks();
    }

    static List<Figure> manyGroups(Rig rig) throws Exception {
        Speed.warmUp(rig, List.of(Contender.THIS_SINK));
        List<Figure> figures = new ArrayList<>(manyGroups(rig, 1, "each row's at random"));
        figures.addAll(manyGroups(rig, 20, "20 rows of one at a time"));
        return figures;
    }

    private static List<Figure> manyGroups(Rig rig, int together, String how) throws Exception {
        Service.Endpoint plain = rig.service.plaintext;
        Map<String, Sink<Long>> sinks = new LinkedHashMap<>();
        sinks.put("100,000 groups", batching(plain, groups(100_000, together)).build());
        sinks.put("10,000 groups", batching(plain, groups(10_000, together)).build());
        sinks.put(UNBATCHED, Contender.toOneQueue(plain, groups(100_000, together)).build());
        Map<String, List<Flood>> runs = Flood.inTurn(rig, sinks);
        return List.of(
                Figure.of(
                                "Process CPU for each row of 100,000 groups, " + how,
                                "µs",
                                runs,
                                Flood::cpuMicrosPerRow)
                        .atMostTimes(1.2),
                Figure.of("", "rows", runs, Flood::rowsPerTask)
                        .only("Rows in each of those batches", 0, 1));
    }

    private static HttpTarget<Long> oneUrl() {
        return Contender.oneUrl(new JsonRows());
    }

    private static HttpTarget<Long> groups(int count, int together) {
        return CloudTasksSerializationSchema.httpTarget(Contender.URL + "/{tenant}")
                .withBody(new JsonRows())
                .withUrlVariable(
                        "tenant",
                        number ->
                                Integer.toString(
                                        new SplittableRandom(number / together).nextInt(count)));
    }

    private static CloudTasksSinkBuilder<Long> batching(
            Service.Endpoint endpoint, HttpTarget<Long> target) {
        return Contender.toOneQueue(endpoint, target)
                .batch(
                        CloudTasksBatchOptions.builder()
                                .maxRows(ROWS)
                                .framing(CloudTasksBatchOptions.Framing.JSON_ARRAY)
                                .build());
    }
}
