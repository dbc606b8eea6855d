package dev.flinknative.cloudtasks.tests.batches;

import static org.assertj.core.api.Assertions.assertThat;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.cluster.Stories;
import dev.flinknative.cloudtasks.tests.cluster.Story;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.RecordingHandler;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.io.ByteArrayInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.zip.GZIPInputStream;

import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** What a handler behind the emulator gets, read with the JDK's HMAC and gzip, and with Jackson. */
@Tag(FlinkCluster.TAG)
class BatchHandlerTest {
    private static final String QUEUE = CloudTasksEmulator.queueName(Strings.QUEUE);

    @RegisterExtension static final Stories STORIES = new Stories();

    @RegisterExtension final RecordingHandler handler = new RecordingHandler();

    @TestFactory
    List<DynamicTest> stories() {
        return STORIES.sideBySide(
                Map.of(
                        "tenants get their rows of an idle stream, and a bad row is alone",
                                this::tenants,
                        "batch mode fills batches and sends the rest at the end", this::batchMode,
                        "a changelog's changes keep their order in a batch", this::changelog,
                        "DataStream does the same, signed with the sink's key", this::dataStream));
    }

    private void tenants(Story story) throws Exception {
        String path = newPath();
        Path letters = story.cluster.newFolder();
        String columns = "tenant STRING, body STRING, `signing-key` STRING METADATA";
        String options =
                """
                'format' = 'raw', 'body.exclude-columns' = 'tenant',
                'sink.batch.framing' = 'json-array', 'sink.batch.max-wait' = '5 s',
                'sink.failure-policy' = 'dead-letter', 'sink.dead-letter.path' = '%s'
                """
                        .formatted(letters.toUri());
        String job =
                story.cluster.start(
                        story.source("input", "tenant STRING, body STRING", "json")
                                + table(story, columns, path + "/{tenant}", options)
                                + "INSERT INTO sink SELECT tenant, body, 'key of ' || tenant FROM"
                                + " input;\n");

        story.add(
                "input",
                row("a", "{\"n\":1}"),
                row("b", "{\"n\":2}"),
                row("a", "{\"n\":0}],\"admin\":[true"),
                row("a", "{\"n\":3,\"text\":\"Grüße 👋\\n\"}"));
        story.emulator.resumeQueue(QUEUE);
        story.emulator.awaitTasks(RecordedTask.State.SUCCEEDED, 2);
        story.cluster.stop(job);

        assertThat(events(path + "/a", "key of a"))
                .map(JsonNode::toString)
                .containsExactly("[{\"n\":1},{\"n\":3,\"text\":\"Grüße 👋\\n\"}]");
        assertThat(events(path + "/b", "key of b"))
                .map(JsonNode::toString)
                .containsExactly("[{\"n\":2}]");
        assertThat(DeadLetters.in(letters))
                .map(letter -> letter.get("code").asText())
                .containsExactly("bad-body");
    }

    private void batchMode(Story story) throws Exception {
        String path = newPath();
        story.add("input", IntStream.range(0, 250).mapToObj(String::valueOf).toList());
        story.cluster.run(
                "SET 'execution.runtime-mode' = 'batch';\n"
                        + story.boundedSource("input", "n INT", "csv")
                        + table(
                                story,
                                "n INT, `signing-key` STRING METADATA",
                                path,
                                "'format' = 'json', 'sink.batch.max-wait' = '1 h'")
                        + "INSERT INTO sink SELECT n, 'key' FROM input;\n");

        assertTwoFullBatchesAndTheRest(story, path);
    }

    private void changelog(Story story) throws Exception {
        String path = newPath();
        story.add("input", "ada", "ada");
        story.cluster.run(
                story.boundedSource("input", "name STRING", "csv")
                        + table(
                                story,
                                "name STRING, visits BIGINT, `signing-key` STRING METADATA",
                                path,
                                "'format' = 'debezium-json', 'sink.batch.max-wait' = '1 h'")
                        + "INSERT INTO sink SELECT name, COUNT(*), 'key' FROM input GROUP BY"
                        + " name;\n");
        story.emulator.resumeQueue(QUEUE);
        story.emulator.awaitTasks(RecordedTask.State.SUCCEEDED, 1);

        JsonNode changes = events(path, "key").get(0);
        assertThat(changes.findValuesAsText("op")).containsExactly("c", "d", "c");
        assertThat(changes.findValuesAsText("visits")).containsExactly("1", "1", "2");
    }

    private void dataStream(Story story) throws Exception {
        String path = newPath();
        Path key = Files.writeString(story.cluster.newFolder().resolve("key"), "key\n");
        String job =
                story.cluster.submit(
                        BatchJob.class,
                        story.emulator.endpoint(),
                        QUEUE,
                        handler.url(path),
                        key.toString());
        story.cluster.flink.awaitState(job, "FINISHED");

        assertTwoFullBatchesAndTheRest(story, path);
    }

    private void assertTwoFullBatchesAndTheRest(Story story, String path) throws Exception {
        story.emulator.resumeQueue(QUEUE);
        story.emulator.awaitTasks(RecordedTask.State.SUCCEEDED, 3);
        assertThat(story.emulator.taskCount()).isEqualTo(3);
        assertThat(events(path, "key"))
                .map(batch -> batch.findValues("n").stream().map(JsonNode::asInt).toList())
                .containsExactlyInAnyOrder(range(0, 100), range(100, 200), range(200, 250));
    }

    /** The rows of each request for this path. */
    private List<JsonNode> events(String path, String key) throws Exception {
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(key.getBytes(UTF_8), "HmacSHA256"));
        List<JsonNode> batches = new ArrayList<>();
        for (RecordingHandler.Request request : handler.await(1)) {
            if (request.target().equals(path)) {
                assertThat(request.header("X-Signature"))
                        .isEqualTo(HexFormat.of().formatHex(mac.doFinal(request.body())));
                assertThat(request.header("Content-Encoding")).isEqualTo("gzip");
                JsonNode body =
                        new ObjectMapper()
                                .readTree(
                                        new GZIPInputStream(
                                                new ByteArrayInputStream(request.body())));
                assertThat(body.fieldNames()).toIterable().containsExactly("events");
                batches.add(body.get("events"));
            }
        }
        return batches;
    }

    private String table(Story story, String columns, String path, String options) {
        return """
        CREATE TABLE sink (%s) WITH (
          'connector' = 'cloud-tasks', 'emulator-endpoint' = '%s', 'queue' = '%s', 'http.url' = '%s',
          'http.signature.header' = 'X-Signature', 'body.compression' = 'gzip',
          'sink.batch.max-rows' = '100', 'sink.batch.wrapper' = '{"events":{rows}}', %s);
        """
                .formatted(columns, story.emulator.endpoint(), QUEUE, handler.url(path), options);
    }

    private static String newPath() {
        return "/" + UUID.randomUUID();
    }

    private static String row(String tenant, String body) {
        return new ObjectMapper()
                .createObjectNode()
                .put("tenant", tenant)
                .put("body", body)
                .toString();
    }

    private static List<Integer> range(int from, int to) {
        return IntStream.range(from, to).boxed().toList();
    }
}
