package dev.flinknative.cloudtasks.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinknative.cloudtasks.BodySignature;
import dev.flinknative.cloudtasks.DeadLetterQueue;
import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.TaskRetry;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.support.Feed;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.LocalFlink;
import dev.flinknative.cloudtasks.tests.support.RecordingHandler;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** Retries, signatures and excluded columns, as the handler meets them. */
class WebhookFeaturesTest extends SqlTestBase {
    private static final String HEADER = "X-Hub-Signature-256";
    private static final String DUE = ", due TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time'";

    @RegisterExtension final RecordingHandler handler = new RecordingHandler();

    /** With a lead time, the rows' tasks are held until the input ends. */
    enum Mode {
        AT_LEAST_ONCE(),
        EXACTLY_ONCE("sink.delivery-guarantee=exactly-once"),
        HELD("sink.schedule.lead-time=1 s"),
        HELD_EXACTLY_ONCE("sink.schedule.lead-time=1 s", "sink.delivery-guarantee=exactly-once");

        private final String[] options;

        Mode(String... options) {
            this.options = options;
        }

        String[] with(String... more) {
            return Stream.of(options, more).flatMap(Stream::of).toArray(String[]::new);
        }
    }

    @BeforeEach
    void checkpoint() {
        env.enableCheckpointing(60_000);
    }

    @ParameterizedTest
    @EnumSource
    void handlerThatAlwaysFailsIsCalledAsOftenAsItsTaskSays(Mode mode) throws Exception {
        handler.answer(500);
        table(
                "hooks",
                "id STRING, attempts INT METADATA FROM 'retry-max-attempts'" + DUE,
                mode.with(
                        "http.url=" + handler.url("/{id}"),
                        "body.exclude-columns=id",
                        "task.retry.max-attempts=3",
                        "task.retry.min-backoff=1 ms",
                        "task.retry.max-backoff=2 ms"));
        view("input", List.of(Types.STRING, Types.INT), Row.of("table", null), Row.of("row", 5));

        runAndDeliver("INSERT INTO hooks SELECT *, %s FROM input");

        EMULATOR.awaitTasks(RecordedTask.State.FAILED, 2);
        assertThat(
                        handler.await(8).stream()
                                .collect(
                                        Collectors.groupingBy(
                                                RecordingHandler.Request::target,
                                                Collectors.counting())))
                .isEqualTo(Map.of("/table", 3L, "/row", 5L));
    }

    @ParameterizedTest
    @EnumSource
    void handlerVerifiesEachBodyWithItsTenantsKeyOrTheSinks(Mode mode) throws Exception {
        Path key = Files.writeString(folder.resolve("key"), "sinks-own\n");
        table(
                "hooks",
                "tenant STRING, text STRING, secret STRING METADATA FROM 'signing-key'" + DUE,
                mode.with(
                        "http.url=" + handler.url("/{tenant}"),
                        "format=raw",
                        "body.exclude-columns= `tenant`; ",
                        "http.signature.header=" + HEADER,
                        "http.signature.key=file:" + key,
                        "http.signature.prefix=sha256="));
        view("input", Row.of("zoe", "Zoë 🎉", "clé-of-zoe"), Row.of("other", "plain", null));

        runAndDeliver("INSERT INTO hooks SELECT *, %s FROM input");

        List<RecordingHandler.Request> requests = handler.await(2);
        assertThat(requests)
                .extracting(RecordingHandler.Request::text)
                .containsExactlyInAnyOrder("Zoë 🎉", "plain");
        for (RecordingHandler.Request request : requests) {
            byte[] mac =
                    hmac(
                            request.target().equals("/zoe") ? "clé-of-zoe" : "sinks-own",
                            request.body());
            assertThat(request.header(HEADER)).isEqualTo("sha256=" + HexFormat.of().formatHex(mac));
        }
    }

    @Test
    void dataStreamSignsAndSetsRetriesToo() throws Exception {
        handler.answer(500);
        TaskRetry quick =
                TaskRetry.builder()
                        .maxAttempts(9)
                        .minBackoff(Duration.ofMillis(1))
                        .maxBackoff(Duration.ofMillis(1))
                        .build();
        env.fromData("2")
                .sinkTo(
                        Strings.sink(EMULATOR)
                                .serializer(
                                        Strings.target(handler.url("/"))
                                                .withRetry(quick)
                                                .withRetry(
                                                        row ->
                                                                TaskRetry.builder()
                                                                        .maxAttempts(
                                                                                Integer.parseInt(
                                                                                        row))
                                                                        .build()))
                                .signature(
                                        BodySignature.hmacSha256("Authorization")
                                                .withEncoding(BodySignature.Encoding.BASE64)
                                                .withPrefix("HMAC "))
                                .signingKeyExtractor(row -> "key-" + row)
                                .build());
        FLINK.start(env).awaitFinished();
        EMULATOR.resumeQueue(Strings.QUEUE);

        EMULATOR.awaitTasks(RecordedTask.State.FAILED, 1);
        String signature =
                "HMAC " + Base64.getEncoder().encodeToString(hmac("key-2", "2".getBytes(UTF_8)));
        assertThat(handler.await(2))
                .extracting(request -> request.header("Authorization"))
                .containsExactly(signature, signature);
    }

    @Test
    void heldTaskIsSignedWithTheKeyThatTheFileHasWhenItIsSent() throws Exception {
        Path key = Files.writeString(folder.resolve("key"), "before");
        Feed<String> feed = Feed.ofStrings().send("held");
        Instant tomorrow = Instant.now().plus(Duration.ofDays(1));
        env.enableCheckpointing(1000).configure(LocalFlink.retainingCheckpointsIn(folder));
        feed.in(env)
                .sinkTo(
                        Strings.sink(EMULATOR)
                                .serializer(
                                        Strings.target()
                                                .withScheduleTime(
                                                        row ->
                                                                row.equals("held")
                                                                        ? tomorrow
                                                                        : null))
                                .signature(BodySignature.hmacSha256(HEADER).withKey("file:" + key))
                                .leadTime(Duration.ofSeconds(1))
                                .build())
                .uid("sink");
        Job job = FLINK.start(env);
        job.awaitMetric("heldRows", 1);

        Files.move(
                Files.writeString(folder.resolve("new"), "after"),
                key,
                StandardCopyOption.ATOMIC_MOVE);
        job.await(
                "the new key signs",
                () -> {
                    feed.send("now");
                    return EMULATOR.tasks().stream().anyMatch(task -> isSigned(task, "after"));
                });
        feed.end();
        job.awaitFinished();

        assertThat(EMULATOR.tasks())
                .filteredOn(task -> task.bodyAsString().equals("held"))
                .singleElement()
                .matches(task -> isSigned(task, "after"));
    }

    @ParameterizedTest
    @EnumSource(names = {"AT_LEAST_ONCE", "HELD_EXACTLY_ONCE"})
    void rowsKeyIsInNoDeadLetterOrLogEvenIfTheRowCannotBeRead(Mode mode) throws Exception {
        table(
                "hooks",
                "tags MAP<STRING, STRING>, attempts INT METADATA FROM 'retry-max-attempts', secret"
                        + " STRING METADATA FROM 'signing-key'"
                        + DUE,
                withDeadLetters(mode.with("http.signature.header=" + HEADER)));
        view(
                "input",
                List.of(Types.MAP(Types.STRING, Types.STRING), Types.INT, Types.STRING),
                Row.of(Collections.singletonMap(null, "null key"), 1, "hunter2"),
                Row.of(Map.of(), -2, "hunter2"),
                Row.of(Map.of(), 1, null));

        run("INSERT INTO hooks SELECT *, CURRENT_TIMESTAMP FROM input");

        assertThat(deadLetters())
                .extracting(letter -> letter.get("code").asText())
                .containsExactlyInAnyOrder("unreadable-row", "bad-retry", "bad-signing-key");
        assertThat(deadLetters())
                .allMatch(letter -> letter.get("sink").asText().endsWith(".hooks"));
        assertThat(deadLetters().toString() + logs.all())
                .contains("null key")
                .doesNotContain("hunter2");
    }

    @Test
    void elementsTextIsInNoDeadLetterIfItMayHoldItsKey() throws Exception {
        env.fromData("hunter2")
                .sinkTo(
                        Strings.sink(EMULATOR)
                                .serializer(
                                        row -> {
                                            throw new IOException(row);
                                        })
                                .signature(BodySignature.hmacSha256(HEADER))
                                .signingKeyExtractor(row -> row)
                                .failedTaskHandler(
                                        FailureHandler.sendToDeadLetterQueue(
                                                DeadLetterQueue.files(
                                                        folder.resolve("dead").toString())))
                                .build())
                .name("partners");
        FLINK.start(env).awaitFinished();

        assertThat(deadLetters())
                .extracting(letter -> letter.get("sink").asText())
                .containsExactly("partners");
        assertThat(deadLetters() + logs.all()).doesNotContain("hunter2");
    }

    @Test
    void keyedReminderLeavesItsKeyOutOfTheBodyAndItsDeadLetterNamesIt() throws Exception {
        table(
                "hooks",
                "id STRING, data STRING, attempts INT METADATA FROM 'retry-max-attempts'"
                        + DUE
                        + ", PRIMARY KEY (id) NOT ENFORCED",
                withDeadLetters(
                        "body.exclude-columns=id",
                        "sink.schedule.lead-time=1 s",
                        "sink.schedule.max-lateness=1 d"));
        view(
                "input",
                List.of(Types.STRING, Types.STRING, Types.INT),
                Row.of("a", "hello", 1),
                Row.of("b", "bad", -2));

        run("INSERT INTO hooks SELECT *, CURRENT_TIMESTAMP + INTERVAL '1' HOUR FROM input");

        assertThat(onlyTask(Strings.QUEUE).bodyAsString()).isEqualTo("{\"data\":\"hello\"}");
        assertThat(deadLetters())
                .extracting(letter -> letter.get("key").asText())
                .containsExactly("b");
    }

    @ParameterizedTest
    @ValueSource(strings = {"at-least-once", "exactly-once"})
    void changelogFormatMakesATaskForEachChange(String guarantee) throws Exception {
        table(
                "changes",
                "k STRING, n BIGINT, id STRING METADATA FROM 'task-id', PRIMARY KEY (k) NOT"
                        + " ENFORCED",
                "format=debezium-json",
                "sink.delivery-guarantee=" + guarantee);
        view("input", Row.of("a"), Row.of("a"));

        run(
                "INSERT INTO changes SELECT f0, COUNT(*), f0 || CAST(COUNT(*) AS STRING) FROM input"
                        + " GROUP BY f0");

        assertThat(Strings.bodies(EMULATOR.tasks()))
                .containsExactlyInAnyOrder(
                        "{\"before\":null,\"after\":{\"k\":\"a\",\"n\":1},\"op\":\"c\"}",
                        "{\"before\":{\"k\":\"a\",\"n\":1},\"after\":null,\"op\":\"d\"}",
                        "{\"before\":null,\"after\":{\"k\":\"a\",\"n\":2},\"op\":\"c\"}");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            textBlock =
                    """
                    task.retry.max-attempts=-2                              | 'task.retry.*': max-attempts is -2
                    task.retry.max-duration=1500 ms                         | use whole seconds
                    retry.max-attempts=3                                    | Did you mean 'task.retry.max-attempts'
                    max-attempts=3                                          | Did you mean 'task.retry.max-attempts'
                    http.signature.header=X                                 | The signature has no key
                    http.signature.key=env:KEY                              | no effect without 'http.signature.header'
                    http.signature.header=X,http.signature.key=hunter2      | write env:VARIABLE or file:PATH
                    http.signature.header=X,http.signature.key=file:/k/{id} | 'signing-key' or 'headers'
                    http.secret-headers.X=file:/keys/{id}                   | 'signing-key' or 'headers'
                    body.exclude-columns=ID                                 | names `ID`, which is no physical column. Those are [id]
                    format=debezium-json,sink.schedule.lead-time=1 s        | cannot go with 'format' = 'debezium-json'
                    """)
    void mistakeIsRefusedAtPlanning(String options, String message) {
        table("hooks", "id STRING" + DUE, options.split(","));

        assertThat(refusal("INSERT INTO hooks SELECT 'a', CURRENT_TIMESTAMP"))
                .contains(message)
                .doesNotContain("hunter2");
    }

    /** Takes an INSERT with a place for the schedule time. */
    private void runAndDeliver(String insert) throws Exception {
        run(insert.formatted("CURRENT_TIMESTAMP + INTERVAL '10' MINUTE"));
        EMULATOR.advanceClock(Duration.ofMinutes(11));
        EMULATOR.resumeQueue(Strings.QUEUE);
    }

    private static boolean isSigned(RecordedTask task, String key) {
        return HexFormat.of().formatHex(hmac(key, task.body())).equals(task.headers().get(HEADER));
    }

    private static byte[] hmac(String key, byte[] body) {
        try {
            Mac mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(key.getBytes(UTF_8), "HmacSHA256"));
            return mac.doFinal(body);
        } catch (GeneralSecurityException e) {
            throw new AssertionError(e);
        }
    }
}
