package dev.flinknative.cloudtasks.benchmark;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.Serializable;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;

/** The process that stands in for Cloud Tasks: native/benchmark-service. */
final class Service implements AutoCloseable {
    /** The queue that is counted by itself, and can be throttled by itself. */
    static final String NOISY_QUEUE = "noisy";

    /** Where a sink finds the service. */
    record Endpoint(String address, boolean tls) implements Serializable {}

    /**
     * What arrived since the last reset. Tasks and rows are distinct ones, and times are since the
     * epoch.
     */
    record Counts(
            long calls,
            long tasks,
            long rows,
            long noisyTasks,
            long bytes,
            long firstMicros,
            long lastMicros,
            long longestGapMicros) {
        long quietTasks() {
            return tasks - noisyTasks;
        }

        double tasksPerSecond() {
            return tasks * 1e6 / (lastMicros - firstMicros);
        }
    }

    final Endpoint plaintext;
    final Endpoint tls;
    private final Process process;
    private final Writer commands;
    private final BufferedReader answers;

    Service() throws IOException {
        process =
                new ProcessBuilder(
                                System.getProperty("benchmark.service"),
                                System.getenv("SSL_CERT_FILE"))
                        .redirectError(ProcessBuilder.Redirect.INHERIT)
                        .start();
        commands = process.outputWriter(StandardCharsets.UTF_8);
        answers = process.inputReader(StandardCharsets.UTF_8);
        long[] ports = readNumbers();
        plaintext = new Endpoint("127.0.0.1:" + ports[0], false);
        tls = new Endpoint("127.0.0.1:" + ports[1], true);
    }

    /** A quota of 0 is none. */
    void reset(int latencyMillis, int tasksPerSecond) throws IOException {
        ask("reset " + latencyMillis + " " + tasksPerSecond);
    }

    /** At 0 the queue admits nothing. */
    void throttleNoisyQueue(int tasksPerSecond) throws IOException {
        ask("throttle " + tasksPerSecond);
    }

    void ignoreOneCallIn(int calls) throws IOException {
        ask("ignore " + calls);
    }

    void stall() throws IOException {
        ask("stall");
    }

    void resume() throws IOException {
        ask("resume");
    }

    Counts counts() throws IOException {
        return ask("count");
    }

    long cpuNanos() {
        return process.info().totalCpuDuration().map(Duration::toNanos).orElseThrow();
    }

    private Counts ask(String command) throws IOException {
        commands.write(command + "\n");
        commands.flush();
        long[] numbers = readNumbers();
        return new Counts(
                numbers[0],
                numbers[1],
                numbers[2],
                numbers[3],
                numbers[4],
                numbers[5],
                numbers[6],
                numbers[7]);
    }

    private long[] readNumbers() throws IOException {
        String line = answers.readLine();
        if (line == null) {
            throw new IOException("The benchmark's service has exited.");
        }
        return Arrays.stream(line.split(" ")).mapToLong(Long::parseLong).toArray();
    }

    @Override
    public void close() throws IOException {
        commands.close();
    }
}
