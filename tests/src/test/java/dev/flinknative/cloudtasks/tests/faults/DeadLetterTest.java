package dev.flinknative.cloudtasks.tests.faults;

import static dev.flinknative.cloudtasks.tests.support.Strings.QUEUE;
import static dev.flinknative.cloudtasks.tests.support.Strings.rows;
import static dev.flinknative.cloudtasks.tests.support.Strings.target;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.api.gax.core.NoCredentialsProvider;
import com.google.api.gax.grpc.InstantiatingGrpcChannelProvider;
import com.google.cloud.tasks.v2.CloudTasksClient;
import com.google.cloud.tasks.v2.CloudTasksSettings;
import com.google.cloud.tasks.v2.CreateTaskRequest;
import com.google.protobuf.util.JsonFormat;

import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.CloudTasksWriterOptions;
import dev.flinknative.cloudtasks.DeadLetterQueue;
import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.StringJobs;
import dev.flinknative.cloudtasks.tests.support.Strings;
import dev.flinknative.cloudtasks.tests.support.Wait;

import io.grpc.ManagedChannelBuilder;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.runtime.operators.sink.SinkWriterOperatorFactory;
import org.apache.flink.streaming.util.OneInputStreamOperatorTestHarness;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

class DeadLetterTest extends StringJobs {
    @TempDir Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"", "file://", "objects://"})
    void letterIsStoredBeforeItsCheckpointCompletes(String scheme) throws Exception {
        Path letters = folder.resolve("dead letters");
        Job job = start(refusingAll(scheme + letters));
        job.awaitCheckpoint();
        assertThat(letters).isEmptyDirectory();

        for (int count = 1; count <= 2; count++) {
            feed.send("row").awaitEmitted();
            job.awaitCheckpoint();

            assertThat(DeadLetters.in(letters)).hasSize(count);
        }
        assertThat(letters).isDirectoryNotContaining("glob:**.inprogress");
    }

    @Test
    void googlesClientCanSendALettersRequestAgain() throws Exception {
        Instant due = Instant.ofEpochSecond(1_700_000_000, 5000);
        var target =
                target(Strings.URL + "?id={id}")
                        .withUrlVariable("id", row -> row)
                        .withOidcToken("a@test-project.iam.gserviceaccount.com", "audience")
                        .withScheduleTime(row -> due)
                        .withDispatchDeadline(Duration.ofSeconds(20));
        EMULATOR.inject(Fault.status(StatusCode.INVALID_ARGUMENT).message("Not today").times(1));
        Instant start = Instant.now().minusMillis(1);

        run(
                deadLettering(folder.toString()).serializer(target).taskIdExtractor(r -> "abc"),
                "東\n\"");

        JsonNode letter = DeadLetters.in(folder).get(0);
        assertThat(letter.toString()).startsWith("{\"version\":1,");
        assertThat(letter.get("reason").asText()).contains("Not today");
        assertThat(letter.get("queue").asText()).isEqualTo(CloudTasksEmulator.queueName(QUEUE));
        assertThat(letter.get("taskId").asText()).isEqualTo("abc");
        assertThat(Instant.parse(letter.get("time").asText())).isBetween(start, Instant.now());

        sendAgain(letter.get("request"));

        RecordedTask task = EMULATOR.tasks().get(0);
        assertThat(task.id()).startsWith("ba7816bf");
        assertThat(task.url()).isEqualTo(Strings.URL + "?id=%E6%9D%B1%0A%22");
        assertThat(task.bodyAsString()).isEqualTo("東\n\"");
        assertThat(task.header("Content-Type")).hasValue("text/plain");
        assertThat(task.oidcAudience()).isEqualTo("audience");
        assertThat(task.requestedScheduleTime()).hasValue(due);
        assertThat(task.dispatchDeadline()).hasSeconds(20);
    }

    @Test
    void letterKeepsTheElementAndTheExceptionThatTheLogLeavesOut() throws Exception {
        run(
                deadLettering(folder.toString())
                        .serializer(target().withScheduleTime(Instant::parse)),
                "soon");

        JsonNode letter = DeadLetters.in(folder).get(0);
        assertThat(letter.get("detail").asText())
                .startsWith("soon\n")
                .contains("could not be parsed");
        assertThat(letter.at("/request/task/httpRequest/body").asText()).isEqualTo("c29vbg==");
        assertThat(logs.all()).contains("withScheduleTime() threw").doesNotContain("soon");
    }

    @Test
    void subtasksShareAFolderAndLoseNoLetter() throws Exception {
        StreamExecutionEnvironment env = FLINK.env().enableCheckpointing(10);
        env.fromData(rows(2000)).sinkTo(refusingAll(folder.toString()).build()).setParallelism(4);
        FLINK.start(env).awaitFinished();

        assertThat(DeadLetters.in(folder))
                .extracting(letter -> letter.at("/request/task/httpRequest/body").asText())
                .hasSize(2000)
                .doesNotHaveDuplicates();
    }

    @Test
    void checkpointFailsIfALetterCannotBeStored() throws Exception {
        Job job = start(refusingAll("objects://" + folder.resolve("full")));
        feed.send("row").awaitEmitted();

        assertThat(job.checkpoint().handle((id, failure) -> failure).get()).isNotNull();
        assertThat(job.awaitFailure()).contains("Cannot write dead letters", "The bucket is full");
    }

    @Test
    void fileWhoseWriteFailsStaysHidden() throws Exception {
        Path torn = folder.resolve("torn");

        assertThat(failureOf(refusingAll("objects://" + torn), "row")).contains("The upload broke");
        assertThat(torn).isDirectoryNotContaining("glob:**.jsonl");
    }

    @Test
    void unusablePathFailsTheJobBeforeAnyRow() throws Exception {
        Path file = Files.createFile(folder.resolve("file"));

        assertThat(failureOf(refusingAll(file.toString())))
                .contains("Cannot write dead letters to " + file);
        assertThat(failureOf(refusingAll("nosuch://bucket/letters")))
                .contains("file system's plugin");
        Path readOnly = Files.createDirectory(folder.resolve("read-only"));
        assertThat(failureOf(refusingAll("objects://" + readOnly)))
                .contains("Cannot write dead letters", "Access is denied");
    }

    @Test
    void onlyARelativePathIsRefused() {
        for (String path : List.of(folder.toString(), "file:///a", "gs://bucket", "gs://b/c")) {
            deadLettering(path).build();
        }

        for (String path : List.of("./letters", "letters", "~/letters", "file://letters/today")) {
            assertThatThrownBy(() -> deadLettering(path))
                    .hasMessageContainingAll(path + "' is relative", "Name a shared folder");
        }
    }

    @Test
    void withoutCheckpointsLettersAppearEachMinuteAndAtTheEnd() throws Exception {
        var writer =
                new SinkWriterOperatorFactory<String, Object>(
                        refusingAll(folder.toString()).build());
        try (var harness = new OneInputStreamOperatorTestHarness<>(writer)) {
            harness.setup();
            harness.open();
            harness.processElement("first", 0);
            assertThat(DeadLetters.in(folder)).isEmpty();

            harness.setProcessingTime(60_000);
            harness.processElement("second", 0);
            assertThat(DeadLetters.in(folder)).hasSize(1);
        }
        assertThat(DeadLetters.in(folder)).hasSize(2);
    }

    /** As beside a sink that yields to the mailbox in its own flush. */
    @Test
    void carriedTaskThatIsRefusedBetweenFlushAndSnapshotHasItsLetter() throws Exception {
        EMULATOR.inject(Fault.hold().times(1));
        EMULATOR.inject(Fault.status(StatusCode.INVALID_ARGUMENT).message("Not today"));
        var carrying = CloudTasksWriterOptions.builder().flushMaxWait(Duration.ZERO).build();
        var writer =
                new SinkWriterOperatorFactory<String, Object>(
                        deadLettering(folder.toString()).writerOptions(carrying).build());
        try (var harness = new OneInputStreamOperatorTestHarness<>(writer)) {
            harness.setup();
            harness.open();
            harness.processElement("row", 0);
            harness.prepareSnapshotPreBarrier(1);
            EMULATOR.awaitHeldReplies(1);
            EMULATOR.dropConnections();
            Wait.until(
                    "a timer hands the row over",
                    () -> {
                        harness.setProcessingTime(harness.getProcessingTime() + 200);
                        return !logs.containing("Not today").isEmpty();
                    });

            harness.snapshot(1, 0);

            assertThat(DeadLetters.in(folder)).hasSize(1);
        }
    }

    @Test
    void subtasksDoNotAllKeepAFileOpen() throws Exception {
        StreamExecutionEnvironment env = FLINK.env();
        env.fromData(rows(2000))
                .sinkTo(refusingAll("objects://" + folder).build())
                .setParallelism(16);
        ObjectStore.MOST_OPEN.set(0);

        FLINK.start(env).awaitFinished();

        assertThat(DeadLetters.in(folder)).hasSize(2000);
        assertThat(ObjectStore.MOST_OPEN.get())
                .isBetween(1L, Runtime.getRuntime().maxMemory() >> 29);
    }

    private static CloudTasksSinkBuilder<String> deadLettering(String path) {
        return sink().failedTaskHandler(
                        FailureHandler.sendToDeadLetterQueue(DeadLetterQueue.files(path)));
    }

    private static CloudTasksSinkBuilder<String> refusingAll(String path) {
        return deadLettering(path).taskIdExtractor(row -> null);
    }

    private static void sendAgain(JsonNode json) throws Exception {
        CreateTaskRequest.Builder request = CreateTaskRequest.newBuilder();
        JsonFormat.parser().merge(json.toString(), request);
        var plaintext =
                InstantiatingGrpcChannelProvider.newBuilder()
                        .setEndpoint(EMULATOR.endpoint())
                        .setChannelConfigurator(ManagedChannelBuilder::usePlaintext);
        var settings =
                CloudTasksSettings.newBuilder()
                        .setCredentialsProvider(NoCredentialsProvider.create())
                        .setTransportChannelProvider(plaintext.build());
        try (CloudTasksClient client = CloudTasksClient.create(settings.build())) {
            client.createTask(request.build());
        }
    }
}
