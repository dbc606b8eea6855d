package dev.flinknative.cloudtasks.tests.inspection;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.cluster.Stories;
import dev.flinknative.cloudtasks.tests.cluster.Story;
import dev.flinknative.cloudtasks.tests.support.AuditLines;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

@Tag(FlinkCluster.TAG)
class AuditRecipeTest {
    @RegisterExtension static final Stories STORIES = new Stories();

    private static final Instant NOW = Instant.now().truncatedTo(ChronoUnit.SECONDS);
    private static final Instant PAST = NOW.minusSeconds(60);
    private static final Instant SOON = NOW.plus(Duration.ofHours(1));
    private static final Instant FAR = NOW.plus(Duration.ofDays(2));
    private static final Instant FURTHER = NOW.plus(Duration.ofDays(3));

    @TestFactory
    List<DynamicTest> stories() {
        return STORIES.sideBySide(
                Map.of("the recipe is right after a restore", AuditRecipeTest::restore));
    }

    private static void restore(Story story) throws Exception {
        Path log = story.cluster.newFolder();
        String script =
                story.source("bookings", "user_id INT, appointment_id INT, due STRING", "csv")
                        + story.table(
                                "reminders",
                                "user_id INT, appointment_id INT, due STRING METADATA FROM"
                                    + " 'schedule-time', PRIMARY KEY (user_id, appointment_id) NOT"
                                    + " ENFORCED",
                                "format=json",
                                "http.url=" + Strings.URL + "?token=hunter2",
                                "sink.schedule.lead-time=1 d",
                                "sink.schedule.max-lateness=1 d",
                                "sink.failure-policy=drop",
                                "sink.audit.path=" + log.toUri())
                        + """
                        INSERT INTO reminders SELECT user_id, appointment_id, CASE due
                          WHEN 'clock' THEN CAST(CURRENT_TIMESTAMP + INTERVAL '9' DAY AS STRING)
                          WHEN 'none' THEN NULL ELSE due END
                        FROM bookings
                        """;
        String job = story.cluster.start(script);
        story.add(
                "bookings",
                "42,1," + FAR,
                "42,2," + FAR,
                "42,3," + FAR,
                "42,4," + SOON,
                "43,5," + FAR);
        story.cluster.awaitMetric(job, "heldRows", 4);
        String savepoint = story.cluster.savepoint(job);
        assertThat(events(log))
                .containsExactlyInAnyOrder("held 1", "held 2", "held 3", "created 4", "held 5");

        // The restore undoes these rows, whose lines stay, and reads them again.
        story.add(
                "bookings",
                "42,1," + FURTHER,
                "42,2,none",
                "42,3,soon",
                "42,6,clock",
                "42,7," + PAST,
                "42,7," + PAST,
                "42,8," + NOW.minus(Duration.ofDays(5)));
        story.cluster.awaitMetric(job, "skippedLateRows", 1);
        story.cluster.stop(job);
        job = story.cluster.restore(savepoint, script);
        story.cluster.awaitMetric(job, "skippedLateRows", 1);
        story.cluster.stop(job);

        assertThat(events(log).stream().distinct())
                .containsExactlyInAnyOrder(
                        "held 1",
                        "held 2",
                        "held 3",
                        "created 4",
                        "held 5",
                        "replaced 1",
                        "cancelled 2",
                        "refused 3",
                        "held 6",
                        "created 7",
                        "duplicate 7",
                        "skipped 7",
                        "skipped 8");
        assertThat(AuditLines.in(log))
                .allMatch(
                        line ->
                                line.get("sink")
                                        .asText()
                                        .equals("default_catalog.default_database.reminders"))
                .noneMatch(line -> line.toString().contains("hunter2"));
        // A series went on to its next time, and a restore took it back to the first and cancelled
        // it.
        Files.write(
                log.resolve("series.jsonl"),
                List.of(line(1, "held", FAR), line(2, "held", FURTHER), line(3, "cancelled", FAR)));
        List<String> answers = ask(story, log);
        assertThat(answers)
                .filteredOn(answer -> answer.startsWith("0,42,6,"))
                .singleElement()
                .asString()
                .endsWith(",held,");
        assertThat(answers)
                .filteredOn(answer -> !answer.startsWith("0,42,6,"))
                .containsExactlyInAnyOrder(
                        "0,42,1," + FURTHER + ",held,",
                        "0,42,3," + FAR + ",held,",
                        "0,42,4," + SOON + ",queued," + story.emulator.tasks().get(0).id(),
                        "1,42,7," + PAST + ",sent," + story.emulator.tasks().get(1).id());
    }

    private static String line(int second, String event, Instant due) {
        return """
        {"time":"2027-01-01T00:00:0%s.000000Z","sink":"s","event":"%s","key":"[\\"42\\",\\"9\\"]","scheduleTime":"%s"}\
        """
                .formatted(second, event, due);
    }

    /** Each as its event and appointment. */
    private static List<String> events(Path log) throws Exception {
        return AuditLines.in(log).stream()
                .map(
                        line ->
                                line.get("event").asText()
                                        + " "
                                        + line.get("key").asText().split("\"", -1)[3])
                .toList();
    }

    /** The rows that the recipe's questions give, each behind its question's number. */
    private static List<String> ask(Story story, Path log) throws Exception {
        String[] parts =
                Files.readString(Built.REPOSITORY.resolve("examples/sql/recipes/audit.sql"))
                        .replaceAll("(?m)^(--.*)?\n", "")
                        .replace("file:///tmp/audit", log.toUri().toString())
                        .split("SELECT \\* FROM task_status", -1);
        story.cluster.run(
                parts[0]
                        + story.boundedSource("answers", "line STRING", "raw")
                        + """
                        INSERT INTO answers SELECT CONCAT_WS(',', question, JSON_VALUE(`key`, '$[0]'), JSON_VALUE(`key`, '$[1]'),
                          REPLACE(DATE_FORMAT(scheduleTime, 'yyyy-MM-dd HH:mm:ss'), ' ', 'T') || 'Z',
                          status, COALESCE(task_name, ''))
                        FROM (SELECT '0' AS question, * FROM task_status %s UNION ALL SELECT '1', * FROM task_status %s)
                        """
                                .formatted(parts[1].replace(";", ""), parts[2].replace(";", "")));
        List<String> answers = new ArrayList<>();
        try (Stream<Path> files = Files.list(story.folderOf("answers"))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                answers.addAll(Files.readAllLines(file));
            }
        }
        return answers;
    }
}
