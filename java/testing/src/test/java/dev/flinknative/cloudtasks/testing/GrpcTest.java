package dev.flinknative.cloudtasks.testing;

import static dev.flinknative.cloudtasks.testing.StatusCode.ALREADY_EXISTS;
import static dev.flinknative.cloudtasks.testing.StatusCode.INVALID_ARGUMENT;
import static dev.flinknative.cloudtasks.testing.StatusCode.PERMISSION_DENIED;
import static dev.flinknative.cloudtasks.testing.StatusCode.UNIMPLEMENTED;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.api.core.ApiFuture;
import com.google.api.core.ApiFutures;
import com.google.api.gax.core.NoCredentialsProvider;
import com.google.api.gax.grpc.GrpcCallContext;
import com.google.api.gax.grpc.GrpcTransportChannel;
import com.google.api.gax.rpc.FixedTransportChannelProvider;
import com.google.cloud.tasks.v2.CloudTasksClient;
import com.google.cloud.tasks.v2.Task;
import com.google.protobuf.FieldMask;
import com.google.protobuf.Timestamp;

import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.stub.MetadataUtils;

import org.junit.jupiter.api.Test;

import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** What only gRPC has, or can carry. */
class GrpcTest extends Conformance {
    @Test
    void onlyAStrictEmulatorWantsTheRoutingHeader() {
        assertFails(
                INVALID_ARGUMENT, "x-goog-request-params", () -> createWithRouting(EMULATOR, null));
        assertFails(
                INVALID_ARGUMENT,
                "x-goog-request-params",
                () -> createWithRouting(EMULATOR, "parent=" + RUNNING));
        createWithRouting(EMULATOR, "parent=" + PAUSED.replace("/", "%2F"));
        try (CloudTasksEmulator lenient = CloudTasksEmulator.builder().queue(PAUSED).start()) {
            createWithRouting(lenient, null);
            assertThat(lenient.taskCount()).isEqualTo(1);
        }
    }

    @Test
    void aStrictEmulatorRefusesADeadlineOverThirtySeconds() {
        Consumer<Integer> createWithin =
                seconds ->
                        client.createTaskCallable()
                                .call(
                                        createRequest(),
                                        GrpcCallContext.createDefault()
                                                .withTimeoutDuration(Duration.ofSeconds(seconds)));

        createWithin.accept(29);
        assertFails(
                INVALID_ARGUMENT,
                "deadline cannot be more than 30s",
                () -> createWithin.accept(60));
    }

    @Test
    void aConnectionCarriesAHundredCallsAtOnceAndHeldRepliesArriveOnRelease() throws Exception {
        client.getQueue(PAUSED);
        EMULATOR.holdReplies();
        List<ApiFuture<Task>> replies = Stream.generate(this::createLater).limit(130).toList();

        EMULATOR.awaitHeldReplies(100);
        try (CloudTasksClient second = connect(EMULATOR)) {
            assertThat(second.listTasks(PAUSED).iterateAll()).hasSize(100);
        }
        assertThat(replies).noneMatch(ApiFuture::isDone);

        EMULATOR.releaseReplies();
        assertThat(ApiFutures.allAsList(replies).get()).hasSize(130);
        assertThat(EMULATOR.stats().heldReplies()).isZero();
        assertThat(EMULATOR.stats().totalConnections()).isEqualTo(2);
    }

    @Test
    void aMalformedResourceIsDeniedUnlessItIsEmpty() {
        Map<String, Consumer<String>> calls =
                Map.of(
                        LOCATION,
                        client::listQueues,
                        RUNNING,
                        name -> create(name, task()),
                        PAUSED,
                        client::pauseQueue,
                        PAUSED + "/tasks/t",
                        client::getTask);

        calls.forEach(
                (name, call) -> {
                    assertFails(
                            INVALID_ARGUMENT,
                            "Invalid resource field value",
                            () -> call.accept(""));
                    assertFails(
                            PERMISSION_DENIED, "on resource project", () -> call.accept("bare"));
                    for (String wrong : List.of(name + "/over", name.replaceAll("/[^/]*$", ""))) {
                        assertFails(
                                PERMISSION_DENIED,
                                "(or the resource may not exist)",
                                () -> call.accept(wrong));
                    }
                });
    }

    @Test
    void theYear10000IsAnInvalidArgument() {
        Timestamp time = Timestamp.newBuilder().setSeconds(253_402_300_800L).build();

        assertFails(
                INVALID_ARGUMENT,
                "Request contains an invalid argument",
                () -> create(PAUSED, task().setScheduleTime(time)));
    }

    @Test
    void aScheduleTimeBeforeTheYear1MeansNow() {
        Instant now = EMULATOR.now();
        Instant early = Instant.parse("-0001-12-31T23:59:59Z");

        for (long seconds : new long[] {early.getEpochSecond(), -62_135_596_801L, Long.MIN_VALUE}) {
            Task task =
                    create(
                            PAUSED,
                            task().setScheduleTime(Timestamp.newBuilder().setSeconds(seconds)));

            assertThat(instant(task.getScheduleTime())).isBetween(now, EMULATOR.now());
        }
        assertThat(EMULATOR.tasks(PAUSED).get(0).requestedScheduleTime()).contains(early);
    }

    @Test
    void aMaskInCamelCaseIsRefused() {
        assertFails(
                INVALID_ARGUMENT,
                "rateLimits",
                () ->
                        client.updateQueue(
                                client.getQueue(PAUSED),
                                FieldMask.newBuilder().addPaths("rateLimits").build()));
    }

    @Test
    void aQueuesTombstoneTtlIsServedByV2beta3AndHoldsNames() throws IOException {
        String queue =
                EMULATOR.createQueue(
                        "long",
                        QueueSettings.defaults()
                                .paused()
                                .maxAttempts(7)
                                .tombstoneTtl(Duration.ofDays(9)));
        try (var beta =
                com.google.cloud.tasks.v2beta3.CloudTasksClient.create(
                        com.google.cloud.tasks.v2beta3.CloudTasksSettings.newBuilder()
                                .setTransportChannelProvider(plaintext(EMULATOR.endpoint()))
                                .setCredentialsProvider(NoCredentialsProvider.create())
                                .build())) {
            assertThat(beta.getQueue(RUNNING).getTombstoneTtl()).isEqualTo(seconds(3600));
            assertThat(beta.getQueue(queue).getTombstoneTtl()).isEqualTo(span(Duration.ofDays(9)));
            assertThat(beta.getQueue(queue).getTaskTtl()).isEqualTo(span(Duration.ofDays(31)));
            assertThat(beta.getQueue(queue).getRetryConfig().getMaxAttempts()).isEqualTo(7);
            assertFails(
                    UNIMPLEMENTED, "v2beta3.CloudTasks/PauseQueue", () -> beta.pauseQueue(queue));
        }
        client.deleteTask(create(queue, named(queue, "a")).getName());

        EMULATOR.advanceClock(Duration.ofDays(8));
        assertFails(ALREADY_EXISTS, "too recently", () -> create(queue, named(queue, "a")));
        EMULATOR.advanceClock(Duration.ofDays(1));
        create(queue, named(queue, "a"));
    }

    /** On a channel that it did not build, Google's client sends no routing header of its own. */
    private void createWithRouting(CloudTasksEmulator emulator, String header) {
        Metadata headers = new Metadata();
        if (header != null) {
            headers.put(
                    Metadata.Key.of("x-goog-request-params", Metadata.ASCII_STRING_MARSHALLER),
                    header);
        }
        ManagedChannel channel =
                ManagedChannelBuilder.forTarget(emulator.endpoint())
                        .usePlaintext()
                        .intercept(MetadataUtils.newAttachHeadersInterceptor(headers))
                        .build();
        try (CloudTasksClient bare =
                connect(
                        FixedTransportChannelProvider.create(
                                GrpcTransportChannel.create(channel)))) {
            bare.createTask(createRequest());
        } finally {
            channel.shutdownNow();
        }
    }
}
