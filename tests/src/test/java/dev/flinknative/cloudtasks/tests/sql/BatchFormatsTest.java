package dev.flinknative.cloudtasks.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BatchFormatsTest extends SqlTestBase {
    private static final String HUNDRED = "sink.batch.max-rows=100";
    private static final String LINES = "sink.batch.framing=lines";

    @ParameterizedTest
    @CsvSource({
        "avro, STRING, sink.parallelism=1",
        "form-urlencoded, STRING, sink.parallelism=1",
        "raw, INT, sink.parallelism=1",
        "raw, STRING, raw.charset=UTF-16LE"
    })
    void aFormatWhoseRowsCannotBeJoinedIsRefused(String format, String type, String option) {
        table("t", "v " + type, HUNDRED, LINES, "format=" + format, option);

        assertThat(refusal("INSERT INTO t VALUES (CAST(1 AS " + type + "))"))
                .contains("'sink.batch.max-rows' cannot go with format '" + format + "'");
    }

    @Test
    void aTaskIdOrALeadTimeIsRefusedWithTheWayToExactlyOnce() {
        table("named", "v STRING, id STRING METADATA FROM 'task-id'", HUNDRED);
        table(
                "held",
                "v STRING, `schedule-time` STRING METADATA",
                HUNDRED,
                "sink.schedule.lead-time=1 h");

        for (String table : new String[] {"named", "held"}) {
            assertThat(refusal("INSERT INTO " + table + " VALUES ('a', 'b')"))
                    .contains("set 'sink.delivery-guarantee' = 'exactly-once'");
        }
    }

    @Test
    void aLineBreakIsEscapedByJsonAndIsABadRowInCsv() throws Exception {
        String patient = "sink.batch.max-wait=1 h";
        table("ndjson", "v STRING", "queue=a", HUNDRED, patient, "sink.batch.framing= Lines ");
        table(
                "csv",
                "v STRING",
                withDeadLetters(
                        "queue=b", "format=csv", HUNDRED, patient, "sink.batch.max-bytes=1 MiB"));
        view("input", Row.of("x"), Row.of("y\nz"), Row.of("é"));

        run("INSERT INTO ndjson SELECT * FROM input", "INSERT INTO csv SELECT * FROM input");

        assertThat(onlyTask("a").bodyAsString())
                .isEqualTo("{\"v\":\"x\"}\n{\"v\":\"y\\nz\"}\n{\"v\":\"é\"}\n");
        assertThat(Strings.bodies(EMULATOR.tasks("b"))).containsExactly("x\né\n");
        assertThat(reasons()).singleElement().asString().contains("is a line break");
    }
}
