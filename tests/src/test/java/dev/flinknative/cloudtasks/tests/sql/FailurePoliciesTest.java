package dev.flinknative.cloudtasks.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.support.Job;

import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import java.util.Map;
import java.util.stream.Collectors;

class FailurePoliciesTest extends SqlTestBase {
    private static final String COLUMNS =
            "m MAP<STRING, STRING>, target STRING METADATA FROM 'url', id STRING METADATA FROM"
                    + " 'task-id'";
    private static final String INSERT =
            "INSERT INTO t SELECT MAP[f0, 'private-body'], f1, f2 FROM v";
    private static final Row BAD_URL = Row.of("k", "ftp://example.com/?key=private-query", "e-2");
    private static final Row BAD_FOR_FORMAT = Row.of(null, URL, "e-3");
    private static final Row[] ROWS = {
        Row.of("k", URL, "e-1"),
        BAD_URL,
        BAD_FOR_FORMAT,
        Row.of("k", URL, null),
        Row.of("k", null, "e-5"),
        Row.of("k", URL, "e-6")
    };

    @Test
    void byDefaultABadRowFailsTheJobNamingItsColumnRuleAndId() throws Exception {
        table("t", COLUMNS);
        view("v", BAD_URL);

        assertThat(start(INSERT).awaitFailure() + logs.all())
                .contains("column `target`", "must start with http", "'e-2'", "sink.failure-policy")
                .doesNotContain("private-");
    }

    @Test
    void formatThatThrowsFailsTheJobWithoutShowingTheRow() throws Exception {
        table("t", COLUMNS, "sink.failure-policy=fail");
        view("v", BAD_FOR_FORMAT);

        assertThat(start(INSERT).awaitFailure() + logs.all())
                .contains("Format 'json' threw", "'e-3'")
                .doesNotContain("private-");
    }

    @Test
    void dropCountsBadRowsAndCreatesTheRest() throws Exception {
        table("t", COLUMNS, "-http.url", "sink.failure-policy=drop");
        view("v", ROWS);

        Job job = run(INSERT);

        assertGoodRowsExist();
        assertThat(job.metric("numRecordsSendErrors")).isEqualTo(4);
        assertThat(logs.all()).contains("column `target`").doesNotContain("private-");
    }

    @ParameterizedTest
    @ValueSource(strings = {"at-least-once", "exactly-once"})
    void deadLettersKeepWhatIsNeededToSendAgain(String guarantee) throws Exception {
        sql.getConfig().set("execution.checkpointing.interval", "100 ms");
        table("t", COLUMNS, withDeadLetters("-http.url", "sink.delivery-guarantee=" + guarantee));
        view("v", ROWS);

        run(INSERT);

        assertGoodRowsExist();
        Map<String, JsonNode> letters =
                deadLetters().stream()
                        .collect(
                                Collectors.toMap(
                                        letter -> letter.path("taskId").asText(),
                                        letter -> letter));
        assertThat(letters).containsOnlyKeys("e-2", "e-3", "", "e-5");
        JsonNode request = letters.get("e-2").at("/request/task/httpRequest");
        assertThat(request.get("url").asText()).isEqualTo(BAD_URL.getField(1));
        assertThat(request.get("body").binaryValue())
                .asString()
                .isEqualTo("{\"m\":{\"k\":\"private-body\"}}");
        assertThat(letters.get("e-3").get("detail").asText()).startsWith("+I[{null=private-body}]");
        assertThat(letters.get("").get("reason").asText()).contains("column `id`", "NULL");
        assertThat(letters.get("e-5").get("reason").asText()).contains("column `target`", "NULL");
    }

    @Test
    void missingQueueIsABadRowOnlyWhenTheRowChoseIt() throws Exception {
        table(
                "t",
                "id STRING, queue STRING METADATA",
                withDeadLetters(
                        "queue=gone",
                        "sink.recovery.not-found.max-attempts=1",
                        "sink.recovery.queue-grace=0 s"));

        run("INSERT INTO t VALUES ('1', 'also-gone')");
        String failure = start("INSERT INTO t (id) VALUES ('2')").awaitFailure();

        assertThat(reasons()).singleElement().asString().contains("also-gone");
        assertThat(failure).contains(CloudTasksEmulator.queueName("gone"));
        assertThat(EMULATOR.stats().createTaskCalls()).isEqualTo(2);
    }

    private static void assertGoodRowsExist() throws Exception {
        assertThat(EMULATOR.tasks())
                .extracting(RecordedTask::id)
                .containsExactlyInAnyOrder(sha256("e-1"), sha256("e-6"));
    }
}
