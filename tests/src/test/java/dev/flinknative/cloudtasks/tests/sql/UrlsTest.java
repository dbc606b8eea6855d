package dev.flinknative.cloudtasks.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

import java.time.ZoneId;
import java.util.List;
import java.util.stream.Stream;

class UrlsTest extends SqlTestBase {
    @Test
    void eachValueIsEncodedOnceAndStaysInItsPlace() throws Exception {
        String template = "/orders/{order_id}?tenant={tenant}";
        String columns = "order_id STRING, tenant STRING";
        table("http", columns, "queue=a", "http.url=https://api.example.com" + template);
        table(
                "gae",
                columns,
                "queue=b",
                "target.type=app-engine",
                "app-engine.relative-uri=" + template);
        view(
                "v",
                Row.of("a/b", "x&admin=1"),
                Row.of("50%", "a+b c"),
                Row.of("東京 1?x", "#"),
                Row.of("../admin", ""),
                Row.of("%2F{tenant}", ".."));

        run("INSERT INTO http SELECT * FROM v", "INSERT INTO gae SELECT * FROM v");

        List<String> expected =
                List.of(
                        "/orders/a%2Fb?tenant=x%26admin%3D1",
                        "/orders/50%25?tenant=a%2Bb%20c",
                        "/orders/%E6%9D%B1%E4%BA%AC%201%3Fx?tenant=%23",
                        "/orders/..%2Fadmin?tenant=",
                        "/orders/%252F%7Btenant%7D?tenant=..");
        assertThat(urls("a"))
                .containsExactlyInAnyOrderElementsOf(
                        expected.stream().map("https://api.example.com"::concat).toList());
        assertThat(EMULATOR.tasks("b"))
                .extracting(RecordedTask::relativeUri)
                .containsExactlyInAnyOrderElementsOf(expected);
    }

    @Test
    void nullEmptyAndDotSegmentsAreBadRows() throws Exception {
        table(
                "t",
                "id STRING, q STRING",
                withDeadLetters("http.url=https://api.example.com/c/{id}/hook?q={q}"));
        view(
                "v",
                Row.of("", "1"),
                Row.of(".", "1"),
                Row.of("..", "1"),
                Row.of(null, "1"),
                Row.of("1", null),
                Row.of("...", "1"));

        run("INSERT INTO t SELECT * FROM v");

        assertThat(urls(Strings.QUEUE)).containsExactly("https://api.example.com/c/.../hook?q=1");
        assertThat(reasons())
                .hasSize(5)
                .anyMatch(r -> r.contains("{id} is NULL"))
                .anyMatch(r -> r.contains("{q} is NULL"))
                .filteredOn(reason -> reason.contains("{id} makes a path segment"))
                .hasSize(3);
    }

    @Test
    void numbersBooleansTimesAndMetadataFillPlaceholders() throws Exception {
        sql.getConfig().setLocalTimeZone(ZoneId.of("Asia/Tokyo"));
        table(
                "t",
                """
                i BIGINT, d DECIMAL(20, 9), f DOUBLE, b BOOLEAN, dt DATE, t TIME, ts TIMESTAMP(3),
                ltz TIMESTAMP_LTZ(3), id STRING METADATA FROM 'task-id'
                """,
                "-format",
                "http.method=GET",
                "http.url=https://h.test/{i}/{d}/{f}/{b}/{dt}/{id}?t={t}&ts={ts}&ltz={ltz}&a=%7Bi%7D");

        run(
                """
                INSERT INTO t VALUES (-42, 0.000000010, 1.5, TRUE, DATE '2026-03-01', TIME '08:30:00',
                  TIMESTAMP '2026-03-01 08:30:00.250', TO_TIMESTAMP_LTZ(0, 3), 'e-1')
                """);

        assertThat(urls(Strings.QUEUE))
                .containsExactly(
                        "https://h.test/-42/0.000000010/1.5/true/2026-03-01/e-1?t=08%3A30%3A00"
                            + "&ts=2026-03-01T08%3A30%3A00.25&ltz=1970-01-01T00%3A00%3A00Z&a=%7Bi%7D");
    }

    @Test
    void pathTemplateIsAppendedToTheRowsUrlAndAWholeOneIsOverridden() throws Exception {
        String columns = "id STRING, `url` STRING METADATA";
        table("appended", columns, withDeadLetters("queue=a", "http.url=/orders/{id}"));
        table("replaced", columns, "queue=b", "http.url=https://fixed.test/{id}");
        view(
                "v",
                Row.of("../1", "https://one.test/api/"),
                Row.of("2", "https://two.test/{id}"),
                Row.of("3", null),
                Row.of("4", "https://four.test/?key=k"));

        run("INSERT INTO appended SELECT * FROM v", "INSERT INTO replaced SELECT * FROM v");

        assertThat(urls("a"))
                .containsExactlyInAnyOrder(
                        "https://one.test/api/orders/..%2F1",
                        "https://two.test/{id}/orders/2", "https://four.test/orders/4?key=k");
        assertThat(reasons()).hasSize(1).allMatch(reason -> reason.contains("column `url`"));
        assertThat(urls("b"))
                .containsExactlyInAnyOrder(
                        "https://one.test/api/",
                        "https://two.test/{id}",
                        "https://fixed.test/3",
                        "https://four.test/?key=k");
    }

    @Test
    void onlyListedHostsPassHoweverTheOthersAreSpelt() throws Exception {
        List<String> allowed =
                List.of(
                        "https://api.example.com/",
                        "https://API.Example.COM:8443/x",
                        "https://a.b.hooks.example.com/");
        List<String> refused =
                List.of(
                        "https://api.example.com@other.test/",
                        "https://other.test@api.example.com/",
                        "https://api.example.com.other.test/",
                        "https://api.example.com\\@other.test/",
                        "https://other.test\\.hooks.example.com/",
                        "https://other.test#.hooks.example.com/",
                        "https://other.test?api.example.com",
                        "https://api%2Eexample.com/",
                        "https://api。example.com/",
                        "https://api.exam\tple.com/",
                        "https:///api.example.com/",
                        "https://hooks.example.com/",
                        "https://otherhooks.example.com/");
        table(
                "t",
                "`url` STRING METADATA",
                withDeadLetters(
                        "-http.url", "http.allowed-hosts=api.example.com;*.hooks.example.com"));
        view(
                "v",
                Stream.concat(allowed.stream(), refused.stream()).map(Row::of).toArray(Row[]::new));

        run("INSERT INTO t SELECT * FROM v");

        assertThat(urls(Strings.QUEUE)).containsExactlyInAnyOrderElementsOf(allowed);
        assertThat(reasons()).hasSameSizeAs(refused);
        assertThat(reasons())
                .anyMatch(r -> r.contains("'other.test' is not allowed: 'http.allowed-hosts'"));
    }

    private static List<String> urls(String queue) {
        return EMULATOR.tasks(queue).stream().map(RecordedTask::url).toList();
    }
}
