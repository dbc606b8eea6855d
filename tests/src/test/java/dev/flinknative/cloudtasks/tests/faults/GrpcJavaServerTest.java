package dev.flinknative.cloudtasks.tests.faults;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.cloud.tasks.v2.CreateTaskRequest;
import com.google.cloud.tasks.v2.Task;
import com.google.protobuf.Any;
import com.google.rpc.RetryInfo;

import dev.flinknative.cloudtasks.CloudTasksWriterOptions;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.LocalFlink;
import dev.flinknative.cloudtasks.tests.support.Strings;

import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.ProtoUtils;
import io.grpc.protobuf.StatusProto;
import io.grpc.stub.ServerCalls;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** The sink writes and reads CreateTask's gRPC itself, so grpc-java's server judges both. */
class GrpcJavaServerTest {
    private static final String SERVICE = "google.cloud.tasks.v2.CloudTasks";

    @RegisterExtension static final LocalFlink FLINK = new LocalFlink();

    private final NettyServerBuilder netty =
            NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", 0));
    private Server server;

    @AfterEach
    void stop() throws InterruptedException {
        server.shutdownNow().awaitTermination();
    }

    @Test
    void messagesOfEverySizeCrossFramesAndWindowsWhole() throws Exception {
        List<String> rows = new ArrayList<>(Strings.rows(100));
        // Their echoes add up to more than the sink's receive window.
        for (int bytes :
                List.of(
                        1000, 16_300, 16_384, 65_536, 900_000, 900_001, 900_002, 900_003,
                        900_004)) {
            rows.add("0123456".repeat(bytes / 7 + 1).substring(0, bytes));
        }
        List<String> bodies = new CopyOnWriteArrayList<>();
        netty.flowControlWindow(10_000).maxConcurrentCallsPerConnection(3);

        send(
                        rows,
                        1,
                        (request, reply) -> {
                            bodies.add(request.getTask().getHttpRequest().getBody().toStringUtf8());
                            reply.onNext(request.getTask());
                            reply.onCompleted();
                        })
                .awaitFinished();

        assertThat(bodies).containsExactlyInAnyOrderElementsOf(rows);
    }

    @Test
    void statusInTrailersBeatsTheMessageBeforeItAndItsDetailsDelayTheRetry() throws Exception {
        var delay =
                RetryInfo.newBuilder()
                        .setRetryDelay(com.google.protobuf.Duration.newBuilder().setSeconds(1));
        var overloaded =
                com.google.rpc.Status.newBuilder()
                        .setCode(Status.Code.UNAVAILABLE.value())
                        .addDetails(Any.pack(delay.build()));
        List<Long> nanos = new CopyOnWriteArrayList<>();

        send(
                        List.of("row"),
                        2,
                        (request, reply) -> {
                            nanos.add(System.nanoTime());
                            reply.onNext(request.getTask());
                            if (nanos.size() == 1) {
                                reply.onError(StatusProto.toStatusException(overloaded.build()));
                            } else {
                                reply.onCompleted();
                            }
                        })
                .awaitFinished();

        assertThat(nanos).hasSize(2);
        assertThat(nanos.get(1) - nanos.get(0)).isGreaterThanOrEqualTo(1_000_000_000);
    }

    @Test
    void statusWithoutAMessageKeepsItsCodeAndText() throws Exception {
        Status denied = Status.PERMISSION_DENIED.withDescription("100% of Zoë's 東 queues");

        assertThat(
                        send(
                                        List.of("row"),
                                        1,
                                        (request, reply) -> reply.onError(denied.asException()))
                                .awaitFailure())
                .contains("PERMISSION_DENIED: 100% of Zoë's 東 queues");
    }

    @Test
    void httpErrorFromBelowGrpcIsNamed() throws Exception {
        netty.maxInboundMetadataSize(300);

        assertThat(send(List.of("row"), 1, (request, reply) -> reply.onCompleted()).awaitFailure())
                .contains("UNKNOWN", "HTTP status 431");
    }

    private Job send(
            List<String> rows,
            int attempts,
            ServerCalls.UnaryMethod<CreateTaskRequest, Task> answer)
            throws Exception {
        var method =
                MethodDescriptor.newBuilder(
                                ProtoUtils.marshaller(CreateTaskRequest.getDefaultInstance()),
                                ProtoUtils.marshaller(Task.getDefaultInstance()))
                        .setType(MethodDescriptor.MethodType.UNARY)
                        .setFullMethodName(SERVICE + "/CreateTask");
        var service =
                ServerServiceDefinition.builder(SERVICE)
                        .addMethod(method.build(), ServerCalls.asyncUnaryCall(answer));
        server = netty.addService(service.build()).build().start();

        var options =
                CloudTasksWriterOptions.builder().recoveryMaxAttempts(attempts).channelPoolSize(1);
        StreamExecutionEnvironment env = FLINK.env();
        env.fromData(rows)
                .sinkTo(
                        Strings.sink("127.0.0.1:" + server.getPort())
                                .writerOptions(options.build())
                                .build());
        return FLINK.start(env);
    }
}
