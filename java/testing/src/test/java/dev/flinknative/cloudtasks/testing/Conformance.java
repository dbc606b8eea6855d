package dev.flinknative.cloudtasks.testing;

import static dev.flinknative.cloudtasks.testing.StatusCode.OK;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.awaitility.Awaitility.await;

import com.google.api.client.http.HttpResponseException;
import com.google.api.core.ApiFuture;
import com.google.api.gax.core.NoCredentialsProvider;
import com.google.api.gax.grpc.InstantiatingGrpcChannelProvider;
import com.google.api.gax.rpc.ApiException;
import com.google.api.gax.rpc.TransportChannelProvider;
import com.google.cloud.tasks.v2.AppEngineHttpRequest;
import com.google.cloud.tasks.v2.CloudTasksClient;
import com.google.cloud.tasks.v2.CloudTasksSettings;
import com.google.cloud.tasks.v2.CreateTaskRequest;
import com.google.cloud.tasks.v2.GetTaskRequest;
import com.google.cloud.tasks.v2.HttpRequest;
import com.google.cloud.tasks.v2.Task;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.protobuf.ByteString;
import com.google.protobuf.Timestamp;

import io.grpc.ManagedChannelBuilder;

import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;

/** Google's own client, a strict emulator and a handler. */
abstract class Conformance {
    static final String LOCATION = "projects/test-project/locations/us-central1";
    static final String RUNNING = LOCATION + "/queues/running";
    static final String PAUSED = LOCATION + "/queues/paused";
    static final String ACCOUNT = "caller@test-project.iam.gserviceaccount.com";
    static final List<String> LOG = new CopyOnWriteArrayList<>();

    @RegisterExtension
    static final CloudTasksEmulatorExtension EMULATOR =
            new CloudTasksEmulatorExtension(
                    CloudTasksEmulator.builder()
                            .strict()
                            .queue(RUNNING)
                            .queue(PAUSED, QueueSettings.defaults().paused())
                            .serviceAccount(ACCOUNT)
                            .logTo(LOG::add));

    final Handler handler = new Handler();
    CloudTasksClient client;

    Protocol protocol() {
        return Protocol.GRPC;
    }

    @BeforeEach
    void connectClient() {
        client = protocol().connect(EMULATOR);
    }

    @AfterEach
    void disconnect() {
        client.shutdownNow();
        handler.close();
    }

    static TransportChannelProvider plaintext(String endpoint) {
        return InstantiatingGrpcChannelProvider.newBuilder()
                .setEndpoint(endpoint)
                .setChannelConfigurator(ManagedChannelBuilder::usePlaintext)
                .build();
    }

    static CloudTasksClient connect(CloudTasksEmulator emulator) {
        return connect(plaintext(emulator.endpoint()));
    }

    static CloudTasksClient connect(TransportChannelProvider channel) {
        try {
            return CloudTasksClient.create(
                    CloudTasksSettings.newBuilder()
                            .setTransportChannelProvider(channel)
                            .setCredentialsProvider(NoCredentialsProvider.create())
                            .build());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static Task.Builder task(String url) {
        return Task.newBuilder().setHttpRequest(HttpRequest.newBuilder().setUrl(url));
    }

    Task.Builder task() {
        return task(handler.url("/"));
    }

    Task.Builder named(String queue, String id) {
        return task().setName(queue + "/tasks/" + id);
    }

    Task.Builder http(UnaryOperator<HttpRequest.Builder> change) {
        return Task.newBuilder().setHttpRequest(change.apply(task().getHttpRequestBuilder()));
    }

    static Task.Builder appEngine(UnaryOperator<AppEngineHttpRequest.Builder> change) {
        return Task.newBuilder()
                .setAppEngineHttpRequest(change.apply(AppEngineHttpRequest.newBuilder()));
    }

    Task create(String queue, Task.Builder task) {
        return client.createTask(queue, task.build());
    }

    CreateTaskRequest createRequest() {
        return CreateTaskRequest.newBuilder().setParent(PAUSED).setTask(task()).build();
    }

    ApiFuture<Task> createLater() {
        return client.createTaskCallable().futureCall(createRequest());
    }

    Task fullView(Task task) {
        return client.getTask(
                GetTaskRequest.newBuilder()
                        .setName(task.getName())
                        .setResponseView(Task.View.FULL)
                        .build());
    }

    static ByteString text(String text) {
        return ByteString.copyFromUtf8(text);
    }

    static Timestamp timestamp(Instant time) {
        return Timestamp.newBuilder()
                .setSeconds(time.getEpochSecond())
                .setNanos(time.getNano())
                .build();
    }

    static Instant instant(Timestamp time) {
        return Instant.ofEpochSecond(time.getSeconds(), time.getNanos());
    }

    static Timestamp in(Duration span) {
        return timestamp(EMULATOR.now().plus(span));
    }

    static com.google.protobuf.Duration span(Duration span) {
        return com.google.protobuf.Duration.newBuilder()
                .setSeconds(span.getSeconds())
                .setNanos(span.getNano())
                .build();
    }

    static com.google.protobuf.Duration seconds(long seconds) {
        return span(Duration.ofSeconds(seconds));
    }

    static StatusCode statusOf(Runnable call) {
        try {
            call.run();
            return OK;
        } catch (ApiException e) {
            return codeOf(e);
        }
    }

    /** Over REST, the client derives its code from the HTTP status, which several codes share. */
    static StatusCode codeOf(ApiException failure) {
        // The JDK's HTTP client discards the body of a 401.
        return StatusCode.valueOf(
                failure.getCause() instanceof HttpResponseException rest
                                && rest.getStatusCode() != 401
                        ? errorMember(rest, "status")
                        : failure.getStatusCode().getCode().name());
    }

    static String messageOf(ApiException failure) {
        return failure.getCause() instanceof HttpResponseException rest
                ? errorMember(rest, "message")
                : failure.getMessage();
    }

    private static String errorMember(HttpResponseException failure, String name) {
        JsonObject body = JsonParser.parseString(failure.getContent()).getAsJsonObject();
        return body.getAsJsonObject("error").get(name).getAsString();
    }

    static ApiException assertFails(StatusCode status, String words, Runnable call) {
        ApiException failure = catchThrowableOfType(ApiException.class, call::run);
        assertThat(failure).as("%s: %s", status, words).isNotNull();
        assertThat(messageOf(failure)).contains(words);
        assertThat(codeOf(failure)).as(words).isEqualTo(status);
        return failure;
    }

    static void eventually(ThrowingRunnable assertion) {
        await().pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10))
                .atMost(Duration.ofSeconds(60))
                .untilAsserted(assertion);
    }

    static RecordedTask recorded(Task task) {
        return EMULATOR.tasks().stream()
                .filter(found -> found.name().equals(task.getName()))
                .findFirst()
                .orElseThrow();
    }

    static List<RecordedTask.Attempt> awaitAttempts(Task task, int count) {
        eventually(() -> assertThat(recorded(task).attempts()).hasSize(count));
        return recorded(task).attempts();
    }

    /** Once a later task has been delivered, the dispatcher has looked at all earlier ones. */
    void awaitDispatcher() {
        try (Handler other = new Handler()) {
            awaitAttempts(create(RUNNING, task(other.url("/"))), 1);
        }
    }
}
