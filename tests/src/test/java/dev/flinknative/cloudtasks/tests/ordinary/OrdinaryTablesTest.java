package dev.flinknative.cloudtasks.tests.ordinary;

import static dev.flinknative.cloudtasks.tests.ordinary.OrdinaryJob.ACCOUNT;
import static dev.flinknative.cloudtasks.tests.ordinary.OrdinaryJob.FOX;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.cluster.Stories;
import dev.flinknative.cloudtasks.tests.cluster.Story;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Instant;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Tables that a new user would write are right, or are refused with the line that mends them. */
@Tag(FlinkCluster.TAG)
class OrdinaryTablesTest {
    @RegisterExtension static final Stories STORIES = new Stories();

    private static final String QUEUE = CloudTasksEmulator.queueName(Strings.QUEUE);
    private static final String HOST = "https://a.example.com";
    private static final String DUE =
            "body STRING, due TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time'";
    private static final String KEYED = "k STRING PRIMARY KEY NOT ENFORCED, " + DUE;
    private static final String LEAD_TIME = "sink.schedule.lead-time=1 h";
    private static final String OIDC = "http.oidc.service-account-email=" + ACCOUNT;
    private static final String ROWS_URL = "body STRING, url STRING METADATA";

    /** The HMAC-SHA256 of the fox under the key "key", as Wikipedia's article on HMAC gives it. */
    private static final String FOX_SIGNED =
            "f7bc83f430538424b13298e6aa6fb143ef4d59a14946175997479dbc2d1a3cd8";

    @TestFactory
    List<DynamicTest> stories() {
        return STORIES.sideBySide(
                Map.of(
                        "ids, times, keys, URLs and audiences are right",
                        OrdinaryTablesTest::rightTables,
                        "a replayed letter is signed or is not sent",
                        OrdinaryTablesTest::replay,
                        "an earlier letter waits to be told",
                        OrdinaryTablesTest::replayOfAnEarlierLetter,
                        "credentials are found as people spell them",
                        OrdinaryTablesTest::credentials,
                        "a mistake is refused with its mend",
                        OrdinaryTablesTest::mistakes,
                        "tasks in state need checkpoints unless the input ends",
                        OrdinaryTablesTest::checkpoints,
                        "DataStream is right and refuses alike",
                        OrdinaryTablesTest::dataStream));
    }

    private static void rightTables(Story story) throws Exception {
        Path letters = story.cluster.newFolder();
        long tomorrow = Instant.now().plusSeconds(86_400).toEpochMilli();
        String[] keyed = {
            "http.url=" + HOST + "/keyed",
            "body.exclude-columns=k",
            LEAD_TIME,
            "sink.schedule.max-lateness=1 d"
        };
        story.cluster.run(
                """
                SET 'table.local-time-zone' = 'Asia/Tokyo';
                %s%s%s%s%sEXECUTE STATEMENT SET BEGIN
                INSERT INTO ids VALUES ('a', x'%6$s80'), ('b', x'%6$s81'), ('c', x'%6$s82'), ('d', x'616263'); INSERT INTO
                times VALUES ('z', '2026-03-01T08:30:00Z'), ('tokyo', '2026-03-01T08:30:00+09:00'), ('local', '2026-03-01 08:30:00'), ('none', 'soon'); INSERT INTO
                mails VALUES ('k', 'mail', TO_TIMESTAMP_LTZ(%7$s, 3)); INSERT INTO
                texts VALUES ('k', 'text', TO_TIMESTAMP_LTZ(%7$s, 3)); INSERT INTO
                orders VALUES ('1', '%8$s/in?token=abc'); END
                """
                        .formatted(
                                table(
                                        story,
                                        "ids",
                                        "body STRING, id BYTES METADATA FROM 'task-id'"),
                                table(
                                        story,
                                        "times",
                                        "body STRING, due STRING METADATA FROM 'schedule-time'",
                                        "http.url=" + HOST + "/times",
                                        "sink.failure-policy=dead-letter",
                                        "sink.dead-letter.path=" + letters.toUri()),
                                table(story, "mails", KEYED, keyed),
                                table(story, "texts", KEYED, keyed),
                                table(
                                        story,
                                        "orders",
                                        "`order-no` STRING, url STRING METADATA",
                                        "http.url=/orders/{order-no}?v=2",
                                        OIDC,
                                        "http.allowed-hosts=*"),
                                "00".repeat(15),
                                tomorrow,
                                HOST));

        assertThat(tasks(story, "/"))
                .extracting(RecordedTask::id)
                .hasSize(4)
                .as("with the SHA-256 of abc, from FIPS 180-2")
                .contains("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
        assertThat(tasks(story, "/times"))
                .extracting(
                        RecordedTask::bodyAsString,
                        task -> task.requestedScheduleTime().orElseThrow().toString())
                .containsExactlyInAnyOrder(
                        tuple("z", "2026-03-01T08:30:00Z"),
                        tuple("tokyo", "2026-02-28T23:30:00Z"),
                        tuple("local", "2026-02-28T23:30:00Z"));
        assertThat(DeadLetters.in(letters))
                .singleElement()
                .asString()
                .contains("bad-schedule-time", "'soon' is no time");
        assertKeyedAndJoined(story);
    }

    private static void replay(Story story) throws Exception {
        Path letters = story.cluster.newFolder();
        Path key = Files.writeString(story.cluster.newFolder().resolve("key"), "key");
        String[] signing = {
            "http.signature.header=X-Signature",
            "sink.failure-policy=dead-letter",
            "sink.dead-letter.path=" + letters.toUri()
        };
        story.cluster.run(
                """
                %s%sEXECUTE STATEMENT SET BEGIN
                INSERT INTO tenants VALUES ('%3$s', 'htps://a.example.com/own', 'key', x'80'), ('%3$s', 'htps://a.example.com/none', CAST(NULL AS STRING), x'81'); INSERT INTO
                shop VALUES ('%3$s', 'htps://a.example.com/sinks', 'rows'), ('%3$s', 'https://a.example.com/refused', 'gone'); END
                """
                        .formatted(
                                table(
                                        story,
                                        "tenants",
                                        ROWS_URL
                                                + ", `signing-key` STRING METADATA, `task-id` BYTES"
                                                + " METADATA",
                                        signing),
                                table(
                                        story,
                                        "shop",
                                        ROWS_URL + ", queue STRING METADATA",
                                        with(
                                                signing,
                                                "http.signature.key=" + key.toUri(),
                                                "sink.recovery.queue-grace=1 ms")),
                                FOX));
        assertThat(DeadLetters.in(letters)).hasSize(4);
        story.emulator.createQueue("gone");

        story.cluster.run(recipeWithCorrectedUrls(story, letters));

        assertThat(story.emulator.tasks())
                .allSatisfy(task -> assertThat(task.header("X-Signature")).hasValue(FOX_SIGNED))
                .extracting(RecordedTask::url)
                .containsExactlyInAnyOrder(HOST + "/own", HOST + "/sinks", HOST + "/refused");
        assertThat(tasks(story, "/own").get(0).id())
                .isEqualTo(
                        HexFormat.of()
                                .formatHex(
                                        MessageDigest.getInstance("SHA-256")
                                                .digest(new byte[] {(byte) 0x80})));
    }

    /** A letter of the second release does not say whether its table signed. */
    private static void replayOfAnEarlierLetter(Story story) throws Exception {
        Path letters = story.cluster.newFolder();
        Files.writeString(
                letters.resolve("letters.jsonl"),
                """
                {"version":1,"code":"bad-url","queue":"%s","reason":"","time":"2026-12-28T00:00:00Z",\
                "request":{"task":{"httpRequest":{"httpMethod":"POST","url":"htps://a.example.com/"}}}}
                """
                        .formatted(QUEUE));
        String recipe = recipeWithCorrectedUrls(story, letters);

        assertThat(story.cluster.awaitFailure(story.cluster.start(recipe)))
                .contains("whether this table signed");
        story.cluster.run(recipe.replace("ELSE 'unknown'", "ELSE 'X-Signature'"));
        assertThat(story.emulator.taskCount()).isZero();
        story.cluster.run(recipe.replace("ELSE 'unknown'", "ELSE ''"));
        assertThat(story.emulator.taskCount()).isOne();
    }

    /** Each job gets as far as the credentials that were meant. The cluster's variable is empty. */
    private static void credentials(Story story) throws Exception {
        Path key = Files.writeString(story.cluster.newFolder().resolve("key.json"), "{}");
        String[] google = {
            "emulator-endpoint=", "endpoint=127.0.0.1:1", "sink.recovery.timeout=1 ms"
        };
        String insert = "INSERT INTO t VALUES ('a')";

        String byUrl =
                story.cluster.start(
                        table(
                                        story,
                                        "t",
                                        "body STRING",
                                        with(google, "service-account-key-file=file://" + key))
                                + insert);
        String byDefault = story.cluster.start(table(story, "t", "body STRING", google) + insert);

        assertThat(story.cluster.awaitFailure(byUrl)).contains(key + "': its \"type\" must be");
        assertThat(story.cluster.awaitFailure(byDefault))
                .contains("as the account of Application Default Credentials", "cannot connect to");
    }

    private static void mistakes(Story story) {
        Map<String, String> mends = new LinkedHashMap<>();
        mends.put(table(story, "t", KEYED, LEAD_TIME), "'sink.schedule.max-lateness' = '1 d'");
        mends.put(table(story, "t", ROWS_URL, OIDC), "Set 'http.allowed-hosts'");
        mends.put(
                table(story, "t", ROWS_URL, "http.secret-headers.X-Key=env:KEY"),
                "Set 'http.allowed-hosts'");
        mends.put(table(story, "t", DUE + " VIRTUAL"), "no 'schedule-time'. Remove VIRTUAL");
        mends.put(
                table(story, "t", "body STRING, `task-id` STRING METADATA VIRTUAL"),
                "no 'task-id'. Remove VIRTUAL");
        mends.put(
                table(
                        story,
                        "t",
                        "body STRING",
                        "sink.failure-policy=dead-letter",
                        "sink.dead-letter.path=letters"),
                "by its whole path");
        mends.put(
                table(story, "t", "body STRING", "http.url=" + HOST + "/{{body}}"), "write {body}");
        mends.put(
                table(story, "t", "body STRING, `schedule-time` BIGINT METADATA"),
                "TO_TIMESTAMP_LTZ(millis, 3)");

        mends.forEach(
                (table, mend) ->
                        assertThatThrownBy(
                                        () ->
                                                story.cluster.start(
                                                        table + "INSERT INTO t VALUES ('a')"))
                                .hasMessageContaining(mend));
    }

    private static void checkpoints(Story story) throws Exception {
        String retention = "'execution.checkpointing.externalized-checkpoint-retention' = ";
        String unretained = "SET " + retention + "'NO_EXTERNALIZED_CHECKPOINTS';\n";
        String sources =
                story.source("endless", "body STRING", "raw")
                        + story.boundedSource("ending", "body STRING", "raw");
        story.add("ending", "from a file");

        for (String option :
                List.of(
                        LEAD_TIME,
                        "sink.flush.max-wait=1 s",
                        "sink.delivery-guarantee=exactly-once")) {
            String insert =
                    unretained + sources + table(story, "t", DUE, option) + "INSERT INTO t (body) ";
            assertThatThrownBy(() -> story.cluster.start(insert + "SELECT * FROM endless"))
                    .hasMessageContaining(retention + "'RETAIN_ON_CANCELLATION'");
            story.cluster.run(insert + "SELECT * FROM ending UNION ALL VALUES ('from values')");
        }

        assertThat(story.emulator.taskCount()).isEqualTo(6);
    }

    private static void dataStream(Story story) throws Exception {
        Path letters = story.cluster.newFolder();
        Map.of(
                        "no max-lateness", "maxLateness(Duration.ofDays(1))",
                        "no checkpoints", "Set 'execution.checkpointing.interval'",
                        "any host", "Set allowedHosts()",
                        "two braces", "write {order-no}")
                .forEach(
                        (mistake, mend) ->
                                assertThatThrownBy(() -> submit(story, letters.toString(), mistake))
                                        .hasMessageContaining(mend));
        assertThatThrownBy(() -> submit(story, "letters", "none"))
                .hasMessageContaining("Name a shared folder");

        story.cluster.flink.awaitState(submit(story, letters.toString(), "none"), "FINISHED");
        story.cluster.run(recipeWithCorrectedUrls(story, letters));

        assertKeyedAndJoined(story);
        assertThat(tasks(story, "/signed"))
                .singleElement()
                .satisfies(task -> assertThat(task.header("X-Signature")).hasValue(FOX_SIGNED));
    }

    private static void assertKeyedAndJoined(Story story) {
        assertThat(Strings.bodies(tasks(story, "/keyed")))
                .containsExactlyInAnyOrder("mail", "text");
        assertThat(tasks(story, "/in/orders/1?token=abc&v=2"))
                .extracting(RecordedTask::oidcAudience)
                .containsExactly(HOST + "/in/orders/1");
    }

    private static String recipeWithCorrectedUrls(Story story, Path letters) throws Exception {
        return Files.readString(Built.REPOSITORY.resolve("examples/sql/recipes/replay.sql"))
                .replace("file:///tmp/dead-letters", letters.toUri().toString())
                .replace("localhost:8123", story.emulator.endpoint())
                .replace(
                        "d.request.task.httpRequest.url",
                        "REPLACE(d.request.task.httpRequest.url, 'htps', 'https')")
                .replace("code IN (", "code IN ('bad-url', ");
    }

    private static String submit(Story story, String letters, String mistake) throws Exception {
        return story.cluster.submit(
                OrdinaryJob.class, story.emulator.endpoint(), QUEUE, letters, mistake);
    }

    private static String table(Story story, String name, String columns, String... changes) {
        return story.table(name, columns, with(new String[] {"http.url=" + HOST + "/"}, changes));
    }

    private static String[] with(String[] options, String... more) {
        return Stream.concat(Stream.of(options), Stream.of(more)).toArray(String[]::new);
    }

    private static List<RecordedTask> tasks(Story story, String path) {
        return story.emulator.tasks().stream()
                .filter(task -> task.url().equals(HOST + path))
                .toList();
    }
}
