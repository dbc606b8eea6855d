package dev.flinknative.cloudtasks.benchmark;

import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.table.api.Schema;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The scenarios that run SQL jobs. */
final class Sql {
    private static final String TO_TASKS = "SQL";
    private static final String TO_FILES = "Flink's file sink";
    private static final String DATASTREAM = "DataStream";
    private static final String BATCHES = "batches";
    private static final String WINDOWS = "window query";

    /** About 256 bytes of JSON. The service counts a task by its first member. */
    private static final String COLUMNS =
            "id BIGINT, customer STRING, items INT, paid BOOLEAN, note STRING";

    private static final String VALUES =
            "id, CONCAT('customer-', CAST(MOD(id, 1000) AS STRING)), CAST(MOD(id, 9) AS INT),"
                    + " MOD(id, 2) = 0, '"
                    + "Leave it at the door. ".repeat(8)
                    + "'";

    private Sql() {}

    static List<Figure> costOfARow(Rig rig) throws Exception {
        Speed.warmUp(rig, List.of(Contender.THIS_SINK));
        microsForEachRow(rig, TO_TASKS, 4000);
        microsForEachRow(rig, TO_FILES, 2000);
        Map<String, List<Double>> runs =
                rig.effort.alternate(
                        List.of(TO_TASKS, TO_FILES, DATASTREAM),
                        variant -> microsForEachRow(rig, variant, 2000));
        Figure whole =
                Figure.of("Process CPU for each row of a SQL job", "µs", runs, Double::doubleValue);
        List<Double> medians = whole.series().stream().map(Figure.Series::median).toList();
        return List.of(
                whole,
                Figure.of(
                                "The same, beyond the job into files",
                                "µs",
                                medians.get(0) - medians.get(1))
                        .against(DATASTREAM, medians.get(2))
                        .atMostTimes(1.3));
    }

    private static double microsForEachRow(Rig rig, String variant, int millis) throws Exception {
        rig.service.reset(0, 0);
        Job job = rig.start(plan(rig, variant));
        job.awaitRunning();
        job.allow(Long.MAX_VALUE);
        rig.effort.sleep(Flood.SETTLING_MILLIS);
        long rows = job.emitted();
        long nanos = ThisProcess.cpuNanos();
        rig.effort.sleep(millis);
        job.await("a row", () -> job.emitted() > rows);
        double micros = (ThisProcess.cpuNanos() - nanos) / 1e3 / (job.emitted() - rows);
        if (variant.equals(TO_FILES)) {
            job.finishWithoutTasks();
        } else {
            job.finish();
        }
        return micros;
    }

    private static JobGraph plan(Rig rig, String variant) throws Exception {
        return switch (variant) {
            case TO_TASKS ->
                    Rig.plan(
                            table(
                                    rig,
                                    COLUMNS
                                            + ", headers MAP<STRING, STRING> METADATA, event STRING"
                                            + " METADATA FROM 'task-id'",
                                    "'http.url' = '"
                                            + Contender.URL
                                            + "/{id}?customer={customer}'"),
                            "SELECT "
                                    + VALUES
                                    + ", MAP['X-Shard', CAST(MOD(id, 16) AS STRING)], CAST(id AS"
                                    + " STRING) FROM numbers",
                            rig.config());
            case TO_FILES ->
                    Rig.plan(
                            "CREATE TABLE sink (%s) WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = '%s')"
                                    .formatted(COLUMNS, rig.emptyOutputFolder().toUri()),
                            "SELECT " + VALUES + " FROM numbers",
                            rig.config());
            default ->
                    Rig.plan(
                            Contender.THIS_SINK.sink(rig.service.plaintext, Bodies.SMALL),
                            rig.config());
        };
    }

    static List<Figure> batchesAgainstWindows(Rig rig) throws Exception {
        List<String> variants = List.of(BATCHES, WINDOWS);
        for (String variant : variants) {
            microsForEachBatchedRow(rig, variant);
        }
        Map<String, List<Double>> runs =
                rig.effort.alternate(variants, variant -> microsForEachBatchedRow(rig, variant));
        return List.of(
                Figure.of(
                                "Process CPU for each row of a SQL job with batches",
                                "µs",
                                runs,
                                Double::doubleValue)
                        .atMostTimes(0.5));
    }

    /** Counts to the job's end, since a window does its work late. */
    private static double microsForEachBatchedRow(Rig rig, String variant) throws Exception {
        int rows = rig.effort.scaled(1_000_000);
        rig.service.reset(0, 0);
        Job job = rig.start(batchedPlan(rig, variant));
        job.awaitRunning();
        ThisProcess.awaitIdle();
        long nanos = ThisProcess.cpuNanos();
        job.emit(rows);
        Service.Counts counts = job.finish();
        // A barrier closes each tenant's batch.
        if (counts.tasks() * Batches.ROWS > rows * 1.05) {
            throw new IllegalStateException("The batches of " + variant + " are not full.");
        }
        return (ThisProcess.cpuNanos() - nanos) / 1e3 / rows;
    }

    /** Ten tenants, and windows of 10,000 rows. */
    private static JobGraph batchedPlan(Rig rig, String variant) {
        Schema timed =
                Schema.newBuilder()
                        .columnByExpression("ts", "TO_TIMESTAMP_LTZ(f0 / 10, 3)")
                        .watermark("ts", "ts - INTERVAL '0.001' SECOND")
                        .build();
        String options =
                "'http.url' = '" + Contender.URL + "/{tenant}', 'body.exclude-columns' = 'tenant'";
        if (variant.equals(BATCHES)) {
            return Rig.plan(
                    timed,
                    table(
                            rig,
                            COLUMNS + ", tenant BIGINT",
                            options + ", 'sink.batch.max-rows' = '100'"),
                    "SELECT " + VALUES + ", MOD(id, 10) FROM numbers",
                    rig.config());
        }
        String query =
                """
                WITH orders (id, customer, items, paid, note, tenant, ts) AS (SELECT %s, MOD(id, 10), ts FROM numbers)
                SELECT
                  '[' || LISTAGG(JSON_OBJECT(
                    'id' VALUE id, 'customer' VALUE customer, 'items' VALUE items, 'paid' VALUE paid, 'note' VALUE note
                  ), ',') || ']',
                  tenant
                FROM (
                  SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end, tenant ORDER BY id) AS n
                  FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' SECOND)))
                WHERE n <= 1000000000
                GROUP BY window_start, window_end, tenant, (n - 1) / 100
                """
                        .formatted(VALUES);
        return Rig.plan(
                timed,
                table(rig, "body STRING, tenant BIGINT", options).replace("'json'", "'raw'"),
                query,
                rig.config());
    }

    static List<Figure> badRows(Rig rig) throws Exception {
        int rows = rig.effort.scaled(500_000);
        Map<String, String> floods = new LinkedHashMap<>();
        // Flink's JSON format throws at a map's NULL key.
        floods.put("format throws", "MAP[CAST(NULL AS STRING), id], '" + Contender.URL + "'");
        floods.put("bad URLs", "MAP['key', id], CONCAT('no URL ', CAST(id AS STRING))");
        List<Figure> figures = new ArrayList<>();
        for (String policy : List.of("drop", "dead-letter")) {
            Map<String, Double> seconds = new LinkedHashMap<>();
            for (Map.Entry<String, String> flood : floods.entrySet()) {
                secondsToRefuse(rig, policy, flood.getValue(), rows / 10);
                seconds.put(flood.getKey(), secondsToRefuse(rig, policy, flood.getValue(), rows));
            }
            String measure =
                    Table.number(rows) + " rows whose format throws, under `" + policy + "`";
            figures.add(Figure.of(measure, "s", seconds).atMostTimes(5));
        }
        return figures;
    }

    private static double secondsToRefuse(Rig rig, String policy, String values, int rows)
            throws Exception {
        String options =
                "'sink.recovery.max-consecutive-refusals' = '0', 'sink.failure-policy' = '"
                        + policy
                        + "'";
        if (policy.equals("dead-letter")) {
            options += ", 'sink.dead-letter.path' = '" + rig.emptyOutputFolder().toUri() + "'";
        }
        String table =
                table(rig, "id BIGINT, counts MAP<STRING, BIGINT>, url STRING METADATA", options);
        rig.service.reset(0, 0);
        Job job =
                rig.start(Rig.plan(table, "SELECT id, " + values + " FROM numbers", rig.config()));
        job.awaitRunning();
        long start = System.nanoTime();
        job.emit(rows);
        job.finishWithoutTasks();
        return (System.nanoTime() - start) / 1e9;
    }

    private static String table(Rig rig, String columns, String options) {
        return """
        CREATE TABLE sink (%s) WITH (
          'connector' = 'cloud-tasks',
          'project' = '%s',
          'location' = '%s',
          'queue' = '%s',
          'emulator-endpoint' = '%s',
          'http.headers.Content-Type' = 'application/json',
          'format' = 'json',
          %s
        )
        """
                .formatted(
                        columns,
                        Contender.PROJECT,
                        Contender.LOCATION,
                        Contender.QUEUE,
                        rig.service.plaintext.address(),
                        options);
    }
}
