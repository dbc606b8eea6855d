package dev.flinknative.cloudtasks.tests.held;

import static dev.flinknative.cloudtasks.tests.held.Debezium.change;
import static dev.flinknative.cloudtasks.tests.held.Debezium.json;
import static dev.flinknative.cloudtasks.tests.staged.Rows.inDays;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.cluster.Stories;
import dev.flinknative.cloudtasks.tests.cluster.Story;

import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.util.List;
import java.util.Map;

/** A database's changes, in the queries where Flink would not pass a cancellation on by itself. */
@Tag(FlinkCluster.TAG)
class CancellationsTest {
    @RegisterExtension static final Stories STORIES = new Stories();

    private static final String ROWS =
            "id STRING PRIMARY KEY NOT ENFORCED, note STRING, millis BIGINT";
    private static final String NOTES = "id STRING, note STRING";
    private static final String EARLIER_PLAN = ", 'sink.schedule.ignore-update-before' = 'true'";
    private static final long DUE = inDays(2).toEpochMilli();

    @TestFactory
    List<DynamicTest> stories() {
        return STORIES.sideBySide(
                Map.of(
                        "a row that leaves the result has no task",
                        CancellationsTest::leavingRows,
                        "a delete passes the materializer after a change of the query",
                        CancellationsTest::changedQuery,
                        "the state of Flink's own materializer opens",
                        CancellationsTest::flinksMaterializer,
                        "a plain query that was planned without old rows restores with them",
                        CancellationsTest::plainQueryGetsOldRows,
                        "a join that was planned without old rows keeps that plan by an option",
                        CancellationsTest::joinKeepsItsPlan));
    }

    private static void leavingRows(Story story) throws Exception {
        story.add(
                "input",
                change(null, json("1", "new id", DUE)),
                change(json("1", "new id", DUE), json("2", "new id", DUE)),
                change(null, json("3", "key only", DUE)),
                change("{\"id\":\"3\"}", null),
                change(null, json("4", "no time", DUE)),
                change(json("4", "no time", DUE), json("4", "no time", null)),
                change(null, json("5", "match", DUE)),
                change(json("5", "match", DUE), json("5", "no match", DUE)));
        story.add("bounds", change(null, json("2", "z", 0)), change(null, json("5", "n", 0)));
        story.cluster.run(
                story.boundedSource("input", ROWS, "debezium-json")
                        + story.boundedSource("bounds", ROWS, "debezium-json")
                        + story.sink("plain", NOTES, "id", "1 h", "")
                        + story.sink("joined", NOTES, "id", "1 h", "")
                        + """
                        EXECUTE STATEMENT SET BEGIN
                        INSERT INTO plain SELECT id, note, TO_TIMESTAMP_LTZ(millis, 3) FROM input; INSERT INTO
                        joined SELECT i.id, 'joined', TO_TIMESTAMP_LTZ(i.millis, 3)
                        FROM input i JOIN bounds b ON i.id = b.id AND i.note < b.note; END
                        """);

        assertThat(story.bodies()).containsExactlyInAnyOrder("2,new id", "5,no match", "2,joined");
    }

    private static void changedQuery(Story story) throws Exception {
        String script =
                story.source("input", ROWS, "debezium-json")
                        + story.sink(
                                "reminders",
                                "id STRING, kind STRING, email STRING",
                                "id, kind",
                                "1 h",
                                "")
                        + """
                        INSERT INTO reminders
                        SELECT id, kind, note, TO_TIMESTAMP_LTZ(millis - ahead * 3600000, 3)
                        FROM input CROSS JOIN (VALUES ('24h', 24), ('1h', 1)) AS kinds (kind, ahead)
                        WHERE TRUE
                        """
                        + story.onConflict();
        String ann = json("ann", "Ann@Test", DUE);
        String bob = json("bob", "Bob@Test", DUE);
        story.add("input", change(null, ann), change(null, bob));
        String job = story.cluster.start(script);
        story.cluster.awaitMetric(job, "heldRows", 4);
        String savepoint = story.cluster.stop(job);

        story.add("input", change(bob, json("bob", "Bob@New", DUE)), change(ann, null));
        job = story.cluster.restore(savepoint, script.replace("kind, note,", "kind, LOWER(note),"));
        story.cluster.awaitMetric(job, "cancelledRows", 2);
        story.cluster.drain(job);

        assertThat(story.bodies()).containsExactlyInAnyOrder("bob,24h,bob@new", "bob,1h,bob@new");
    }

    /**
     * Another connector keeps Flink's, as earlier releases of this one did. A recurring table needs
     * no metadata, so it can have the same columns.
     */
    private static void flinksMaterializer(Story story) throws Exception {
        String source = story.source("input", ROWS, "debezium-json");
        String insert = "INSERT INTO reminders SELECT note, id FROM input" + story.onConflict();
        String recurring =
                story.sink(
                                "reminders",
                                NOTES,
                                "id",
                                "0 s",
                                ", 'sink.schedule.repeat' = '0 0 1,15 * *'")
                        .replace("due TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time',", "");
        String second = json("second", "ann", DUE);
        story.add("input", change(null, json("first", "ann", DUE)), change(null, second));
        String job =
                story.cluster.start(
                        source
                                + """
                                CREATE TABLE reminders (id STRING PRIMARY KEY NOT ENFORCED, note STRING)
                                WITH ('connector' = 'blackhole');
                                """
                                + insert);
        story.cluster.awaitMetric(job, "Writer.numRecordsIn", 2);
        String savepoint = story.cluster.stop(job);

        story.add("input", change(second, null));
        job = story.cluster.restore(savepoint, source + recurring + insert);
        story.cluster.awaitMetric(job, "heldRows", 1);
        story.cluster.drain(job);

        assertThat(story.bodies()).containsExactly("ann,first");
    }

    private static void plainQueryGetsOldRows(Story story) throws Exception {
        String script = asPlannedEarlier(story, "input i");
        String savepoint = holdOneAndStop(story, script);

        story.add("input", change(json("1", "old", DUE), json("2", "new", DUE)));
        String job = story.cluster.restore(savepoint, script.replace(EARLIER_PLAN, ""));
        story.cluster.awaitMetric(job, "Hold.numRecordsIn", 2);
        story.cluster.drain(job);

        assertThat(story.bodies()).containsExactly("2,new");
    }

    private static void joinKeepsItsPlan(Story story) throws Exception {
        story.add("users", change(null, json("1", "", 0)));
        String script =
                story.source("users", ROWS, "debezium-json")
                        + asPlannedEarlier(story, "input i JOIN users u ON i.id = u.id");
        String savepoint = holdOneAndStop(story, script);

        assertThatThrownBy(() -> story.cluster.restore(savepoint, script.replace(EARLIER_PLAN, "")))
                .hasMessageContaining("Cannot map checkpoint/savepoint state");
        story.add("input", change(json("1", "old", DUE), json("1", "new", DUE)));
        String job = story.cluster.restore(savepoint, script);
        story.cluster.awaitMetric(job, "replacedRows", 1);
        story.cluster.drain(job);

        assertThat(story.bodies()).containsExactly("1,new");
    }

    private static String asPlannedEarlier(Story story, String from) throws Exception {
        return story.source("input", ROWS, "debezium-json")
                + story.sink("reminders", NOTES, "id", "1 h", EARLIER_PLAN)
                + "INSERT INTO reminders SELECT i.id, i.note, TO_TIMESTAMP_LTZ(i.millis, 3) FROM "
                + from;
    }

    private static String holdOneAndStop(Story story, String script) throws Exception {
        story.add("input", change(null, json("1", "old", DUE)));
        String job = story.cluster.start(script);
        story.cluster.awaitMetric(job, "heldRows", 1);
        return story.cluster.stop(job);
    }
}
