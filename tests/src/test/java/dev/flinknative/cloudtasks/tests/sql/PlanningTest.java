package dev.flinknative.cloudtasks.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

import java.util.stream.Stream;

class PlanningTest extends SqlTestBase {
    private static final String INSERT = "INSERT INTO t (id) VALUES ('1')";
    private static final String GAE = "target.type=app-engine";
    private static final String ROW_URL = ", `url` STRING METADATA";
    private static final String DUE = ", due TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time'";
    private static final String OIDC = "http.oidc.service-account-email=" + ACCOUNT;

    /** The columns after {@code id}, the options between bars, and what the message must hold. */
    private static Arguments mistake(String columns, String options, String... message) {
        return Arguments.of(columns, options, message);
    }

    static Stream<Arguments> mistakes() {
        return Stream.of(
                mistake("", "-queue", "no queue", "Set 'queue'"),
                mistake("", "-project", "'rows' for 'queue'", "needs 'project' and 'location'"),
                mistake(
                        "",
                        "queue=my_queue",
                        "'my_queue' for 'queue'",
                        "letters, digits or hyphens"),
                mistake("", "queue=" + EXAMPLES_QUEUE, "'project' is 'test-project'"),
                mistake("", "-http.url", "Set 'http.url'"),
                mistake(
                        "",
                        "http.url=api.example.com/x",
                        "'api.example.com/x' for 'http.url'",
                        "start with http"),
                mistake("", "http.url=https://api.example.com/a b", "a space; write %20"),
                mistake("", "http.url=https://api.example.com:99999/", "invalid port"),
                mistake("", "http.url=https://{id}.example.com/", "{id} is in the scheme or host"),
                mistake("", "http.url={id}://example.com/", "{id} is in the scheme or host"),
                mistake(
                        "",
                        "http.url=https://example.com/{ID}",
                        "{ID} names no column",
                        "write {id}"),
                mistake("", "http.url=/orders/{id}", "rows have none"),
                mistake(
                        ", m MAP<INT, INT>",
                        "http.url=https://example.com/{m}",
                        "column `m` of type MAP<INT, INT>"),
                mistake("", "http.allowed-hosts=other.test", "'api.example.com' is not allowed"),
                mistake("", "http.allowed-hosts=https://api.example.com", "without scheme"),
                mistake("", "http.method=FETCH", "'http.method'", "'FETCH'", "use POST, GET"),
                mistake("", "http.headers.X Y=1", "'http.headers'", "letters, digits and hyphens"),
                mistake(
                        "",
                        "http.headers=X-A:1|http.headers.x-a=2",
                        "'http.headers.X-A' and 'http.headers.x-a'"),
                mistake("", OIDC + "|http.oauth.service-account-email=" + ACCOUNT, "not both"),
                mistake(
                        "",
                        "http.oidc.audience=https://a.test",
                        "'http.oidc.service-account-email'"),
                mistake(
                        "",
                        "dispatch-deadline=30",
                        "'dispatch-deadline'",
                        "30 ms",
                        "15 s to 30 min"),
                mistake(ROW_URL, "-format|-http.url", "needs a 'format'"),
                mistake("", "-format", "needs a 'format'", "is POST"),
                mistake(
                        ", v STRING METADATA FROM 'http-method'",
                        "-format|http.method=GET",
                        "column `v` may choose"),
                mistake("", "format=jsno", "'jsno' for 'format'", "\njson\n"),
                mistake(
                        ", r ROW<a INT>",
                        "format=form-urlencoded",
                        "column `r` of type ROW<`a` INT>"),
                mistake(
                        "",
                        "format=form-urlencoded|http.headers.Content-Type=text/plain",
                        "contradicts the format"),
                mistake("", "target.type=grpc", "'grpc' for 'target.type'", "http, app-engine"),
                mistake(
                        "",
                        "app-engine.service=s",
                        "'app-engine.service' is for 'target.type' = 'app-engine'"),
                mistake(
                        "",
                        GAE + "|http.headers.A=1",
                        "'http.headers.A' is for 'target.type' = 'http'"),
                mistake(ROW_URL, GAE, "key 'url' of column `url` is for 'target.type' = 'http'"),
                mistake(
                        "",
                        GAE + "|app-engine.relative-uri=tasks",
                        "'app-engine.relative-uri'",
                        "starts with '/'"),
                mistake(
                        ", schedule_time TIMESTAMP_LTZ METADATA",
                        "",
                        "Did you mean METADATA FROM 'schedule-time'?"),
                mistake(
                        "",
                        "service-account-key-file=/key.json",
                        "'emulator-endpoint' cannot go with"),
                mistake(
                        "",
                        "emulator-endpoint=localhost",
                        "'localhost' for 'emulator-endpoint'",
                        "host:port"),
                mistake("", "sink.parallelism=0", "'0' for 'sink.parallelism'", "1 or more"),
                mistake(
                        "",
                        "sink.in-flight.max-tasks=many",
                        "'many' for 'sink.in-flight.max-tasks'",
                        "whole number"),
                mistake(
                        "",
                        "sink.in-flight.max-tasks=-1",
                        "'-1' for 'sink.in-flight.max-tasks'",
                        "1 or more"),
                mistake(
                        "",
                        "sink.in-flight.max-bytes=1.5 GB",
                        "'1.5 GB' for 'sink.in-flight.max-bytes'",
                        "32 MiB"),
                mistake(
                        "",
                        "sink.recovery.timeout=soon",
                        "'soon' for 'sink.recovery.timeout'",
                        "such as 500 ms"),
                mistake(
                        "",
                        "sink.recovery.timeout=999999999999999 d",
                        "for 'sink.recovery.timeout'"),
                mistake(
                        "",
                        "sink.failure-policy=skip",
                        "'skip' for 'sink.failure-policy'",
                        "fail, drop, dead-letter"),
                mistake("", "sink.failure-policy=dead-letter", "set 'sink.dead-letter.path'"),
                mistake(
                        "",
                        "sink.failure-policy=dead-letter|sink.dead-letter.path= ",
                        "give a folder"),
                mistake(
                        "",
                        "sink.dead-letter.path=/dead",
                        "without 'sink.failure-policy' = 'dead-letter'"),
                mistake(
                        "",
                        "sink.staged.max-tasks=5",
                        "without 'sink.delivery-guarantee' = 'exactly-once'"),
                mistake("", "sink.schedule.lead-time=1 h", "METADATA FROM 'schedule-time'"),
                mistake(ROW_URL, OIDC, "the token", "Set 'http.allowed-hosts'"),
                mistake(ROW_URL, "http.secret-headers.X-Key=env:KEY", "Set 'http.allowed-hosts'"),
                mistake(ROW_URL, "http.headers.Authorization=Basic x", "Set 'http.allowed-hosts'"),
                mistake("", "http.headers.X-Id={id}", "only a URL has placeholders"),
                mistake("", "sink.schedule.shared-task-names=true", "has no effect without"),
                mistake(DUE, "sink.schedule.lead-time=31 d", "'sink.schedule.lead-time'", "30 d"),
                mistake(
                        DUE + ", tid STRING METADATA FROM 'task-id', PRIMARY KEY (id) NOT ENFORCED",
                        "sink.schedule.lead-time=1 h",
                        "column `tid` cannot go with the PRIMARY KEY"),
                misspelt("http.ulr", "http.url"),
                misspelt("url", "http.url"),
                misspelt("HTTP.Method", "http.method"),
                misspelt("headers", "http.headers.NAME"),
                misspelt("parallelism", "sink.parallelism"),
                misspelt("sink.failure_policy", "sink.failure-policy"),
                misspelt("http.header.Content-Type", "http.headers.Content-Type"),
                misspelt("headers.X-Tenant", "http.headers.X-Tenant"),
                misspelt("http.secret-header.X-Key", "http.secret-headers.X-Key"),
                misspelt("http.oidc.service-account", "http.oidc.service-account-email"),
                misspelt("sink.lead-time", "sink.schedule.lead-time"),
                mistake("", "sink.audit.path=audit", "The audit path 'audit' is relative"),
                mistake(
                        "",
                        "sink.failure-policy=dead-letter|sink.dead-letter.path=/a|sink.audit.path=/a/b",
                        "give each a folder of its own"),
                misspelt("sink.audit", "sink.audit.path"),
                misspelt("queue.name", "queue"),
                unknown("http.timeout"),
                unknown("queue-name"),
                unknown("topic"),
                unknown("sink.priority"),
                unknown("sink.schedule.foo"),
                unknown("sink.buffer-flush.max-size"),
                mistake(", priority INT METADATA", "", "is unknown. The keys are url, "),
                misspelt("sink.inflight.max-task", "sink.in-flight.max-tasks"),
                misspelt("json.timestamp-format.standart", "json.timestamp-format.standard"));
    }

    private static Arguments unknown(String typed) {
        return mistake("", typed + "=1", "Unknown option '%s'. Remove it".formatted(typed));
    }

    private static Arguments misspelt(String typed, String meant) {
        return mistake(
                "",
                typed + "=1",
                "Unknown option '%s'. Did you mean '%s'?".formatted(typed, meant));
    }

    @ParameterizedTest(name = "{1}{0}")
    @MethodSource("mistakes")
    void mistakeIsRefusedWithItsKeyValueAndFix(String columns, String options, String[] message) {
        table("t", "id STRING" + columns, options.isEmpty() ? new String[0] : options.split("\\|"));

        assertThatThrownBy(() -> sql.executeSql(INSERT)).hasMessageContainingAll(message);
    }

    @Test
    void mistakeIsRefusedInBatchModeAndByCompilePlanToo() {
        String ddl = ddl("t", "id STRING", "http.method=FETCH");
        sql.executeSql(ddl);
        TableEnvironment batch = TableEnvironment.create(EnvironmentSettings.inBatchMode());
        batch.executeSql(ddl);

        assertThatThrownBy(() -> sql.compilePlanSql(INSERT)).hasMessageContaining("'FETCH'");
        assertThatThrownBy(() -> batch.explainSql(INSERT)).hasMessageContaining("'FETCH'");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "sink.schedule.lead-time=1 h"})
    void updatingInputIsRefusedWithoutBothAKeyAndALeadTime(String leadTime) {
        boolean key = leadTime.isEmpty();
        table(
                "t",
                "id STRING, n BIGINT"
                        + DUE
                        + (key ? ", `task-id` STRING METADATA, PRIMARY KEY (id) NOT ENFORCED" : ""),
                key ? "format=json" : leadTime);
        view("v", Row.of("1"));

        assertThat(refusal("INSERT INTO t (id, n) SELECT f0, COUNT(*) FROM v GROUP BY f0"))
                .contains("doesn't support consuming update changes");
    }
}
