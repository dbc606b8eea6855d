package dev.flinknative.cloudtasks.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

import java.util.List;
import java.util.stream.Stream;

class BodiesTest extends SqlTestBase {
    private static final String FORM = "application/x-www-form-urlencoded";

    @Test
    void flinksFormatsArriveByteForByte() throws Exception {
        String id = ", id STRING METADATA FROM 'task-id'";
        table(
                "j",
                """
                customer ROW<name STRING, city STRING>, items ARRAY<ROW<sku STRING, n INT>>,
                tags MAP<STRING, STRING>, note STRING
                """
                        + id,
                "queue=a");
        table(
                "c",
                "a STRING, b STRING, c STRING" + id,
                "queue=b",
                "format=csv",
                "csv.field-delimiter=|",
                "csv.null-literal=NULL");
        table("text", "s STRING" + id, "queue=c", "format=raw", "raw.charset=UTF-16BE");
        table("bin", "b VARBINARY(4)" + id, "queue=d", "format=raw");
        table("av", "o STRING NOT NULL, n INT NOT NULL, paid BOOLEAN NOT NULL" + id, "format=avro");

        run(
                """
                INSERT INTO j SELECT ROW('say "hi"', '東京'), ARRAY[ROW('a', 1), ROW('b', 2)],
                  MAP['k', 'v'], CAST(NULL AS STRING), '1'
                """,
                "INSERT INTO c VALUES ('o-7', CAST(NULL AS STRING), 'say \"hi\"' || CHR(10) ||"
                        + " 'bye', '1')",
                "INSERT INTO text VALUES ('東京', '1')",
                "INSERT INTO bin VALUES (x'00FF800A', '1')",
                "INSERT INTO av VALUES ('o-7', 3, TRUE, '1')");

        assertThat(onlyTask("a").body())
                .isEqualTo(
                        """
                        {"customer":{"name":"say \\"hi\\"","city":"東京"},\
                        "items":[{"sku":"a","n":1},{"sku":"b","n":2}],"tags":{"k":"v"},"note":null}\
                        """
                                .getBytes(UTF_8));
        assertThat(onlyTask("b").bodyAsString()).isEqualTo("\"o-7\"|NULL|\"say \"\"hi\"\"\nbye\"");
        assertThat(onlyTask("c").body()).asHexString().isEqualTo("67714EAC");
        assertThat(onlyTask("d").body()).asHexString().isEqualTo("00FF800A");
        assertThat(onlyTask(Strings.QUEUE).body()).asHexString().isEqualTo("066F2D370601");
        assertThat(EMULATOR.tasks()).allMatch(task -> task.header("Content-Type").isEmpty());
    }

    @Test
    void formatOptionKeepsItsSpacesAndAMissingMediaTypeIsWarnedOfOnce() throws Exception {
        table("t", "a STRING, b STRING", "format=csv", "csv.null-literal= - ");
        view("v", Row.of("x", null), Row.of("y", null));

        run("INSERT INTO t SELECT * FROM v");

        assertThat(Strings.bodies(EMULATOR.tasks())).containsExactlyInAnyOrder("x, - ", "y, - ");
        assertThat(logs.containing("no Content-Type")).hasSize(1);
    }

    @Test
    void onlyMethodsWithABodyRunTheFormat() throws Exception {
        // The format throws on this map's NULL key, so a dead letter shows that it ran.
        String columns = "m MAP<STRING, STRING>, verb STRING METADATA FROM 'http-method'";
        table("http", columns, withDeadLetters("queue=a"));
        table(
                "gae",
                columns,
                withDeadLetters("queue=b", "target.type=app-engine", "app-engine.relative-uri=/"));
        view(
                "v",
                Stream.of("post", "Get", "HEAD", "put", "delete", "patch", "options", null)
                        .map(verb -> Row.of((Object) verb))
                        .toArray(Row[]::new));
        String rows = " SELECT MAP[NULLIF(f0, f0), 'v'], f0 FROM v";

        run("INSERT INTO http" + rows, "INSERT INTO gae" + rows);

        assertThat(EMULATOR.tasks("a"))
                .extracting(RecordedTask::method)
                .containsExactlyInAnyOrder("GET", "HEAD", "DELETE", "OPTIONS");
        assertThat(EMULATOR.tasks("b"))
                .extracting(RecordedTask::method)
                .containsExactlyInAnyOrder("GET", "HEAD", "DELETE", "OPTIONS");
        assertThat(EMULATOR.tasks()).allMatch(task -> task.body().length == 0);
        assertThat(reasons())
                .hasSize(8)
                .allMatch(reason -> reason.startsWith("Format 'json' threw"));
    }

    @Test
    void bodyOfOneRowDoesNotStayForTheNextAndAFixedGetNeedsNoFormat() throws Exception {
        table(
                "mixed",
                "s STRING, verb STRING METADATA FROM 'http-method'",
                "queue=a",
                "format=raw",
                "http.method=PUT");
        table("bare", "id STRING", "queue=b", "-format", "http.method=get");
        view(
                "v",
                Row.of("1", "PATCH"),
                Row.of("2", "GET"),
                Row.of("3", null),
                Row.of(null, "POST"));

        run("INSERT INTO mixed SELECT * FROM v", "INSERT INTO bare VALUES ('1')");

        assertThat(EMULATOR.tasks("a"))
                .extracting(task -> task.method() + " " + task.bodyAsString())
                .containsExactlyInAnyOrder("PATCH 1", "GET ", "PUT 3", "POST ");
        assertThat(onlyTask("b").method()).isEqualTo("GET");
    }

    @Test
    void rowThatAvroWritesHalfOfDoesNotSpoilTheNextBody() throws Exception {
        table(
                "t",
                "id STRING NOT NULL, r ROW<n INT NOT NULL> NOT NULL",
                withDeadLetters("format=avro"));
        view(
                "v",
                List.of(Types.STRING, Types.ROW(Types.INT)),
                Row.of("bad", Row.of((Object) null)),
                Row.of("ok", Row.of(3)));
        sql.createTemporaryFunction("AS_NOT_NULL", ClaimNotNull.class);

        run("INSERT INTO t SELECT f0, AS_NOT_NULL(f1) FROM v");

        assertThat(reasons()).singleElement().asString().startsWith("Format 'avro' threw");
        assertThat(onlyTask(Strings.QUEUE).body()).asHexString().isEqualTo("046F6B06");
    }

    @Test
    void formRepeatsArraysLeavesOutNullsAndNamesItsMediaType() throws Exception {
        table(
                "t",
                "note STRING, `tags[]` ARRAY<STRING>, n INT, id STRING METADATA FROM 'task-id'",
                withDeadLetters("format=form-urlencoded", "queue=a"));
        table(
                "charset",
                "s STRING",
                "format=form-urlencoded",
                "queue=b",
                "http.headers.content-type=" + FORM + "; charset=utf-8");
        view(
                "v",
                List.of(Types.STRING, Types.OBJECT_ARRAY(Types.STRING), Types.INT, Types.STRING),
                Row.of("東京 +&=%😀", new String[] {"a", "b c"}, 7, "1"),
                Row.of("private", new String[] {"a", null}, 7, "2"),
                Row.of("", new String[0], null, "3"),
                Row.of(null, null, -1, "4"));

        run("INSERT INTO t SELECT * FROM v", "INSERT INTO charset VALUES ('x')");

        assertThat(Strings.bodies(EMULATOR.tasks("a")))
                .containsExactlyInAnyOrder(
                        "note=%E6%9D%B1%E4%BA%AC+%2B%26%3D%25%F0%9F%98%80&tags%5B%5D=a&tags%5B%5D=b+c&n=7",
                        "note=", "n=-1");
        assertThat(EMULATOR.tasks("a"))
                .allSatisfy(task -> assertThat(task.header("Content-Type")).contains(FORM));
        assertThat(onlyTask("b").header("Content-Type")).contains(FORM + "; charset=utf-8");
        assertThat(reasons())
                .singleElement()
                .asString()
                .contains("column `tags[]`", "NULL")
                .doesNotContain("private");
        assertThat(logs.containing("no Content-Type")).isEmpty();
    }

    /** Lets a NULL into a nested NOT NULL field, as a careless source does. */
    public static final class ClaimNotNull extends ScalarFunction {
        @DataTypeHint(value = "ROW<n INT NOT NULL> NOT NULL", bridgedTo = RowData.class)
        public RowData eval(@DataTypeHint("ROW<f0 INT>") Row row) {
            return GenericRowData.of(row.getField(0));
        }
    }
}
