package dev.flinknative.cloudtasks.tests.ordinary;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.cluster.Distribution;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.cluster.Stories;
import dev.flinknative.cloudtasks.tests.cluster.Story;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;

import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * Follows the changelog with SQL jobs of the second release, whose compiled plans and savepoints it
 * made on the oldest Flink. Never replace those.
 */
@Tag(FlinkCluster.TAG)
class UpgradeStepsTest {
    @RegisterExtension static final Stories STORIES = new Stories();

    private static final Path STORED =
            Built.REPOSITORY.resolve("tests/src/test/resources/sql-jobs/v2");
    private static final String OPTION = "\"sink.schedule.lead-time\"";
    private static final String RETENTION =
            "execution.checkpointing.externalized-checkpoint-retention";

    /** Those of keys a and b, one for each INSERT. Worked out from docs/maintainers/formats.md. */
    private static final List<String> HELD_IDS =
            List.of(
                    "6e5a41dc121c9159ea9a7fdabdb84ee2a605ed300c502ddc03ac3b2397f7afa8",
                    "e6aac144bbfaed3738d8923aed10ebbdabd7271310dc86a6cf4394485154a7c0");

    @TestFactory
    List<DynamicTest> stories() {
        return STORIES.sideBySide(
                Map.of(
                        "a plan is mended in its file and by the catalog",
                                UpgradeStepsTest::mendedPlan,
                        "a plan with a lossy cast is compiled again",
                                UpgradeStepsTest::recompiledPlan));
    }

    /** Without a plan, Flink keeps a SQL job's state only within a release of its own. */
    @TestFactory
    List<DynamicTest> storiesWithoutAPlan() {
        return STORIES.on(
                Distribution.OLDEST,
                Map.of(
                        "the second INSERT keeps its held tasks",
                        UpgradeStepsTest::mendedScript,
                        "a held task keeps its name through an update's two rows",
                        UpgradeStepsTest::updatedByTwoRows,
                        "a column that is no longer cast leaves the job's shape",
                        UpgradeStepsTest::sameShape,
                        "a job whose only cast was of bytes converts them in its query",
                        UpgradeStepsTest::convertedInTheQuery));
    }

    private static void mendedPlan(Story story) throws Exception {
        Path letters = story.cluster.newFolder();
        Path file = story.cluster.newFolder().resolve("plan.json");
        String savepoint = STORED.resolve("reminders/savepoint-of-plan").toString();
        String plan = stored(story, "reminders/plan.json");
        String tables = stored(story, "reminders/job.sql").split("EXECUTE")[0];
        String execute = "EXECUTE PLAN '" + file + "'";

        Files.writeString(file, plan);
        assertRefused(story, tables + execute, "as the compiled plan has it", "by its whole path");
        plan = plan.replace("\"letters\"", "\"" + letters.toUri() + "\"");
        Files.writeString(file, plan);
        assertRefused(story, tables + execute, "'sink.schedule.max-lateness' = '1 d'");
        tables += "ALTER TABLE reminders SET ('sink.schedule.max-lateness' = '1 d');\n";
        assertRefused(story, tables + execute, "Set 'http.allowed-hosts'");
        tables += "ALTER TABLE reminders SET ('http.allowed-hosts' = 'example.com');\n";
        for (var slip :
                Map.of(
                                "\"http.url\": \"/{{id}}\", ",
                                "write {id}",
                                "\"http.headers.Host\": \"a\", ",
                                "Remove it")
                        .entrySet()) {
            Files.writeString(file, plan.replace(OPTION, slip.getKey() + OPTION));
            assertRefused(story, tables + execute, slip.getValue());
        }
        Files.writeString(file, plan);
        assertRefused(story, tables + execute, "more than once");
        int second = plan.lastIndexOf(OPTION);
        Files.writeString(
                file,
                plan.substring(0, second)
                        + "\"sink.schedule.state-name\": \"uid:6_cloud-tasks\", "
                        + plan.substring(second));
        assertRefused(
                story,
                "SET '" + RETENTION + "' = 'NO_EXTERNALIZED_CHECKPOINTS';\n" + tables + execute,
                "Set '" + RETENTION);

        assertHoldsBoth(story, story.cluster.restore(savepoint, tables + execute), letters);
    }

    private static void mendedScript(Story story) throws Exception {
        Path letters = story.cluster.newFolder();
        String script = mendedReminders(story, letters);
        assertRefused(story, script, "more than once");

        assertHoldsBoth(story, restoreWithTheHint(story, script), letters);
    }

    private static void updatedByTwoRows(Story story) throws Exception {
        Path letters = story.cluster.newFolder();
        String update =
                """
                {"op":"u","before":{"id":"%1$s","note":"%2$s"},"after":{"id":"%1$s","note":"%2$s",\
                "due":"2200-01-01T00:00:00Z","url":"https://example.com/"}}\
                """;
        story.add("input", update.formatted("a", "first"), update.formatted("b", "second"));
        String script =
                mendedReminders(story, letters)
                        .replace("input (id STRING", "input (id STRING PRIMARY KEY NOT ENFORCED")
                        .replace("'csv', 'source", "'debezium-json', 'source");

        String job = restoreWithTheHint(story, script);
        story.cluster.awaitMetric(job, "replacedRows", 1);

        assertHoldsBoth(story, job, letters);
    }

    private static String mendedReminders(Story story, Path letters) throws Exception {
        return stored(story, "reminders/job.sql")
                .replace(
                        "'letters'",
                        "'%s', 'sink.schedule.max-lateness' = '1 d', 'http.allowed-hosts' = '*'"
                                .formatted(letters.toUri()));
    }

    private static String restoreWithTheHint(Story story, String script) throws Exception {
        String hint =
                "/*+ OPTIONS('sink.schedule.state-name' ="
                        + " 'uid:cloud-tasks:default_catalog.default_database.reminders:2') */";
        return story.cluster.restore(
                STORED.resolve("reminders/savepoint").toString(),
                script.replace("; INSERT INTO reminders", "; INSERT INTO reminders " + hint));
    }

    private static void recompiledPlan(Story story) throws Exception {
        Path file = story.cluster.newFolder().resolve("plan.json");
        String execute = "EXECUTE PLAN '" + file + "'";
        String plan = stored(story, "notes/plan.json");
        Files.writeString(file, plan);
        assertRefused(story, execute, "Remove VIRTUAL");
        Files.writeString(file, plan.replace("\"name\" : \"queue\"", "\"name\" : \"offset\""));
        assertRefused(story, execute, "Compile the plan again");
        Files.delete(file);

        // A new session numbers a plan's operators as the first one did.
        story.cluster.flink.sql(
                mendedNotes(story).replace("INSERT", "COMPILE PLAN '" + file + "' FOR INSERT"));

        assertKeepsIdsApart(
                story,
                story.cluster.restore(
                        STORED.resolve("notes/savepoint-of-plan").toString(), execute));
    }

    private static void sameShape(Story story) throws Exception {
        assertKeepsIdsApart(
                story,
                story.cluster.restore(
                        STORED.resolve("notes/savepoint").toString(), mendedNotes(story)));
    }

    /** The time is a physical column here, so that only the id can keep the projection. */
    private static void convertedInTheQuery(Story story) throws Exception {
        String savepoint = STORED.resolve("notes/savepoint").toString();
        String uncast =
                mendedNotes(story)
                        .replace("due STRING METADATA FROM 'schedule-time'", "due STRING")
                        .replace("'raw'", "'raw', 'body.exclude-columns' = 'due'");
        assertThatThrownBy(() -> story.cluster.restore(savepoint, uncast))
                .hasMessageContaining("Cannot map checkpoint/savepoint state");

        String converted =
                uncast.replace("id BYTES METADATA", "id STRING METADATA")
                        .replace("SELECT *", "SELECT note, due, TO_BASE64(id)");

        assertKeepsIdsApart(story, story.cluster.restore(savepoint, converted));
    }

    private static void assertKeepsIdsApart(Story story, String job) throws Exception {
        story.add("input", "one,2026-03-01T08:30:00Z,gA==", "two,2026-03-01T08:30:00Z,gQ==");
        story.emulator.awaitTasks(2);
        story.cluster.drain(job);

        assertThat(story.bodies()).containsExactlyInAnyOrder("one", "two");
    }

    /** No service takes a task so far ahead, so its dead letter shows the name. */
    private static void assertHoldsBoth(Story story, String job, Path letters) throws Exception {
        story.cluster.drain(job);

        assertThat(DeadLetters.in(letters))
                .extracting(
                        letter -> letter.at("/request/task/name").asText().replaceFirst(".*/", ""))
                .containsExactlyInAnyOrderElementsOf(HELD_IDS);
    }

    private static void assertRefused(Story story, String script, String... words) {
        assertThatThrownBy(() -> story.cluster.start(script)).hasMessageContainingAll(words);
    }

    private static String mendedNotes(Story story) throws Exception {
        return stored(story, "notes/job.sql").replace(",\n  queue STRING METADATA VIRTUAL", "");
    }

    private static String stored(Story story, String file) throws Exception {
        return Files.readString(STORED.resolve(file))
                .replace("/tmp/input", story.folderOf("input").toString())
                .replace("localhost:8123", story.emulator.endpoint());
    }
}
