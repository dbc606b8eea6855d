package dev.flinknative.cloudtasks.benchmark;

import com.google.api.gax.core.NoCredentialsProvider;
import com.google.api.gax.grpc.InstantiatingGrpcChannelProvider;
import com.google.cloud.tasks.v2.CloudTasksClient;
import com.google.cloud.tasks.v2.CloudTasksSettings;
import com.google.cloud.tasks.v2.HttpRequest;
import com.google.cloud.tasks.v2.Task;
import com.google.protobuf.Timestamp;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.QueueSettings;

import io.grpc.ManagedChannelBuilder;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The scenario that measures whether the emulator's cost of a call grows with what it holds. */
final class EmulatorLoad {
    private static final int CALLS = 3_000;
    private static final int BATCH = 100;
    private static final String FIRST = queue(0);

    private EmulatorLoad() {}

    static List<Figure> measure(Effort effort) throws Exception {
        return Stream.concat(withManyQueues(effort).stream(), withManyTasks(effort).stream())
                .toList();
    }

    private static List<Figure> withManyQueues(Effort effort) throws Exception {
        try (Loaded large = new Loaded(effort.scaled(5_000), 1);
                Loaded small = new Loaded(effort.scaled(500), 1)) {
            return List.of(
                    compare("CreateTask with " + large, effort, large, small, Loaded::create));
        }
    }

    private static List<Figure> withManyTasks(Effort effort) throws Exception {
        try (Loaded large = new Loaded(1, effort.scaled(500_000));
                Loaded small = new Loaded(1, effort.scaled(50_000))) {
            Figure count =
                    compare("counting a queue of " + large, effort, large, small, Loaded::count);
            large.emulator.advanceClock(Duration.ofDays(32));
            small.emulator.advanceClock(Duration.ofDays(32));
            String late = "CreateTask 32 days on, with " + large;
            return List.of(count, compare(late, effort, large, small, Loaded::create));
        }
    }

    private static Figure compare(
            String measure, Effort effort, Loaded large, Loaded small, Consumer<Loaded> call)
            throws Exception {
        var runs = effort.alternate(List.of(large, small), loaded -> loaded.cpuMicros(call));
        return Figure.of("Emulator, " + measure, "µs of CPU", runs, Double::doubleValue)
                .atMostTimes(2);
    }

    /** A location holds 1,000 queues. */
    private static String queue(int number) {
        return "projects/p/locations/l" + number / 1000 + "/queues/q" + number;
    }

    /**
     * An emulator whose tasks are due in 20 days. Each queue makes one attempt at a time, to a
     * handler that never answers, so the tasks stay when the clock passes them.
     */
    private static final class Loaded implements AutoCloseable {
        private final ServerSocket handler =
                new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        private final String url = "http://127.0.0.1:" + handler.getLocalPort();
        private final Instant due = Instant.now().plus(Duration.ofDays(20));
        private final String size;
        private final CloudTasksEmulator emulator;
        private final ProcessHandle process;
        private final CloudTasksClient client;

        Loaded(int queues, int tasksInEach) throws Exception {
            size =
                    queues > 1
                            ? String.format(Locale.ROOT, "%,d queues", queues)
                            : String.format(Locale.ROOT, "%,d tasks", tasksInEach);
            List<ProcessHandle> others = ProcessHandle.current().children().toList();
            emulator = CloudTasksEmulator.builder().start();
            process =
                    ProcessHandle.current()
                            .children()
                            .filter(child -> !others.contains(child))
                            .findAny()
                            .orElseThrow();
            client =
                    CloudTasksClient.create(
                            CloudTasksSettings.newBuilder()
                                    .setCredentialsProvider(NoCredentialsProvider.create())
                                    .setTransportChannelProvider(
                                            InstantiatingGrpcChannelProvider.newBuilder()
                                                    .setEndpoint(emulator.endpoint())
                                                    .setChannelConfigurator(
                                                            ManagedChannelBuilder::usePlaintext)
                                                    .build())
                                    .build());
            HttpClient rest = HttpClient.newHttpClient();
            for (int number = 0; number < queues; number++) {
                String queue =
                        emulator.createQueue(
                                queue(number), QueueSettings.defaults().maxConcurrentDispatches(1));
                for (int left = tasksInEach; left > 0; left -= BATCH) {
                    createBatch(rest, queue, Math.min(left, BATCH));
                }
            }
            if (emulator.taskCount() != queues * tasksInEach) {
                throw new IllegalStateException("The emulator did not store " + size + ".");
            }
        }

        private void createBatch(HttpClient rest, String queue, int tasks) throws Exception {
            String one =
                    "{\"parent\":\"%s\",\"task\":{\"httpRequest\":{\"url\":\"%s\"},\"scheduleTime\":\"%s\"}}"
                            .formatted(queue, url, due);
            String batch = "{\"requests\":" + Collections.nCopies(tasks, one) + "}";
            URI uri =
                    URI.create(
                            "http://"
                                    + emulator.endpoint()
                                    + "/v2/"
                                    + queue
                                    + "/tasks:batchCreate");
            rest.send(
                    java.net.http.HttpRequest.newBuilder(uri)
                            .POST(BodyPublishers.ofString(batch))
                            .build(),
                    BodyHandlers.discarding());
        }

        void create() {
            client.createTask(
                    FIRST,
                    Task.newBuilder()
                            .setHttpRequest(HttpRequest.newBuilder().setUrl(url))
                            .setScheduleTime(
                                    Timestamp.newBuilder().setSeconds(due.getEpochSecond()))
                            .build());
        }

        void count() {
            emulator.taskCount(FIRST);
        }

        /** One call at a time, so that each wakes the dispatcher. */
        double cpuMicros(Consumer<Loaded> call) {
            Duration before = process.info().totalCpuDuration().orElseThrow();
            for (int i = 0; i < CALLS; i++) {
                call.accept(this);
            }
            return process.info().totalCpuDuration().orElseThrow().minus(before).toNanos()
                    / 1e3
                    / CALLS;
        }

        @Override
        public String toString() {
            return size;
        }

        @Override
        public void close() throws IOException {
            client.shutdownNow();
            emulator.close();
            handler.close();
        }
    }
}
