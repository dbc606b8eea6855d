package dev.flinknative.cloudtasks.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.cluster.Distribution;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.table.api.TableResult;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.stream.Stream;

class ExamplesTest extends SqlTestBase {
    @Test
    void enrichmentCreatesOneTaskForEachEventThatHasARoute() throws Exception {
        Instant start = Instant.now().truncatedTo(ChronoUnit.MILLIS);

        runScript("enrichment/inputs-local.sql");
        runScript("enrichment/job.sql");

        assertThat(EMULATOR.tasks())
                .extracting(
                        RecordedTask::id,
                        RecordedTask::url,
                        task -> task.header("X-Tenant").orElseThrow(),
                        RecordedTask::bodyAsString)
                .containsExactlyInAnyOrder(
                        tuple(
                                sha256("e-1"),
                                "https://acme.partners.example.com/hooks/orders/o-1",
                                "acme",
                                "{\"order_id\":\"o-1\",\"amount\":19.9}"),
                        tuple(
                                sha256("e-2"),
                                "https://globex.partners.example.com/orders/2026%2Fo-2",
                                "globex",
                                "{\"order_id\":\"2026/o-2\",\"amount\":5}"));
        assertThat(EMULATOR.tasks())
                .allMatch(task -> !task.scheduleTime().isBefore(start.plusSeconds(600)));
    }

    @Test
    void googleCloudInputsHaveTheColumnsOfTheLocalOnes() throws Exception {
        runScript("enrichment/inputs-local.sql");
        List<String> local = inputColumns();
        startSession();
        runScript("enrichment/inputs-google-cloud.sql");

        assertThat(inputColumns()).hasSize(8).isEqualTo(local);
    }

    @Test
    void eachTargetGetsItsRequest() throws Exception {
        runScript("targets.sql");

        List<RecordedTask> tasks = EMULATOR.tasks();
        assertThat(tasks).hasSize(3);
        assertThat(tasks.get(0).oidcAudience()).isEqualTo("https://billing-abc123-uc.a.run.app");
        assertThat(tasks.get(0).bodyAsString()).isEqualTo("{\"order_id\":\"o-7\",\"amount\":19.9}");
        assertThat(tasks.get(1).relativeUri()).isEqualTo("/thumbnails?size=64");
        assertThat(tasks.get(1).bodyAsString()).isEqualTo("image=cat+1.png");
        assertThat(tasks.get(2).url())
                .isEqualTo("https://api.example.com/orders/2026%2F7?tenant=R%26D");
    }

    @Test
    void eachKindOfSeriesMakesItsTasks() throws Exception {
        Instant start = Instant.now().truncatedTo(ChronoUnit.SECONDS);
        sql.getConfig().set("parallelism.default", "1");

        runScript("series.sql");

        assertThat(tasksFor("/remind"))
                .extracting(task -> task.header("X-Schedule-Before").orElseThrow())
                .containsExactlyInAnyOrder("86400", "3600");
        assertThat(tasksFor("/digest"))
                .extracting(task -> task.scheduleTime().atZone(ZoneId.of("Asia/Tokyo")))
                .extracting(time -> time.getDayOfWeek() + " " + time.toLocalTime())
                .containsOnly("MONDAY 09:00");
        assertThat(Strings.bodies(tasksFor("/reindex")))
                .containsExactly("{\"document\":\"d-1\",\"revision\":5}");
        Duration capped = Duration.ofMinutes(10 + 5 + 25);
        assertThat(tasksFor("/reindex").get(0).scheduleTime())
                .isBetween(start.plus(capped), Instant.now().plus(capped));
    }

    @Test
    @Tag(FlinkCluster.TAG)
    void oldestFlinkRunsTheEnrichmentAndHoldsInTwoTables() throws Exception {
        String held =
                ddl(
                        "held",
                        "id STRING PRIMARY KEY NOT ENFORCED, n BIGINT, due TIMESTAMP_LTZ(6)"
                                + " METADATA FROM 'schedule-time'",
                        "format=form-urlencoded",
                        "sink.schedule.lead-time=1 min",
                        "sink.schedule.max-lateness=1 d");
        String count =
                """
                INSERT INTO %3$s SELECT id, COUNT(*), TO_TIMESTAMP_LTZ(%d, 3)
                FROM (VALUES '%2$s', '%2$s') AS v (id) GROUP BY id;
                """;
        long due = Instant.now().plusSeconds(3600).toEpochMilli();

        try (FlinkCluster cluster =
                FlinkCluster.of(Distribution.OLDEST).withoutConnectorInLib().start()) {
            cluster.sql(
                    String.join(
                            "\n",
                            "ADD JAR '" + Built.CONNECTOR_JAR + "';",
                            "ADD JAR '" + Built.EXAMPLES_JAR + "';",
                            "SET 'table.dml-sync' = 'true';",
                            script("enrichment/inputs-local.sql"),
                            script("enrichment/job.sql"),
                            held + ";",
                            "CREATE TABLE also_held LIKE held;",
                            "BEGIN STATEMENT SET;",
                            count.formatted(due, "a", "held"),
                            count.formatted(due, "b", "also_held"),
                            "END;"));
        }

        assertThat(EMULATOR.tasks(EXAMPLES_QUEUE))
                .extracting(RecordedTask::id)
                .containsExactlyInAnyOrder(sha256("e-1"), sha256("e-2"));
        assertThat(Strings.bodies(EMULATOR.tasks(Strings.QUEUE)))
                .containsExactlyInAnyOrder("id=a&n=2", "id=b&n=2");
    }

    private static List<RecordedTask> tasksFor(String path) {
        return EMULATOR.tasks().stream().filter(task -> task.url().endsWith(path)).toList();
    }

    private List<String> inputColumns() {
        return Stream.of("order_events", "customer_routes")
                .flatMap(name -> sql.from(name).getResolvedSchema().getColumns().stream())
                .map(
                        column ->
                                column.getName()
                                        + " "
                                        + column.getDataType().getLogicalType().getTypeRoot())
                .toList();
    }

    private static String script(String name) throws IOException {
        return Files.readString(Built.REPOSITORY.resolve("examples/sql").resolve(name))
                .replace("localhost:8123", EMULATOR.endpoint());
    }

    private void runScript(String name) throws Exception {
        for (String statement : script(name).split(";\n")) {
            TableResult result = sql.executeSql(statement);
            if (result.getJobClient().isPresent()) {
                job(result).awaitFinished();
            }
        }
    }
}
