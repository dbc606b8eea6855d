package dev.flinknative.cloudtasks.tests.held;

import static dev.flinknative.cloudtasks.tests.held.Debezium.change;
import static dev.flinknative.cloudtasks.tests.held.Debezium.json;
import static dev.flinknative.cloudtasks.tests.staged.Rows.inDays;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.cluster.Stories;
import dev.flinknative.cloudtasks.tests.cluster.Story;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Several reminders, recurring ones and debouncing, on the oldest and the newest real Flink. */
@Tag(FlinkCluster.TAG)
class SeriesTest {
    @RegisterExtension static final Stories STORIES = new Stories();

    private static final String ROWS =
            "id STRING PRIMARY KEY NOT ENFORCED, note STRING, millis BIGINT";
    private static final String NOTES = "id STRING, note STRING";
    private static final String SELECT = " SELECT id, note, TO_TIMESTAMP_LTZ(millis, 3) FROM ";

    /** In UTC, and so nine o'clock in Tokyo. */
    private static final Instant MIDNIGHT = inDays(4).truncatedTo(ChronoUnit.DAYS);

    @TestFactory
    List<DynamicTest> stories() {
        return STORIES.sideBySide(
                Map.of(
                        "each kind follows a database's changes", SeriesTest::changes,
                        "DataStream has each kind", SeriesTest::dataStream,
                        "a release arms the next time, also across a restore", SeriesTest::rounds));
    }

    private static void changes(Story story) throws Exception {
        Instant soon = inDays(0).plus(Duration.ofMinutes(30));
        story.add(
                "bookings",
                change(null, row("moved", "", -5)),
                change(row("moved", "", -5), row("moved", "", 0)),
                change(null, row("deleted", "", 0)),
                change(row("deleted", "", 0), null),
                change(null, json("soon", "", soon.toEpochMilli())),
                change(
                        json("soon", "", soon.toEpochMilli()),
                        json("soon", "edited", soon.toEpochMilli())));
        story.add(
                "users",
                change(null, row("ann", "Europe/Berlin", 0)),
                change(row("ann", "Europe/Berlin", 0), row("ann", "Asia/Kolkata", 0)),
                change(row("ann", "Asia/Kolkata", 0), row("ann", "Asia/Kolkata", 24)),
                change(null, row("bob", "UTC", 0)),
                change(row("bob", "UTC", 0), null),
                change(null, row("cy", "Europe/Berlinn", 0)));
        story.add(
                "edits",
                change(null, row("doc", "first", 0)),
                change(row("doc", "first", 0), row("doc", "second", 1)),
                change(row("doc", "second", 1), row("doc", "last", 3)));
        Path letters = story.cluster.newFolder();
        String cap = ", 'sink.schedule.max-delay' = '2 h'";
        story.cluster.run(
                story.boundedSource("bookings", ROWS, "debezium-json")
                        + story.boundedSource("users", ROWS, "debezium-json")
                        + story.boundedSource("edits", ROWS, "debezium-json")
                        + story.sink(
                                "ahead",
                                NOTES,
                                "id",
                                "1 min",
                                ", 'sink.schedule.before' = '24 h, 1 h'")
                        + story.sink(
                                "daily",
                                "id STRING, `time-zone` STRING METADATA, `repeat` STRING METADATA",
                                "id",
                                "1 min",
                                ", 'sink.failure-policy' = 'dead-letter', 'sink.dead-letter.path' = '%s'"
                                        .formatted(letters.toUri()))
                        + story.sink("capped", NOTES, "id", "1 min", cap)
                        + story.sink("rekeyed", NOTES, "id", "1 min", cap)
                        + "EXECUTE STATEMENT SET BEGIN"
                        + (" INSERT INTO ahead" + SELECT + "bookings;")
                        + (" INSERT INTO daily"
                                + SELECT.replace("note,", "note, '0 9 * * *',")
                                + "users;")
                        + (" INSERT INTO capped" + SELECT + "edits;")
                        + (" INSERT INTO rekeyed" + SELECT.replace("id,", "UPPER(id),") + "edits")
                        + story.onConflict()
                        + "; END");

        Instant nineInKolkata = hours(24 + 3).plus(Duration.ofMinutes(30));
        assertThat(tasks(story))
                .containsExactlyInAnyOrder(
                        task("moved,", hours(-24), MIDNIGHT, 86_400),
                        task("moved,", hours(-1), MIDNIGHT, 3600),
                        task("soon,", soon.minusSeconds(3600), soon, 3600),
                        task("ann", nineInKolkata, nineInKolkata, 0),
                        task("doc,last", hours(2), null, null),
                        task("DOC,last", hours(2), null, null));
        assertThat(story.emulator.stats().createTaskCalls()).isEqualTo(6);
        assertThat(DeadLetters.in(letters))
                .singleElement()
                .asString()
                .contains("bad-repeat", "Europe/Berlinn");
    }

    private static void dataStream(Story story) throws Exception {
        story.cluster.flink.awaitState(
                story.cluster.submit(
                        SeriesJob.class,
                        story.emulator.endpoint(),
                        CloudTasksEmulator.queueName(Strings.QUEUE),
                        hours(-1).toString()),
                "FINISHED");

        assertThat(tasks(story))
                .containsExactlyInAnyOrder(
                        task("before 0", hours(-25), hours(-1), 86_400),
                        task("before 0", hours(-1), hours(-1), 0),
                        task("repeat 0", MIDNIGHT, MIDNIGHT, 0),
                        task("edit 3", hours(1), null, null));
    }

    /** The first release is due in ten seconds. A slow machine only adds rounds. */
    private static void rounds(Story story) throws Exception {
        Instant start = inDays(1).truncatedTo(ChronoUnit.MINUTES);
        String script =
                "SET 'state.backend.type' = 'rocksdb';\n"
                        + story.source("input", ROWS, "debezium-json")
                        + story.sink(
                                "minutes",
                                NOTES,
                                "id",
                                Duration.between(Instant.now(), start).toSeconds() - 10 + " s",
                                ", 'sink.schedule.repeat' = '* * * * *', 'sink.delivery-guarantee'"
                                        + " = 'exactly-once', 'sink.staged.name-retention' = '1 d',"
                                        + " 'sink.staged.verify-queue-retention' = 'false'")
                        + ("INSERT INTO minutes" + SELECT + "input");
        String row = json("a", "", start.toEpochMilli());
        story.add("input", change(null, row));
        String job = story.cluster.start(script);
        story.cluster.awaitMetric(job, "rememberedHandOvers", 1);
        String savepoint = story.cluster.stop(job);

        job = story.cluster.restore(savepoint, "SET 'parallelism.default' = '2';\n" + script);
        story.cluster.drain(job);

        int count = story.emulator.tasks().size();
        assertThat(story.emulator.tasks())
                .hasSizeGreaterThan(1)
                .extracting(RecordedTask::scheduleTime)
                .containsExactlyInAnyOrderElementsOf(
                        IntStream.range(0, count)
                                .mapToObj(n -> start.plusSeconds(60L * n))
                                .toList());
    }

    private static Instant hours(int afterMidnight) {
        return MIDNIGHT.plus(Duration.ofHours(afterMidnight));
    }

    private static String row(String id, String note, int hoursAfterMidnight) {
        return json(id, note, hours(hoursAfterMidnight).toEpochMilli());
    }

    private static String task(String body, Instant due, Object timeHeader, Object beforeHeader) {
        return "%s at %s: %s less %s".formatted(body, due, timeHeader, beforeHeader);
    }

    private static List<String> tasks(Story story) {
        return story.emulator.tasks().stream()
                .map(
                        task ->
                                task(
                                        task.bodyAsString(),
                                        task.requestedScheduleTime().orElseThrow(),
                                        task.header("X-Schedule-Time").orElse(null),
                                        task.header("X-Schedule-Before").orElse(null)))
                .toList();
    }
}
