package dev.flinknative.cloudtasks.tests.held;

import static dev.flinknative.cloudtasks.tests.held.Debezium.change;
import static dev.flinknative.cloudtasks.tests.held.Debezium.json;
import static dev.flinknative.cloudtasks.tests.staged.Rows.inDays;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.cluster.SqlCluster;
import dev.flinknative.cloudtasks.tests.cluster.Stories;
import dev.flinknative.cloudtasks.tests.cluster.Story;
import dev.flinknative.cloudtasks.tests.staged.Rows;

import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Reminders in SQL on the oldest and the newest real Flink. The stories run side by side. */
@Tag(FlinkCluster.TAG)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class RemindersTest {
    @RegisterExtension static final Stories STORIES = new Stories();

    private static final String ROWS = "id STRING, note STRING, millis BIGINT";
    private static final String NOTES = "id STRING, note STRING";
    private static final String SELECT = " SELECT id, note, TO_TIMESTAMP_LTZ(millis, 3) FROM input";
    private static final String INSERT = "INSERT INTO reminders" + SELECT + ";\n";

    @TestFactory
    @Order(1)
    List<DynamicTest> stories() {
        return STORIES.sideBySide(
                Map.of(
                        "a new e-mail address repeats no past reminder",
                        RemindersTest::editAfterFiring,
                        "another key is refused, and another name is not",
                        RemindersTest::otherKeyAndName,
                        "two INSERTs are refused, also from a plan, and their UNION ALL makes one"
                                + " task",
                        RemindersTest::twoInserts,
                        "batch mode creates each key's last row",
                        RemindersTest::batch,
                        "an exactly-once drain waits for no barrier",
                        RemindersTest::exactlyOnceDrain,
                        "the materializer keeps the schedule time, also as its upsert key",
                        RemindersTest::materializer));
    }

    /** These come when the clusters are warm and idle. */
    @TestFactory
    @Order(2)
    List<DynamicTest> storiesAgainstTheClock() {
        return STORIES.sideBySide(
                Map.of(
                        "keys deleted during a stop get no task, and the others are on time",
                        story -> deletesDuringAStop(story, 5000),
                        "a drain that cannot fit names the timeout that will do",
                        RemindersTest::slowDrain));
    }

    private static void editAfterFiring(Story story) throws Exception {
        String script =
                story.source(
                                "visits",
                                "id STRING PRIMARY KEY NOT ENFORCED, note STRING, millis BIGINT",
                                "debezium-json")
                        + story.source(
                                "users",
                                "id STRING PRIMARY KEY NOT ENFORCED, note STRING",
                                "debezium-json")
                        + story.sink("reminders", NOTES, "id", "1 h", "")
                        + "INSERT INTO reminders SELECT v.id, u.note, TO_TIMESTAMP_LTZ(millis, 3)"
                        + " FROM visits v JOIN users u ON v.note = u.id"
                        + story.onConflict();
        story.add("users", change(null, json("ann", "old@test", 0)));
        story.add(
                "visits",
                change(null, json("ancient", "ann", inDays(-400).toEpochMilli())),
                change(null, json("fired", "ann", inDays(0).minusSeconds(7200).toEpochMilli())),
                change(null, json("coming", "ann", inDays(2).toEpochMilli())));
        String job = story.cluster.start(script);
        story.cluster.awaitMetric(job, "heldRows", 1);
        story.emulator.awaitTasks(1);

        story.add("users", change(json("ann", "old@test", 0), json("ann", "new@test", 0)));
        story.cluster.awaitMetric(job, "skippedRepeatedRows", 1);
        story.cluster.awaitMetric(job, "skippedLateRows", 2);
        story.cluster.drain(job);

        assertThat(story.bodies()).containsExactly("fired,old@test", "coming,new@test");
        assertThat(story.emulator.stats().createTaskCalls())
                .as("calls, so that nothing rests on the queue's memory")
                .isEqualTo(2);
    }

    private static void deletesDuringAStop(Story story, long millisToStop) throws Exception {
        String script =
                story.source("input", ROWS + ", PRIMARY KEY (id) NOT ENFORCED", "debezium-json")
                        + story.sink("reminders", NOTES, "id", "30 s", "")
                        + INSERT;
        String job = story.cluster.start(script);
        story.cluster.awaitSubtasks(job);
        long release = System.currentTimeMillis() + millisToStop;
        List<String> rows =
                Stream.of("kept", "deleted")
                        .flatMap(note -> Rows.numbered(note, 5).stream())
                        .map(id -> json(id, "", release + 30_000))
                        .toList();
        story.add("input", rows.stream().map(row -> change(null, row)).toList());
        story.cluster.awaitMetric(job, "Hold.numRecordsIn", rows.size());
        String savepoint = story.cluster.stop(job);
        if (System.currentTimeMillis() >= release) {
            // On a busy machine the stop came too late to show anything.
            assertThat(millisToStop).as("the time that a stop may take").isLessThan(40_000);
            try (Story again = new Story(story.cluster)) {
                deletesDuringAStop(again, 2 * millisToStop);
            }
            return;
        }

        story.add("input", rows.stream().skip(5).map(row -> change(row, null)).toList());
        SqlCluster.await("all are overdue", () -> System.currentTimeMillis() > release + 1000);
        job = story.cluster.restore(savepoint, script);
        story.emulator.awaitTasks(5);
        story.cluster.drain(job);

        assertThat(story.emulator.tasks())
                .hasSize(5)
                .allSatisfy(task -> assertThat(task.bodyAsString()).startsWith("kept"))
                .allSatisfy(
                        task ->
                                assertThat(task.createTime())
                                        .isBefore(Instant.ofEpochMilli(release + 30_000)));
    }

    private static void otherKeyAndName(Story story) throws Exception {
        String source = story.source("input", ROWS, "csv");
        story.add("input", "a,en," + inDays(2).toEpochMilli());
        String job =
                story.cluster.start(
                        source + story.sink("reminders", NOTES, "id", "1 h", "") + INSERT);
        story.cluster.awaitMetric(job, "heldRows", 1);
        String savepoint = story.cluster.stop(job);

        job =
                story.cluster.restore(
                        savepoint,
                        source + story.sink("reminders", NOTES, "id, note", "1 h", "") + INSERT);
        assertThat(story.cluster.awaitFailure(job))
                .contains(
                        "stored with PRIMARY KEY (`id` text) into a sink with PRIMARY KEY (`id`"
                                + " text, `note` text)",
                        "--drain");

        String oldName =
                ", 'sink.schedule.state-name' = 'default_catalog.default_database.reminders'";
        job =
                story.cluster.restore(
                        savepoint,
                        source
                                + story.sink("renamed", NOTES, "id", "1 h", oldName)
                                + "INSERT INTO renamed"
                                + SELECT);
        story.cluster.drain(job);
        assertThat(story.bodies()).containsExactly("a,en");
    }

    private static void twoInserts(Story story) throws Exception {
        String tables =
                story.boundedSource("input", ROWS, "csv")
                        + story.sink("twice", NOTES, "id", "1 h", "")
                        + story.sink("united", NOTES, "id", "1 h", "");
        story.add("input", "a,x," + inDays(2).toEpochMilli(), "a,y," + inDays(3).toEpochMilli());
        String first = SELECT + " WHERE note = 'x'";
        String second = SELECT + " WHERE note = 'y'";

        story.cluster.run(tables + "INSERT INTO united" + first + " UNION ALL" + second);
        assertThat(story.bodies()).hasSize(1);

        String both =
                "STATEMENT SET BEGIN INSERT INTO twice%s; INSERT INTO twice (id, due)%s; END;\n"
                        .formatted(first, second.replace("note, ", ""));
        String plan = "PLAN '" + story.cluster.newFolder().resolve("plan.json") + "'";
        for (String job :
                List.of(
                        "EXECUTE " + both,
                        "COMPILE " + plan + " FOR " + both + "EXECUTE " + plan)) {
            assertThatThrownBy(() -> story.cluster.start(tables + job))
                    .hasMessageContainingAll("twice more than once", "UNION ALL");
        }
    }

    private static void batch(Story story) throws Exception {
        List<String> lines = new ArrayList<>();
        for (int i = 0; i < 1000; i++) {
            lines.add(i % 3 + ",row-" + i + "," + (inDays(2).toEpochMilli() - i));
        }
        lines.add("2,too late," + inDays(-2).toEpochMilli());
        story.add("input", lines);

        story.cluster.run(
                "SET 'execution.runtime-mode' = 'batch';\n"
                        + story.boundedSource("input", ROWS, "csv")
                        + story.sink("reminders", NOTES, "id", "1 h", "")
                        + INSERT);

        assertThat(story.bodies()).containsExactlyInAnyOrder("0,row-999", "1,row-997");
    }

    /** If it were paced, it would take longer than the interval. */
    private static void exactlyOnceDrain(Story story) throws Exception {
        String job =
                hold(
                        story,
                        500,
                        """
                        SET 'execution.checkpointing.interval' = '1 h';
                        SET 'execution.checkpointing.timeout' = '1 h';
                        """,
                        ", 'sink.delivery-guarantee' = 'exactly-once', 'sink.staged.max-tasks' ="
                                + " '20', 'sink.staged.name-retention' = '1 d',"
                                + " 'sink.staged.verify-queue-retention' = 'false'");

        story.cluster.drain(job);

        assertThat(story.emulator.taskCount()).isEqualTo(500);
    }

    private static void slowDrain(Story story) throws Exception {
        String limit = ", 'sink.rate-limit.tasks-per-second' = '50'";
        String job = hold(story, 400, "SET 'execution.checkpointing.timeout' = '3 s';\n", limit);

        assertThat(story.cluster.tryToStop(job, true).toString()).contains("failure-cause");
        assertThat(story.cluster.warnings())
                .containsPattern(
                        " 400 held tasks takes 8 s .*set 'execution.checkpointing.timeout' to"
                                + " 15 s or more");

        try (Story again = new Story(story.cluster)) {
            again.cluster.drain(
                    hold(again, 400, "SET 'execution.checkpointing.timeout' = '15 s';\n", limit));
            assertThat(again.emulator.taskCount()).isEqualTo(400);
        }
    }

    /** Ann has two carts and buys the second, so Flink reads the first back from RocksDB. */
    private static void materializer(Story story) throws Exception {
        Instant due = inDays(2);
        String insert =
                """
                INSERT INTO %1$s
                SELECT MAX(customer), %2$s, %3$s
                FROM (
                  SELECT *, CAST(TO_TIMESTAMP_LTZ(%4$s + cart, 0) AS TIMESTAMP_LTZ(6)) AS due
                  FROM (VALUES ('ann', 1, 'add'), ('ann', 2, 'add'), ('ann', 2, 'buy'))
                    AS events (customer, cart, `action`))
                GROUP BY %5$s HAVING COUNT(*) FILTER (WHERE `action` = 'buy') = 0 %6$s;\
                """;
        String columns = "customer STRING, cart INT";
        story.cluster.run(
                "SET 'state.backend.type' = 'rocksdb';\n"
                        + story.sink("by_cart", columns, "customer", "1 h", "")
                        + story.sink("by_time", columns, "customer", "1 h", "")
                        + "EXECUTE STATEMENT SET BEGIN "
                        + insert.formatted(
                                "by_cart",
                                "cart",
                                "MAX(due)",
                                due.getEpochSecond(),
                                "cart",
                                story.onConflict())
                        + insert.formatted(
                                "by_time",
                                "MAX(cart)",
                                "due",
                                due.getEpochSecond() + 10,
                                "due",
                                story.onConflict())
                        + " END");

        assertThat(story.emulator.tasks())
                .extracting(RecordedTask::bodyAsString, RecordedTask::scheduleTime)
                .containsExactlyInAnyOrder(
                        tuple("ann,1", due.plusSeconds(1)), tuple("ann,1", due.plusSeconds(11)));
    }

    private static String hold(Story story, int keys, String settings, String options)
            throws Exception {
        String rest = ",," + inDays(2).toEpochMilli();
        story.add("input", Rows.numbered("key", keys).stream().map(key -> key + rest).toList());
        String job =
                story.cluster.start(
                        settings
                                + story.source("input", ROWS, "csv")
                                + story.sink("reminders", NOTES, "id", "1 d", options)
                                + INSERT);
        story.cluster.awaitMetric(job, "heldRows", keys);
        return job;
    }
}
