package dev.flinknative.cloudtasks.benchmark;

import com.google.api.core.ApiFutureCallback;
import com.google.api.core.ApiFutures;
import com.google.api.gax.core.FixedCredentialsProvider;
import com.google.api.gax.core.NoCredentialsProvider;
import com.google.api.gax.grpc.ChannelPoolSettings;
import com.google.api.gax.grpc.InstantiatingGrpcChannelProvider;
import com.google.api.gax.retrying.RetrySettings;
import com.google.api.gax.rpc.StatusCode;
import com.google.auth.oauth2.AccessToken;
import com.google.auth.oauth2.OAuth2Credentials;
import com.google.cloud.tasks.v2.CloudTasksClient;
import com.google.cloud.tasks.v2.CloudTasksSettings;
import com.google.cloud.tasks.v2.CreateTaskRequest;
import com.google.cloud.tasks.v2.HttpMethod;
import com.google.cloud.tasks.v2.HttpRequest;
import com.google.cloud.tasks.v2.QueueName;
import com.google.cloud.tasks.v2.Task;
import com.google.common.util.concurrent.RateLimiter;
import com.google.protobuf.UnsafeByteOperations;

import io.grpc.ManagedChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.GrpcSslContexts;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;

import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.jspecify.annotations.Nullable;

import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * The baseline: asynchronous calls through Google's client, with our default in-flight limit and a
 * flush at each barrier. It spends nothing on checks, retries, metrics or fetching a token.
 *
 * @param tuned whether it has a channel for every 100 calls in flight, and runs callbacks on the
 *     network threads
 * @param fanOut if given, records choose their queues and the client retries
 */
record GoogleClientSink(
        Service.Endpoint endpoint, Bodies bodies, boolean tuned, @Nullable FanOut fanOut)
        implements Sink<Long> {
    static final int IN_FLIGHT_TASKS = 1000;
    static final int IN_FLIGHT_BYTES = 32 << 20;
    private static final int STREAMS_PER_CONNECTION = 100;

    /** This sink's default backoff and deadlines. */
    private static final RetrySettings RETRIES =
            RetrySettings.newBuilder()
                    .setInitialRetryDelayDuration(Duration.ofMillis(100))
                    .setRetryDelayMultiplier(2)
                    .setMaxRetryDelayDuration(Duration.ofSeconds(10))
                    .setInitialRpcTimeoutDuration(Duration.ofSeconds(20))
                    .setMaxRpcTimeoutDuration(Duration.ofSeconds(20))
                    .setTotalTimeoutDuration(Duration.ofMinutes(5))
                    .build();

    /** A limit of 0 is none. Any other holds for each queue, and the writer waits for it. */
    record FanOut(QueueChoice queues, double tasksPerSecond) implements Serializable {}

    @Override
    public SinkWriter<Long> createWriter(WriterInitContext context) throws IOException {
        int inFlightLimit = Math.min(IN_FLIGHT_TASKS, IN_FLIGHT_BYTES / bodies.bytes());
        InstantiatingGrpcChannelProvider.Builder channels =
                CloudTasksSettings.defaultGrpcTransportProviderBuilder()
                        .setEndpoint(endpoint.address())
                        .setChannelConfigurator(this::configure);
        if (tuned) {
            int count = (inFlightLimit + STREAMS_PER_CONNECTION - 1) / STREAMS_PER_CONNECTION;
            channels.setChannelPoolSettings(ChannelPoolSettings.staticallySized(count));
        }
        OAuth2Credentials token = OAuth2Credentials.create(new AccessToken(Fork.TOKEN, null));
        CloudTasksSettings.Builder settings =
                CloudTasksSettings.newBuilder()
                        .setEndpoint(endpoint.address())
                        .setTransportChannelProvider(channels.build())
                        .setCredentialsProvider(
                                endpoint.tls()
                                        ? FixedCredentialsProvider.create(token)
                                        : NoCredentialsProvider.create());
        if (fanOut != null) {
            settings.createTaskSettings()
                    .setRetrySettings(RETRIES)
                    .setRetryableCodes(
                            StatusCode.Code.RESOURCE_EXHAUSTED, StatusCode.Code.DEADLINE_EXCEEDED);
        }
        return new Writer(CloudTasksClient.create(settings.build()), bodies, inFlightLimit, fanOut);
    }

    private ManagedChannelBuilder<?> configure(ManagedChannelBuilder<?> channel) {
        if (tuned) {
            channel.directExecutor();
        }
        if (!endpoint.tls()) {
            return channel.usePlaintext();
        }
        try {
            File authority = new File(System.getenv("SSL_CERT_FILE"));
            return ((NettyChannelBuilder) channel)
                    .sslContext(GrpcSslContexts.forClient().trustManager(authority).build());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static final class Writer implements SinkWriter<Long>, ApiFutureCallback<Task> {
        private final String queue =
                QueueName.format(Contender.PROJECT, Contender.LOCATION, Contender.QUEUE);
        private final CloudTasksClient client;
        private final Bodies bodies;
        private final int inFlightLimit;
        private final Semaphore room;
        private final @Nullable FanOut fanOut;
        private final Map<String, RateLimiter> limiters = new HashMap<>();
        private volatile @Nullable Throwable failure;

        Writer(CloudTasksClient client, Bodies bodies, int inFlightLimit, @Nullable FanOut fanOut) {
            this.fanOut = fanOut;
            this.client = client;
            this.bodies = bodies;
            this.inFlightLimit = inFlightLimit;
            room = new Semaphore(inFlightLimit);
        }

        @Override
        public void write(Long number, Context context) throws IOException, InterruptedException {
            HttpRequest.Builder http =
                    HttpRequest.newBuilder()
                            .setUrl(Contender.URL)
                            .setHttpMethod(HttpMethod.POST)
                            .setBody(UnsafeByteOperations.unsafeWrap(bodies.serialize(number)));
            CreateTaskRequest request =
                    CreateTaskRequest.newBuilder()
                            .setParent(fanOut == null ? queue : awaitQueue(fanOut, number))
                            .setTask(Task.newBuilder().setHttpRequest(http))
                            .build();
            acquire(1);
            ApiFutures.addCallback(
                    client.createTaskCallable().futureCall(request), this, Runnable::run);
        }

        @Override
        public void flush(boolean endOfInput) throws IOException, InterruptedException {
            acquire(inFlightLimit);
            room.release(inFlightLimit);
        }

        private String awaitQueue(FanOut by, long number) {
            String id = by.queues().of(number);
            if (by.tasksPerSecond() > 0) {
                limiters.computeIfAbsent(id, key -> RateLimiter.create(by.tasksPerSecond()))
                        .acquire();
            }
            return QueueName.format(Contender.PROJECT, Contender.LOCATION, id);
        }

        private void acquire(int calls) throws IOException, InterruptedException {
            room.acquire(calls);
            if (failure != null) {
                throw new IOException("Cannot create a task.", failure);
            }
        }

        @Override
        public void onSuccess(Task created) {
            room.release();
        }

        @Override
        public void onFailure(Throwable cause) {
            failure = cause;
            room.release();
        }

        @Override
        public void close() throws InterruptedException {
            client.shutdownNow();
            client.awaitTermination(10, TimeUnit.SECONDS);
        }
    }
}
