package dev.flinknative.cloudtasks.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A metadata column of any type keeps its value, or is refused at planning. */
class MetadataTypesTest extends SqlTestBase {
    private static final String TEXT =
            "CHAR(1);STRING;BOOLEAN;TINYINT;SMALLINT;INT;BIGINT;DECIMAL(9, 0);DECIMAL(9,"
                    + " 2);FLOAT;DOUBLE;DATE;TIMESTAMP(3)";
    private static final String BYTES = ";BINARY(2);BYTES";
    private static final String WHOLE = "CHAR(1);STRING;TINYINT;SMALLINT;INT;BIGINT;DECIMAL(9, 0)";
    private static final String MAPS = "MAP<STRING, STRING>;MAP<STRING, INT>";
    private static final String ALL =
            TEXT
                    + BYTES
                    + ";"
                    + MAPS
                    + ";TIME;TIMESTAMP_LTZ(3);ARRAY<STRING>;MULTISET<STRING>;ROW<a"
                    + " STRING>;MAP<STRING, BYTES>";

    @ParameterizedTest(name = "{0}")
    @CsvSource(
            delimiter = '|',
            value = {
                "url|" + TEXT,
                "relative-uri|" + TEXT,
                "http-method|" + TEXT,
                "queue|" + TEXT,
                "app-engine-service|" + TEXT,
                "app-engine-version|" + TEXT,
                "app-engine-instance|" + TEXT,
                "task-id|" + TEXT + BYTES,
                "signing-key|" + TEXT + BYTES,
                "headers|" + MAPS,
                "schedule-time|CHAR(1);STRING;DATE;TIMESTAMP(3);TIMESTAMP_LTZ(3)",
                "dispatch-deadline-seconds|" + WHOLE,
                "retry-max-attempts|" + WHOLE,
                "retry-max-duration-seconds|" + WHOLE
            })
    void onlyTypesWhoseCastKeepsEveryValueAreTaken(String key, String taken) {
        String[] options =
                key.matches("app-engine.*|relative-uri")
                        ? new String[] {
                            "target.type=app-engine",
                            "app-engine.relative-uri=/",
                            "app-engine.service=s"
                        }
                        : new String[] {
                            "http.signature.header=X-Sign", "http.signature.key=env:KEY"
                        };
        for (String type : ALL.split(";")) {
            table("t", "id STRING, m %s METADATA FROM '%s'".formatted(type, key), options);
            String insert = "INSERT INTO t (id) VALUES ('1')";

            if (List.of(taken.split(";")).contains(type)) {
                assertThat(sql.compilePlanSql(insert).asJsonString()).contains(key);
            } else {
                assertThat(refusal(insert))
                        .as(type)
                        .contains("Column `m` gives '" + key + "' as", "Declare the column");
            }
            sql.executeSql("DROP TABLE t");
        }
    }

    @Test
    void taskIdOfEachTypeIsNamedAfterItsWholeValue() throws Exception {
        Map<String, String> texts = new HashMap<>();
        texts.put("BOOLEAN|TRUE", "TRUE");
        texts.put("BIGINT|9007199254740993", "9007199254740993");
        texts.put("DECIMAL(9, 2)|19.90", "19.90");
        texts.put("DOUBLE|0.1E0 + 0.2E0", "0.30000000000000004");
        texts.put("DATE|DATE '2026-03-01'", "2026-03-01");
        texts.put("TIMESTAMP(3)|TIMESTAMP '2026-03-01 08:30:00.251'", "2026-03-01 08:30:00.251");
        texts.put("BINARY(2)|x'c3a9'", "é");
        List<String> inserts = new ArrayList<>();
        List<String> ids = new ArrayList<>();
        for (var text : texts.entrySet()) {
            String[] typeAndValue = text.getKey().split("\\|");
            table("t" + ids.size(), "id STRING, `task-id` " + typeAndValue[0] + " METADATA");
            inserts.add("INSERT INTO t%s VALUES ('a', %s)".formatted(ids.size(), typeAndValue[1]));
            ids.add(sha256(text.getValue()));
        }

        run(inserts.toArray(String[]::new));

        assertThat(EMULATOR.tasks())
                .extracting(RecordedTask::id)
                .containsExactlyInAnyOrderElementsOf(ids);
    }

    /** Case 6 of RFC 4231. */
    @Test
    void binarySigningKeyIsTakenAsItIs() throws Exception {
        table(
                "t",
                "body STRING, `signing-key` BYTES METADATA",
                "format=raw",
                "http.signature.header=X-Sign");

        run(
                "INSERT INTO t VALUES ('Test Using Larger Than Block-Size Key - Hash Key First', x'"
                        + "aa".repeat(131)
                        + "')");

        assertThat(onlyTask(Strings.QUEUE).header("X-Sign"))
                .hasValue("60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54");
    }

    @Test
    void numberThatFitsNoIntIsABadRow() throws Exception {
        String deadline = " METADATA FROM 'dispatch-deadline-seconds'";
        table("wide", "id STRING, n BIGINT" + deadline, withDeadLetters());
        table("text", "id STRING, n STRING" + deadline, withDeadLetters());

        run(
                "INSERT INTO wide VALUES ('a', 30), ('wraps to 30', 4294967326)",
                "INSERT INTO text VALUES ('b', ' 30 '), ('c', '30.7'), ('d', 'long')");

        assertThat(EMULATOR.tasks())
                .extracting(task -> task.dispatchDeadline().toSeconds())
                .containsExactly(30L, 30L);
        assertThat(deadLetters())
                .extracting(letter -> letter.get("code").asText())
                .hasSize(3)
                .containsOnly("bad-dispatch-deadline");
    }

    @Test
    void textWithoutAnOffsetIsReadAsFlinkCastsIt() throws Exception {
        sql.getConfig().setLocalTimeZone(ZoneId.of("America/New_York"));
        String url = "http.url=" + URL + "?at={due}";
        table("ours", "id STRING, due STRING METADATA FROM 'schedule-time'", "queue=a", url);
        table(
                "flinks",
                "id STRING, due TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time'",
                "queue=b",
                url);
        view(
                "v",
                rows(
                        "2026-03-01",
                        "2026-3-1 8:5:7",
                        "2026-03-01 08:30:00.123456789",
                        "2026-03-01 24:00:00",
                        "2026-03-08 02:30:00",
                        "2025-11-02 01:30:00"));

        run(
                "INSERT INTO ours SELECT f0, f0 FROM v",
                "INSERT INTO flinks SELECT f0, CAST(f0 AS TIMESTAMP_LTZ(6)) FROM v");

        assertThat(times("a")).hasSize(6).isEqualTo(times("b"));
        assertThat(EMULATOR.tasks("a"))
                .extracting(RecordedTask::url)
                .containsExactlyInAnyOrderElementsOf(
                        EMULATOR.tasks("b").stream().map(RecordedTask::url).toList());
    }

    @Test
    void textWithAnOffsetIsThatInstantAndOtherTextIsABadRow() throws Exception {
        table(
                "t",
                "id STRING, due STRING METADATA FROM 'schedule-time'",
                withDeadLetters("queue=a"));
        String[] good = {
            "2026-03-01T08:30:00Z",
            " 2026-03-01t08:30:00.000z",
            "2026-03-01T17:30+09:00",
            "2026-03-01 17:30:00+09",
            "2026-03-01 03:00:00 -0530",
            "2026-03-01T08:30:00"
        };
        String[] bad = {
            "",
            "soon",
            "1772353800",
            "2026-02-30",
            "2026-03-01T25:00:00Z",
            "03/01/2026",
            "2026-03-01T08:30:00 CET",
            "2026-03-01T08",
            "2026-03-01+09:00"
        };
        view("v", rows(Stream.concat(Stream.of(good), Stream.of(bad)).toArray(String[]::new)));

        run("INSERT INTO t SELECT f0, f0 FROM v");

        assertThat(times("a").values())
                .hasSize(good.length)
                .containsOnly(Instant.parse("2026-03-01T08:30:00Z"));
        assertThat(reasons())
                .hasSize(bad.length)
                .allMatch(
                        reason -> reason.contains("column `due`") && reason.contains("is no time"));
    }

    @Test
    void firstTimeBefore2000IsLoggedWithAHint() throws Exception {
        table("t", "id STRING, due TIMESTAMP_LTZ(3) METADATA FROM 'schedule-time'");

        run(
                "INSERT INTO t SELECT 'a', TO_TIMESTAMP_LTZ(n, 3) FROM (VALUES 1772353800000,"
                        + " 1772353800, 1772353801) AS v (n)");

        assertThat(EMULATOR.taskCount()).isEqualTo(3);
        assertThat(logs.containing("epoch seconds read as milliseconds"))
                .singleElement()
                .asString()
                .contains("1970-01-21");
    }

    private static Row[] rows(String... texts) {
        return Stream.of(texts).map(Row::of).toArray(Row[]::new);
    }

    private static Map<String, Instant> times(String queue) {
        return EMULATOR.tasks(queue).stream()
                .collect(
                        Collectors.toMap(
                                RecordedTask::bodyAsString,
                                task -> task.requestedScheduleTime().orElseThrow()));
    }
}
