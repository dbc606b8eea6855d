package dev.flinknative.cloudtasks.tests.held;

import static dev.flinknative.cloudtasks.tests.staged.Rows.inDays;
import static dev.flinknative.cloudtasks.tests.staged.Rows.row;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinknative.cloudtasks.tests.staged.Api;
import dev.flinknative.cloudtasks.tests.staged.Rows;
import dev.flinknative.cloudtasks.tests.staged.ScenarioTest;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

class UpdatingQueryTest extends ScenarioTest {
    private static final String COUNTS =
            "INSERT INTO tasks SELECT k, CAST(COUNT(*) AS STRING), MAX(due), 'rows'"
                    + " FROM events GROUP BY k";

    private final Instant due = inDays(2);
    private StreamTableEnvironment tables;

    @BeforeEach
    void createEvents() {
        StreamExecutionEnvironment env = FLINK.env().setParallelism(2);
        tables = StreamTableEnvironment.create(env);
        tables.createTemporaryView(
                "events",
                env.fromData(
                        Rows.TYPE,
                        row("a", "a1", due),
                        row("b", "b1", due),
                        row("a", "a2", due.plusSeconds(1)),
                        row("c", "c1", due),
                        row("a", "a3", due.plusSeconds(2)),
                        row("b", "b2", due.plusSeconds(1))));
    }

    @Test
    void keyThatLeavesAHavingClauseGivesNoTask() throws Exception {
        createHoldingTable(Api.PRIMARY_KEY);

        tables.executeSql(COUNTS + " HAVING COUNT(*) < 3").await();

        assertThat(Rows.notes(EMULATOR.tasks())).containsExactlyInAnyOrder("2", "1");
    }

    @Test
    void keepLastDeduplicationGivesEachKeysLastRow() throws Exception {
        createHoldingTable(Api.PRIMARY_KEY);

        tables.executeSql(
                        """
                        INSERT INTO tasks SELECT k, note, due, queue FROM (
                          SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY PROCTIME() DESC) AS n
                          FROM events
                        ) WHERE n = 1\
                        """)
                .await();

        assertOneTaskEach(List.of("a3", "b2", "c1"));
    }

    @Test
    void changeCaptureUpdatesAndDeletesAndItsRetractionsCreateNothing() throws Exception {
        createHoldingTable(Api.PRIMARY_KEY);
        Path changes =
                Files.writeString(
                        folder.resolve("changes.json"),
                        """
                        {"op":"c","after":{"k":"a","note":"old","days":2}}
                        {"op":"c","after":{"k":"b","note":"gone","days":2}}
                        {"op":"u","before":{"k":"a","note":"old","days":-1},"after":{"k":"a","note":"new","days":3}}
                        {"op":"d","before":{"k":"b","note":"gone","days":-1}}
                        """);
        tables.executeSql(
                """
                CREATE TABLE changes (k STRING PRIMARY KEY NOT ENFORCED, note STRING, `days` INT)
                WITH ('connector' = 'filesystem', 'path' = '%s', 'format' = 'debezium-json')\
                """
                        .formatted(changes));

        tables.executeSql(
                        "INSERT INTO tasks SELECT k, note, TIMESTAMPADD(DAY, `days`,"
                                + " CURRENT_TIMESTAMP), 'rows' FROM changes")
                .await();

        assertOneTaskEach(List.of("new"));
    }

    @Test
    void plainAppendsReplaceByKey() throws Exception {
        createHoldingTable(Api.PRIMARY_KEY);

        tables.executeSql("INSERT INTO tasks SELECT * FROM events").await();

        assertOneTaskEach(List.of("a3", "b2", "c1"));
    }

    @Test
    void tableMayBeWrittenByJobAfterJobAlsoAfterOneThatWasRefused() throws Exception {
        createHoldingTable(Api.PRIMARY_KEY);
        var twice =
                tables.createStatementSet()
                        .addInsertSql(COUNTS)
                        .addInsertSql(
                                "INSERT INTO tasks (k, due, queue) SELECT k, due, queue FROM"
                                        + " events");
        var first = tables.compilePlanSql(COUNTS);
        var second = tables.compilePlanSql(COUNTS);

        assertThatThrownBy(twice::execute).hasMessageContainingAll("more than once", "UNION ALL");
        first.execute().await();
        second.execute().await();

        assertOneTaskEach(List.of("3", "2", "1"));
    }

    @Test
    void keyThatThePlannerCannotDeriveNeedsOnConflict() throws Exception {
        createHoldingTable(Api.PRIMARY_KEY);
        String insert = COUNTS.replace("SELECT k,", "SELECT UPPER(k),");

        assertThatThrownBy(() -> tables.executeSql(insert)).hasStackTraceContaining("ON CONFLICT");
        tables.executeSql(insert + " ON CONFLICT DO DEDUPLICATE").await();

        assertOneTaskEach(List.of("3", "2", "1"));
    }

    @Test
    void compiledPlanRuns() throws Exception {
        createHoldingTable(Api.PRIMARY_KEY);

        tables.compilePlanSql(COUNTS).execute().await();

        assertOneTaskEach(List.of("3", "2", "1"));
    }

    @Test
    void updatingInputIsRefusedWithoutALeadTime() {
        tables.executeSql(Api.table("", Map.of("emulator-endpoint", EMULATOR.endpoint())));

        assertUpdatesAreRefused();
    }

    @Test
    void updatingInputIsRefusedWithoutAKey() {
        createHoldingTable("");

        assertUpdatesAreRefused();
    }

    @Test
    void taskIdIsRefusedWithAKey() {
        createHoldingTable(", id STRING METADATA FROM 'task-id'" + Api.PRIMARY_KEY);

        assertThatThrownBy(() -> tables.executeSql("INSERT INTO tasks SELECT *, k FROM events"))
                .hasMessageContainingAll("`id`", "PRIMARY KEY");
    }

    private void assertUpdatesAreRefused() {
        assertThatThrownBy(() -> tables.executeSql(COUNTS))
                .hasMessageContaining("doesn't support consuming update changes");
    }

    private void createHoldingTable(String moreColumns) {
        Map<String, String> options = new HashMap<>();
        options.put("emulator-endpoint", EMULATOR.endpoint());
        options.put("sink.schedule.lead-time", "1 h");
        if (moreColumns.contains(Api.PRIMARY_KEY)) {
            options.put("sink.schedule.max-lateness", "1 d");
        }
        tables.executeSql(Api.table(moreColumns, options));
    }
}
