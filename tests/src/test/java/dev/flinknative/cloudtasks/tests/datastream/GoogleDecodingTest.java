package dev.flinknative.cloudtasks.tests.datastream;

import static dev.flinknative.cloudtasks.CloudTasksSerializationSchema.appEngineTarget;
import static dev.flinknative.cloudtasks.tests.support.Strings.target;

import static org.assertj.core.api.Assertions.assertThat;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.cloud.tasks.v2.CloudTasksProto;
import com.google.cloud.tasks.v2.CreateTaskRequest;
import com.google.cloud.tasks.v2.Task;
import com.google.protobuf.TextFormat;

import dev.flinknative.cloudtasks.AppEngineRouting;
import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.HttpMethod;
import dev.flinknative.cloudtasks.QueueDestination;
import dev.flinknative.cloudtasks.tests.support.LocalFlink;
import dev.flinknative.cloudtasks.tests.support.Strings;

import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerCallHandler;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.ProtoUtils;
import io.grpc.stub.ServerCalls;

import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * grpc-java and Google's classes judge our requests, so client and emulator cannot err together.
 */
class GoogleDecodingTest {
    private static final String QUEUE = "projects/example.com:shop/locations/us-east1/queues/mail";
    private static final String ACCOUNT = "invoker@shop.iam.gserviceaccount.com";
    private static final Metadata.Key<String> ROUTING =
            Metadata.Key.of("x-goog-request-params", Metadata.ASCII_STRING_MARSHALLER);

    @RegisterExtension static final LocalFlink FLINK = new LocalFlink();

    private final List<CreateTaskRequest> requests = new CopyOnWriteArrayList<>();
    private volatile Metadata headers;
    private volatile long deadlineMillis;
    private Server server;

    @BeforeEach
    void serve() throws Exception {
        var service = CloudTasksProto.getDescriptor().findServiceByName("CloudTasks");
        var createTask =
                MethodDescriptor.newBuilder(
                                ProtoUtils.marshaller(CreateTaskRequest.getDefaultInstance()),
                                ProtoUtils.marshaller(Task.getDefaultInstance()))
                        .setType(MethodDescriptor.MethodType.UNARY)
                        .setFullMethodName(service.getFullName() + "/CreateTask")
                        .build();
        ServerCallHandler<CreateTaskRequest, Task> answer =
                ServerCalls.asyncUnaryCall(
                        (request, reply) -> {
                            requests.add(request);
                            deadlineMillis =
                                    Context.current().getDeadline().timeRemaining(MILLISECONDS);
                            reply.onNext(request.getTask());
                            reply.onCompleted();
                        });
        var definition =
                ServerServiceDefinition.builder(service.getFullName())
                        .addMethod(
                                createTask,
                                (call, metadata) -> {
                                    headers = metadata;
                                    return answer.startCall(call, metadata);
                                });
        server =
                NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", 0))
                        .addService(definition.build())
                        .build()
                        .start();
    }

    @AfterEach
    void stop() throws InterruptedException {
        server.shutdownNow().awaitTermination();
    }

    @Test
    void httpTaskWithEveryFieldDecodesToItsValues(@TempDir Path folder) throws Exception {
        Path secret = Files.writeString(folder.resolve("key"), "k-1");
        var target =
                target("https://run.example.com/o/{id}")
                        .withUrlVariable("id", row -> row)
                        .withMethod(HttpMethod.PATCH)
                        .withOidcToken(ACCOUNT, "https://run.example.com")
                        .withScheduleTime(row -> Instant.ofEpochSecond(1_700_000_000, 123_456_789))
                        .withDispatchDeadline(Duration.ofMillis(90_500));

        assertSent(
                sink().serializer(target)
                        .taskIdExtractor(row -> "abc")
                        .secretHeader("X-Key", "file:" + secret),
                """
                name: "%s/tasks/ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
                schedule_time { seconds: 1700000000 nanos: 123456000 }
                dispatch_deadline { seconds: 90 nanos: 500000000 }
                http_request {
                  url: "https://run.example.com/o/%%E6%%9D%%B1"
                  http_method: PATCH
                  headers { key: "Content-Type" value: "text/plain" }
                  headers { key: "X-Key" value: "k-1" }
                  body: "東"
                  oidc_token { service_account_email: "%s" audience: "https://run.example.com" }
                }
                """
                        .formatted(QUEUE, ACCOUNT));
        assertThat(headers.get(ROUTING))
                .isEqualTo(
                        "parent=projects%2Fexample.com%3Ashop%2Flocations%2Fus-east1%2Fqueues%2Fmail");
        assertThat(headers.keys()).doesNotContain("authorization");
        assertThat(deadlineMillis).isLessThanOrEqualTo(20_000);
    }

    @Test
    void oauthTaskDecodesToItsValues() throws Exception {
        var target =
                target("https://run.googleapis.com/")
                        .withMethod(HttpMethod.DELETE)
                        .withOAuthToken(ACCOUNT, "s");

        assertSent(
                sink().serializer(target),
                """
                http_request {
                  url: "https://run.googleapis.com/"
                  http_method: DELETE
                  headers { key: "Content-Type" value: "text/plain" }
                  oauth_token { service_account_email: "%s" scope: "s" }
                }
                """
                        .formatted(ACCOUNT));
    }

    @Test
    void appEngineTaskDecodesToItsValues() throws Exception {
        var target =
                appEngineTarget("/tasks?a=b")
                        .withBody(new SimpleStringSchema())
                        .withHeader("Content-Type", "text/plain")
                        .withRouting(AppEngineRouting.of("worker", "v2", "3"));

        assertSent(
                sink().serializer(target),
                """
                app_engine_http_request {
                  relative_uri: "/tasks?a=b"
                  http_method: POST
                  app_engine_routing { service: "worker" version: "v2" instance: "3" }
                  headers { key: "Content-Type" value: "text/plain" }
                  body: "東"
                }
                """);
    }

    private CloudTasksSinkBuilder<String> sink() {
        return Strings.sink("127.0.0.1:" + server.getPort()).queue(QueueDestination.of(QUEUE));
    }

    private void assertSent(CloudTasksSinkBuilder<String> sink, String task) throws Exception {
        StreamExecutionEnvironment env = FLINK.env();
        env.fromData("東").sinkTo(sink.build());
        FLINK.start(env).awaitFinished();

        assertThat(requests)
                .containsExactly(
                        CreateTaskRequest.newBuilder()
                                .setParent(QUEUE)
                                .setTask(TextFormat.parse(task, Task.class))
                                .build());
    }
}
