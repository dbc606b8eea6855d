package dev.flinknative.cloudtasks.tests.faults;

import static dev.flinknative.cloudtasks.tests.support.Strings.URL;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;

import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.Job;

import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.ScalarFunction;
import org.junit.jupiter.api.Test;

import java.util.Collections;
import java.util.List;

/** A bad row costs that row alone. */
class CostOfABadRowTest extends StringTables {
    private static final int HUGE = 40_000_000;

    @Test
    void hugeBodyMeetsEachPolicyAndItsLetterHasItsStartItsLengthAndAMark() throws Exception {
        feed.send("start" + "x".repeat(HUGE - 5), "good").end();

        assertThat(start(sink()).awaitFailure()).contains("the task takes").hasSizeLessThan(50_000);
        Job dropping = start(sink().failedTaskHandler(FailureHandler.logAndDrop())).awaitFinished();
        start(deadLettering()).awaitFinished();

        assertThat(dropping.metric("numRecordsSendErrors")).isOne();
        assertThat(bodies()).containsExactly("good", "good");
        JsonNode letter = DeadLetters.in(letters).get(0);
        assertThat(letter.get("bodyBytes").asInt()).isEqualTo(HUGE);
        assertThat(letter.get("bodyTruncated").asBoolean()).isTrue();
        assertThat(letter.at("/request/task/httpRequest/body").binaryValue())
                .hasSize(2 << 20)
                .asString()
                .startsWith("startxxx");
    }

    @Test
    void jsonThatThrowsForManyRowsLosesAndSpoilsNoGoodRow() throws Exception {
        assertOnlyBadRowsAreLost(
                "json",
                "MAP<STRING, INT>",
                "MAP[NULLIF(f0, 'bad'), 1]",
                "{\"id\":\"g\",\"v\":{\"g\":1}}");
    }

    /** Avro has written the id by then. A union's branch, a length and 1 are each a byte of 2. */
    @Test
    void avroThatThrowsForManyRowsLosesAndSpoilsNoGoodRow() throws Exception {
        functions.put("ONE_UNLESS_BAD", OneUnlessBad.class);
        assertOnlyBadRowsAreLost(
                "avro", "ROW<n INT NOT NULL> NOT NULL", "ONE_UNLESS_BAD(f0)", "\2\2g\2");
    }

    private void assertOnlyBadRowsAreLost(String format, String type, String value, String body)
            throws Exception {
        List<Integer> runsOfBadRows = List.of(1, 2, 0, 1001, 150);
        runsOfBadRows.forEach(run -> feed.sendAll(Collections.nCopies(run, "bad")).send("g"));
        feed.end();

        String options =
                "'format' = '%s', 'http.url' = '%s', 'sink.recovery.max-consecutive-refusals' = '1002'"
                        .formatted(format, URL);
        insert("id STRING, v " + type, options, "f0, " + value).awaitFinished();

        assertThat(bodies()).hasSameSizeAs(runsOfBadRows).containsOnly(body);
        assertThat(ofLetters("detail")).hasSize(1154).allMatch(row -> row.startsWith("+I"));
    }

    /** Lets a NULL into a nested NOT NULL field, as a careless source does. */
    public static final class OneUnlessBad extends ScalarFunction {
        @DataTypeHint(value = "ROW<n INT NOT NULL> NOT NULL", bridgedTo = RowData.class)
        public RowData eval(String row) {
            return GenericRowData.of(row.equals("bad") ? null : 1);
        }
    }
}
