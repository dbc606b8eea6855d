package dev.flinknative.cloudtasks.testing;

import static dev.flinknative.cloudtasks.testing.RecordedTask.State.SUCCEEDED;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.cloud.tasks.v2.CloudTasksClient;
import com.google.cloud.tasks.v2.Task;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;

/** An emulator that may open few files. */
class FileLimitTest {
    private static final String HEALTHY = CloudTasksEmulator.queueName("healthy");

    private final List<String> log = new CopyOnWriteArrayList<>();
    @AutoClose private final Handler handler = new Handler();
    @TempDir private Path folder;

    @Test
    void aHandlerThatHangsStopsNeitherTheApisNorAnotherQueue() throws Exception {
        try (ServerSocket hanging = new ServerSocket(0, 2000, InetAddress.getLoopbackAddress());
                CloudTasksEmulator emulator = startWithFiles(1024);
                CloudTasksClient client = Conformance.connect(emulator)) {
            Task stuck = Conformance.task("http://127.0.0.1:" + hanging.getLocalPort()).build();
            for (String queue : List.of(emulator.createQueue("a"), emulator.createQueue("b"))) {
                IntStream.range(0, 600).parallel().forEach(i -> client.createTask(queue, stuck));
            }
            for (int seconds = 0; seconds < 10; seconds++) {
                // Each jump refills the queues' buckets.
                emulator.advanceClock(Duration.ofSeconds(1));
            }

            for (Protocol protocol : Protocol.values()) {
                try (CloudTasksClient late = protocol.connect(emulator)) {
                    late.createTask(HEALTHY, Conformance.task(handler.url("/")).build());
                }
            }

            assertThat(emulator.awaitTasks(SUCCEEDED, 2))
                    .allMatch(task -> task.attempts().size() == 1);
            assertThat(emulator.tasks())
                    .filteredOn(task -> !task.queue().equals(HEALTHY))
                    .hasSize(1200)
                    .allMatch(task -> task.attempts().isEmpty());

            emulator.reset();
            client.createTask(HEALTHY, Conformance.task(handler.url("/")).build());
            emulator.awaitTasks(SUCCEEDED, 1);
        }
    }

    @Test
    void tasksThatWaitedForASocketAllGoOutOnce() throws Exception {
        try (CloudTasksEmulator emulator = startWithFiles(64);
                CloudTasksClient client = Conformance.connect(emulator)) {
            for (String queue : List.of(emulator.createQueue("a"), emulator.createQueue("b"))) {
                IntStream.range(0, 50)
                        .forEach(
                                i ->
                                        client.createTask(
                                                queue,
                                                Conformance.task(handler.url("/held")).build()));
            }
            handler.release(100);

            assertThat(emulator.awaitTasks(SUCCEEDED, 100))
                    .allMatch(task -> task.attempts().size() == 1);
        }
    }

    @Test
    void clientsThatTakeEveryFileCostATaskNoAttempt() throws Exception {
        try (CloudTasksEmulator emulator = startWithFiles(64);
                CloudTasksClient client = Conformance.connect(emulator)) {
            client.getQueue(HEALTHY);
            List<Socket> idle = new ArrayList<>();
            for (int i = 0; i < 64; i++) {
                idle.add(
                        new Socket(
                                InetAddress.getLoopbackAddress(), emulator.controlUrl().getPort()));
            }
            Conformance.eventually(
                    () -> assertThat(log).anyMatch(line -> line.startsWith("cannot accept")));

            String task =
                    client.createTask(HEALTHY, Conformance.task(handler.url("/")).build())
                            .getName();
            Conformance.eventually(
                    () -> assertThat(client.getTask(task).getDispatchCount()).isPositive());
            for (Socket socket : idle) {
                socket.close();
            }

            assertThat(emulator.awaitTasks(SUCCEEDED, 1).get(0).attempts()).hasSize(1);
        }
    }

    private CloudTasksEmulator startWithFiles(int limit) throws IOException {
        String script =
                "#!/bin/sh\nulimit -n %d\nexec '%s' \"$@\"\n"
                        .formatted(limit, BundledProgram.path());
        Path program = Files.writeString(folder.resolve("limited"), script);
        assertThat(program.toFile().setExecutable(true)).isTrue();
        return CloudTasksEmulator.builder().program(program).queue(HEALTHY).logTo(log::add).start();
    }
}
