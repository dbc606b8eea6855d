package dev.flinknative.cloudtasks.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.jspecify.annotations.Nullable;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The child process. It ends when its standard input closes, so even a killed JVM takes it along.
 */
final class EmulatorProcess implements AutoCloseable {
    private static final Pattern READY = Pattern.compile("listening: grpc=(\\S+) control=(\\S+)");
    private static final Pattern SETTING =
            Pattern.compile(
                    "CLOUD_TASKS_EMULATOR_.*|INITIAL_QUEUES?|OPENID_ISSUER"
                            + "|APP_ENGINE_EMULATOR_HOST|HARD_RESET_ON_PURGE_QUEUE");
    private static final int START_SECONDS = 60;
    private static final int STOP_SECONDS = 5;
    private static final int RECENT_LINES = 20;

    private final Process process;
    private final Deque<String> recent = new ArrayDeque<>();
    private final CompletableFuture<Matcher> ready = new CompletableFuture<>();

    private EmulatorProcess(Process process) {
        this.process = process;
    }

    static EmulatorProcess start(
            @Nullable Path program, List<String> arguments, Consumer<String> log) {
        EmulatorProcess emulator = new EmulatorProcess(spawn(program, arguments));
        Thread reader = new Thread(() -> emulator.readOutput(log), "cloud-tasks-emulator-log");
        reader.setDaemon(true);
        reader.start();
        try {
            emulator.ready.get(START_SECONDS, TimeUnit.SECONDS);
            return emulator;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw emulator.abandon(e);
        } catch (ExecutionException | TimeoutException e) {
            throw emulator.abandon(e);
        }
    }

    String endpoint() {
        return ready.join().group(1);
    }

    URI controlUrl() {
        return URI.create(ready.join().group(2));
    }

    String recentLog() {
        synchronized (recent) {
            return String.join(System.lineSeparator(), recent);
        }
    }

    @Override
    public void close() {
        process.destroy();
        try {
            if (!process.waitFor(STOP_SECONDS, TimeUnit.SECONDS)) {
                process.destroyForcibly().waitFor(STOP_SECONDS, TimeUnit.SECONDS);
            }
        } catch (InterruptedException e) {
            process.destroyForcibly();
            Thread.currentThread().interrupt();
        }
    }

    private static Process spawn(@Nullable Path program, List<String> arguments) {
        try {
            List<String> command = new ArrayList<>();
            command.add((program == null ? BundledProgram.path() : program).toString());
            command.addAll(List.of("--port=0", "--control-port=0", "--exit-with-stdin"));
            command.addAll(arguments);
            ProcessBuilder child = new ProcessBuilder(command).redirectErrorStream(true);
            // A test's emulator has the builder's settings, whatever the shell has set for another.
            child.environment().keySet().removeIf(SETTING.asMatchPredicate());
            return child.start();
        } catch (IOException e) {
            String advice =
                    program == null
                            ? " Point java.io.tmpdir at a folder that is writable and not noexec."
                            : "";
            throw new UncheckedIOException(
                    "Cannot start the Cloud Tasks emulator: " + e.getMessage() + "." + advice, e);
        }
    }

    private IllegalStateException abandon(Exception cause) {
        close();
        return new IllegalStateException(
                "The Cloud Tasks emulator did not start: " + recentLog(), cause);
    }

    private void readOutput(Consumer<String> log) {
        try (BufferedReader lines =
                new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8))) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                remember(line);
                Matcher addresses = READY.matcher(line);
                if (addresses.matches()) {
                    ready.complete(addresses);
                }
                log.accept(line);
            }
            ready.completeExceptionally(new IOException("The program ended"));
        } catch (IOException e) {
            ready.completeExceptionally(e);
        }
    }

    private void remember(String line) {
        synchronized (recent) {
            if (recent.size() == RECENT_LINES) {
                recent.removeFirst();
            }
            recent.addLast(line);
        }
    }
}
