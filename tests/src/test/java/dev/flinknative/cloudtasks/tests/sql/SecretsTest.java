package dev.flinknative.cloudtasks.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.support.Feed;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.LocalFlink;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.table.api.ExplainDetail;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.stream.Stream;

class SecretsTest extends SqlTestBase {
    private static final String SECRET = "hunter2";
    private static final String QUERY = "http.url=" + URL + "?key=" + SECRET;
    private static final String HEADER = "http.headers.Authorization=Bearer " + SECRET;

    @ParameterizedTest
    @ValueSource(
            strings = {
                "http.ulr=" + URL + "?key=" + SECRET,
                "http.url=ftp://user:" + SECRET + "@example.com/?key=" + SECRET,
                "http.headers.X-Key=" + SECRET + "\nX: 1",
                "http.headers=" + SECRET,
                "http.secret-headers.X-Key=" + SECRET,
                "http.secret-headers=" + SECRET,
                "format=missing",
                "json.timestamp-format.standard=roman",
                "sink.in-flight.max-tasks=0"
            })
    void refusalShowsNoHeaderValueOrQuery(String mistake) {
        table("t", "id STRING", QUERY, HEADER, mistake);

        assertThat(refusal("INSERT INTO t VALUES ('1')"))
                .contains("Cannot write to table")
                .doesNotContain(SECRET);
    }

    @Test
    void planAndOperatorNamesShowNoHeaderValueOrQuery() throws Exception {
        table("t", "id STRING", QUERY, HEADER);
        String insert = "INSERT INTO t VALUES ('1')";

        String explained = sql.explainSql(insert, ExplainDetail.JSON_EXECUTION_PLAN);
        Job job = run(insert);

        assertThat(onlyTask(Strings.QUEUE).header("Authorization")).contains("Bearer " + SECRET);
        assertThat(
                        explained
                                + job.graph().getPlan().getNodes().stream()
                                        .map(node -> node.getDescription())
                                        .toList()
                                + logs.all())
                .contains("Writer")
                .doesNotContain(SECRET);
    }

    @Test
    void secretHeaderReachesTheTaskAndNothingElseAndFollowsItsFile() throws Exception {
        Path file = Files.writeString(folder.resolve("key"), SECRET + "\n");
        table(
                "t",
                "id STRING, headers MAP<STRING, STRING> METADATA",
                withDeadLetters(
                        "http.url=https://api.example.com/{id}",
                        "http.secret-headers.X-Key=file:" + file,
                        "http.secret-headers.X-Path=env:PATH"));
        Feed<String> ids = Feed.ofStrings().send("first", "..");
        sql.createTemporaryView("v", ids.in(env));
        Job job = start("INSERT INTO t SELECT f0, MAP['x-key', 'from the row'] FROM v");
        job.await("a task exists", () -> EMULATOR.taskCount() == 1);
        RecordedTask first = onlyTask(Strings.QUEUE);

        Files.move(
                Files.writeString(folder.resolve("next"), "rotated"),
                file,
                StandardCopyOption.ATOMIC_MOVE);
        job.await(
                "a task has the new secret",
                () -> {
                    ids.send("later");
                    return EMULATOR.tasks().stream()
                            .anyMatch(t -> t.header("X-Key").orElseThrow().equals("rotated"));
                });
        ids.end();
        job.awaitFinished();

        assertThat(first.headers()).containsEntry("X-Key", SECRET).doesNotContainKey("x-key");
        assertThat(first.header("X-Path")).contains(System.getenv("PATH"));
        assertThat(deadLetters()).hasSize(1);
        String created = sql.executeSql("SHOW CREATE TABLE t").collect().next().toString();
        String compiled = sql.compilePlanSql("INSERT INTO t (id) VALUES ('1')").asJsonString();
        assertThat(created + compiled + deadLetters() + logs.all()).doesNotContain(SECRET);
    }

    @Test
    void checkpointOfAStagedTaskDoesNotHoldItsSecretHeader() throws Exception {
        Path file = Files.writeString(folder.resolve("key"), SECRET);
        table(
                "t",
                "id STRING",
                "http.secret-headers.X-Key=file:" + file,
                "sink.delivery-guarantee=exactly-once");
        Path checkpoints = folder.resolve("checkpoints");
        sql.getConfig().set("execution.checkpointing.interval", "100 ms");
        sql.getConfig().addConfiguration(LocalFlink.retainingCheckpointsIn(folder));
        sql.createTemporaryView("v", Feed.ofStrings().send("staged-body").in(env));

        // While the commit waits for its reply, no later checkpoint can replace the task's.
        EMULATOR.holdReplies();
        Job job = start("INSERT INTO t SELECT * FROM v");
        job.await("the commit has begun", () -> EMULATOR.stats().heldReplies() == 1);
        StringBuilder stored = new StringBuilder();
        try (Stream<Path> files = Files.walk(checkpoints)) {
            for (Path part : files.filter(f -> f.endsWith("_metadata")).toList()) {
                stored.append(Files.readString(part, StandardCharsets.ISO_8859_1));
            }
        }
        EMULATOR.releaseReplies();

        assertThat(EMULATOR.awaitTasks(1).get(0).header("X-Key")).contains(SECRET);
        assertThat(stored).contains("staged-body").doesNotContain(SECRET);
    }

    @Test
    void missingSecretFailsTheJobWhateverThePolicy() throws Exception {
        table(
                "t",
                "id STRING",
                "http.secret-headers.X-Key=env:NO_SUCH_VARIABLE",
                "sink.failure-policy=drop");

        assertThat(start("INSERT INTO t VALUES ('1')").awaitFailure())
                .contains("secret header 'X-Key'", "'NO_SUCH_VARIABLE'");
        assertThat(EMULATOR.taskCount()).isZero();
    }
}
