package dev.flinknative.cloudtasks.tests.staged;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;

import dev.flinknative.cloudtasks.BodySignature;
import dev.flinknative.cloudtasks.CloudTasksDeliveryGuarantee;
import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.CloudTasksSink;
import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.CloudTasksStagedOptions;
import dev.flinknative.cloudtasks.CloudTasksStagedOptions.ExpiredEnvelopePolicy;
import dev.flinknative.cloudtasks.CloudTasksWriterOptions;
import dev.flinknative.cloudtasks.DeadLetterQueue;
import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.TaskRetry;
import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.Feed;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;

import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * Restores a savepoint of the second release, with all the state that it added: a carried task, a
 * remembered release, a stamp, and the new fields of held and staged tasks. Never replace it.
 */
class SecondSavepointTest extends ScenarioTest {
    private static final String STORED =
            Built.REPOSITORY.resolve("tests/src/test/resources/savepoints/v2").toString();
    private static final String SIGNATURE = "X-Signature";
    private static final Instant FAR = Instant.parse("2200-01-01T00:00:00Z");

    private final Feed<Row> feed = new Feed<>(Rows.TYPE);
    private Instant due = Instant.parse("2026-12-27T00:00:00Z");
    private boolean keyed = true;

    @Test
    void everyKindOfItsStateIsRestored() throws Exception {
        sendTheStoredRows();
        assertRestores(STORED);
        assertStoredNames();
    }

    @Test
    void itsCheckpointOfTheSameJobIsRestored() throws Exception {
        sendTheStoredRows();
        assertRestores(STORED.replace("savepoints", "checkpoints"));
        assertStoredNames();
    }

    /**
     * The old job may have created the near one after its checkpoint, and cannot have the far one.
     */
    @Test
    void rowsKeepItsNamesUpToALeadTimeAheadAlsoAfterAnotherRestore() throws Exception {
        Instant near = Rows.inDays(0).plusSeconds(3600);
        Instant far = Rows.inDays(1);
        sendTheStoredRows();
        String upgraded = savepointAndCancel(start(STORED.replace("savepoints", "checkpoints")));

        feed.send(Row.of("near", "near", near, "other"), Row.of("far", "far", far, "other")).end();
        start(upgraded).awaitFinished();

        assertThat(notes("other")).contains("near", "far");
        assertThat(EMULATOR.tasks())
                .extracting(RecordedTask::id)
                .contains(sharedId("near", near))
                .doesNotContain(sharedId("far", far));
    }

    @Test
    void itsHeldTaskKeepsItsNameThroughAnUpdate() throws Exception {
        sendTheStoredRows().send(Row.of("b", "updated", FAR, "other")).end();

        start(STORED).awaitFinished();

        assertThat(DeadLetters.in(letters()).toString()).contains(sharedId("b", FAR));
    }

    @Test
    void theSameSavepointOfThisReleaseIsRestored() throws Exception {
        due = Rows.inDays(0);
        sendTheStoredRows();
        assertRestores(takeSavepoint());
    }

    @Test
    void itsTasksStillKnowTheirKeyTheirIdAndWhoChoseTheirQueue() throws Exception {
        EMULATOR.deleteQueue("other");
        sendTheStoredRows().end();

        start(STORED).awaitFinished();

        assertThat(DeadLetters.in(letters()))
                .filteredOn(letter -> letter.get("code").asText().equals("queue-not-found"))
                .extracting(l -> l.path("key").asText(), l -> l.path("taskId").asText())
                .containsExactlyInAnyOrder(tuple("a", ""), tuple("", "d"));
    }

    @Test
    void itsStampRefusesAnotherKey() throws Exception {
        keyed = false;
        sendTheStoredRows();

        assertThat(start(STORED).awaitFailure()).contains("stored with keyExtractor()");
    }

    private Feed<Row> sendTheStoredRows() {
        return feed.send(
                Row.of("a", "carried", due, "other"),
                Row.of("b", "held", FAR, "other"),
                Row.of("c", "cancelled later", FAR, "other"),
                Row.of("d", "staged", null, "other"));
    }

    private String takeSavepoint() throws Exception {
        EMULATOR.inject(Fault.status(StatusCode.UNAVAILABLE));
        String savepoint = savepointAndCancel(start(null));
        EMULATOR.clearFaults();
        return savepoint;
    }

    private String savepointAndCancel(Job job) throws Exception {
        job.awaitRunning();
        feed.awaitEmitted();
        String savepoint =
                FLINK.cluster()
                        .triggerSavepoint(
                                job.id(), folder.toString(), false, SavepointFormatType.CANONICAL)
                        .get();
        job.cancel();
        return savepoint;
    }

    private void assertStoredNames() throws Exception {
        assertThat(EMULATOR.tasks())
                .extracting(RecordedTask::id)
                .containsExactlyInAnyOrder(
                        sharedId("a", due),
                        "18ac3e7343f016890c510e93f935261169d9e3f565436429830faf0934f4f8e4");
        assertThat(DeadLetters.in(letters()).get(0).toString()).contains(sharedId("b", FAR));
    }

    /** As docs/maintainers/formats.md gives the id that leaves the sink out. */
    private static String sharedId(String key, Instant time) throws Exception {
        MessageDigest hash = MessageDigest.getInstance("SHA-256");
        hash.update((byte) 1);
        for (String part :
                List.of(
                        key,
                        "http",
                        "POST",
                        Strings.URL,
                        "",
                        "",
                        "",
                        time.getEpochSecond() + "000000")) {
            hash.update(ByteBuffer.allocate(Long.BYTES).putLong(part.length()).array());
            hash.update(part.getBytes(UTF_8));
        }
        return HexFormat.of().formatHex(hash.digest());
    }

    private void assertRestores(String savepoint) throws Exception {
        Job job = start(savepoint).awaitRunning();
        awaitTasks(job, 2);
        assertThat(job.metric("heldRows")).isEqualTo(2);

        feed.send(Row.of("a", "changed", due, "other"), Row.of("c", "cancel", FAR, "other")).end();
        job.awaitFinished();

        assertThat(notes("other")).containsExactlyInAnyOrder("carried", "staged");
        // The release is remembered for ten years, and then the row is late.
        assertThat(job.metric("skippedRepeatedRows") + job.metric("skippedLateRows")).isOne();
        for (var task : EMULATOR.tasks("other")) {
            assertThat(task.header(SIGNATURE)).hasValue(signature(task.body()));
        }
        // No service takes a task so far ahead, so its dead letter shows what was held.
        List<JsonNode> letters = DeadLetters.in(letters());
        assertThat(letters).extracting(letter -> letter.get("key").asText()).containsExactly("b");
        JsonNode held = letters.get(0).at("/request/task");
        byte[] body = held.at("/httpRequest/body").binaryValue();
        assertThat(body).asString(UTF_8).isEqualTo("{\"k\":\"b\",\"note\":\"held\"}");
        assertThat(held.at("/httpRequest/headers/" + SIGNATURE).asText())
                .isEqualTo(signature(body));
        assertThat(held.at("/retryConfig/maxAttempts").asInt()).isEqualTo(3);
    }

    private Job start(String savepoint) throws Exception {
        Configuration config = new Configuration();
        config.setString("parallelism.default", "1");
        config.setString("execution.checkpointing.dir", folder.toUri().toString());
        config.setString(Scenario.RETENTION, "RETAIN_ON_CANCELLATION");
        config.setString("execution.checkpointing.interval", "20 min");
        config.setString("execution.checkpointing.min-pause", "20 min");
        if (savepoint != null) {
            config.setString("execution.state-recovery.path", savepoint);
        }
        StreamExecutionEnvironment env = FLINK.env();
        env.configure(config);
        DataStream<Row> rows = feed.in(env);
        rows.filter(row -> row.getField(Rows.DUE) != null).sinkTo(holding().build()).uid("holding");
        rows.filter(row -> row.getField(Rows.DUE) == null).sinkTo(staging().build()).uid("staging");
        return FLINK.start(env);
    }

    private CloudTasksSinkBuilder<Row> holding() {
        CloudTasksSinkBuilder<Row> sink =
                sink().leadTime(Duration.ofHours(1))
                        .writerOptions(options().flushMaxWait(Duration.ZERO).build());
        return !keyed
                ? sink
                : sink.keyExtractor(row -> row.getFieldAs(Rows.KEY))
                        .cancelWhen(row -> "cancel".equals(row.getField(Rows.NOTE)))
                        .maxLateness(Duration.ofDays(3650));
    }

    private CloudTasksSinkBuilder<Row> staging() {
        return sink().deliveryGuarantee(CloudTasksDeliveryGuarantee.EXACTLY_ONCE)
                .taskIdExtractor(row -> row.getFieldAs(Rows.KEY))
                .writerOptions(options().build())
                .stagedOptions(
                        CloudTasksStagedOptions.builder()
                                .expiredEnvelopePolicy(ExpiredEnvelopePolicy.CREATE_ANYWAY)
                                .build());
    }

    private CloudTasksSinkBuilder<Row> sink() {
        return CloudTasksSink.<Row>builder()
                .emulatorEndpoint(EMULATOR.endpoint())
                .destinationResolver((row, context) -> Strings.queue(row.getFieldAs(Rows.QUEUE)))
                .serializer(
                        CloudTasksSerializationSchema.httpTarget(Strings.URL)
                                .<Row>withBody(row -> Rows.json(row).getBytes(UTF_8))
                                .withScheduleTime(row -> row.getFieldAs(Rows.DUE))
                                .withRetry(TaskRetry.builder().maxAttempts(3).build()))
                .signature(BodySignature.hmacSha256(SIGNATURE))
                .signingKeyExtractor(row -> "tenant's key")
                .failedTaskHandler(
                        FailureHandler.sendToDeadLetterQueue(
                                DeadLetterQueue.files(letters().toString())));
    }

    private static CloudTasksWriterOptions.Builder options() {
        return CloudTasksWriterOptions.builder().queueGrace(Duration.ofMillis(1));
    }

    private static String signature(byte[] body) throws Exception {
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec("tenant's key".getBytes(UTF_8), "HmacSHA256"));
        return HexFormat.of().formatHex(mac.doFinal(body));
    }

    private Path letters() {
        return folder.resolve("dead-letters");
    }
}
