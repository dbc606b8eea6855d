package dev.flinknative.cloudtasks.testing;

import org.jspecify.annotations.Nullable;

import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.IntSupplier;

/**
 * A local Cloud Tasks service in a child process, which ends with {@link #close()} or with the JVM.
 * Safe to use from several threads.
 *
 * <p>Wherever a queue is named, a bare id such as {@code "emails"} stands for that queue in {@link
 * #PROJECT} and {@link #LOCATION}.
 */
public class CloudTasksEmulator implements AutoCloseable {
    /** The project of a queue that is named by its id alone. */
    public static final String PROJECT = "test-project";

    /** The location of a queue that is named by its id alone. */
    public static final String LOCATION = "us-central1";

    private static final Duration POLL_INTERVAL = Duration.ofMillis(25);

    private final @Nullable Path program;
    private final List<String> arguments;
    private final Consumer<String> log;
    private final Duration awaitTimeout;
    private volatile @Nullable EmulatorProcess process;

    CloudTasksEmulator(Builder builder) {
        program = builder.program;
        arguments = List.copyOf(builder.arguments);
        log = builder.log;
        awaitTimeout = builder.awaitTimeout;
    }

    public static Builder builder() {
        return new Builder();
    }

    /** Returns the full name of a queue, given its id or its full name. */
    public static String queueName(String queue) {
        return queue.contains("/")
                ? queue
                : "projects/" + PROJECT + "/locations/" + LOCATION + "/queues/" + queue;
    }

    /** Returns the {@code host:port} of the API: plaintext gRPC, and REST under {@code /v2/}. */
    public String endpoint() {
        return process().endpoint();
    }

    /** Returns the base URL of the control API, which by default also issues OIDC tokens. */
    public URI controlUrl() {
        return process().controlUrl();
    }

    /** Returns the URL of the key set that verifies OIDC tokens. */
    public URI keySetUrl() {
        return controlUrl().resolve("/jwks");
    }

    /** Creates a queue with the service's defaults and returns its full name. */
    public String createQueue(String queue) {
        return createQueue(queue, QueueSettings.defaults());
    }

    /** Creates a queue, even one that was just deleted, and returns its full name. */
    public String createQueue(String queue, QueueSettings settings) {
        control().post("/queues", settings.toJson(queueName(queue)));
        return queueName(queue);
    }

    public void deleteQueue(String queue) {
        control().post("/queues/delete", Map.of("name", queueName(queue)));
    }

    /** Stops dispatching; the queue still accepts tasks. */
    public void pauseQueue(String queue) {
        control().post("/queues/pause", Map.of("name", queueName(queue)));
    }

    public void resumeQueue(String queue) {
        control().post("/queues/resume", Map.of("name", queueName(queue)));
    }

    /** Returns all tasks in the order of their creation, finished ones included. */
    public List<RecordedTask> tasks() {
        return control().tasks(null);
    }

    /** Returns a queue's tasks in the order of their creation, finished ones included. */
    public List<RecordedTask> tasks(String queue) {
        return control().tasks(queueName(queue));
    }

    /** Returns the size of {@link #tasks()} without fetching them. */
    public int taskCount() {
        return control().countTasks(null, null);
    }

    /** Returns the size of {@link #tasks(String)} without fetching them. */
    public int taskCount(String queue) {
        return control().countTasks(queueName(queue), null);
    }

    /**
     * Waits until at least {@code count} tasks were created, then returns {@link #tasks()}.
     *
     * @throws AssertionError after {@link Builder#awaitTimeout}
     */
    public List<RecordedTask> awaitTasks(int count) {
        await(count, "tasks", this::taskCount);
        return tasks();
    }

    /** Like {@link #awaitTasks(int)}, for one queue. */
    public List<RecordedTask> awaitTasks(String queue, int count) {
        await(count, "tasks in " + queueName(queue), () -> taskCount(queue));
        return tasks(queue);
    }

    /** Waits until at least {@code count} tasks are in a state, then returns those that are. */
    public List<RecordedTask> awaitTasks(RecordedTask.State state, int count) {
        await(count, state + " tasks", () -> control().countTasks(null, state));
        List<RecordedTask> tasks = new ArrayList<>(tasks());
        tasks.removeIf(task -> task.state() != state);
        return tasks;
    }

    /** Returns the counters as they stand now. */
    public EmulatorStats stats() {
        return new EmulatorStats(control().get("/stats"));
    }

    /**
     * Adds a fault. A call meets the faults in the order they were added; the first to fire wins.
     */
    public void inject(Fault fault) {
        control().post("/faults", fault.toJson());
    }

    /** Removes every fault and releases held replies. */
    public void clearFaults() {
        control().post("/faults/clear", Map.of());
    }

    /** From now on CreateTask stores its task but does not answer until {@link #releaseReplies}. */
    public void holdReplies() {
        inject(Fault.hold().afterStoring());
    }

    /** Waits until at least {@code count} calls are being held. */
    public void awaitHeldReplies(int count) {
        await(count, "held replies", () -> stats().heldReplies());
    }

    /** Lets held calls go on, and stops holding new ones. */
    public void releaseReplies() {
        control().post("/faults/release", Map.of());
    }

    /** Closes every open connection to the API, without a GOAWAY. */
    public void dropConnections() {
        control().post("/connections/drop", Map.of());
    }

    /** Delays every reply of the API. */
    public void setLatency(Duration latency) {
        control().post("/latency", Map.of("latency", latency));
    }

    /** Sets where App Engine tasks go. Without a base URL they stay undelivered. */
    public void setAppEngineBaseUrl(String url) {
        control().post("/app-engine", Map.of("baseUrl", url));
    }

    /** Returns the emulator's time: the machine's, plus all advances. */
    public Instant now() {
        return Instant.parse(control().get("/clock").string("now"));
    }

    /**
     * Moves the clock forward in one jump: due tasks are dispatched and remembered names expire. A
     * task that fails is retried from the new time on; see {@link #runClock}.
     */
    public void advanceClock(Duration by) {
        control().post("/clock/advance", Map.of("by", by));
    }

    /**
     * Moves the clock forward from one due attempt to the next, and returns once all that fall
     * within this time have ended, retries included. Gives up after a minute of waiting.
     */
    public void runClock(Duration by) {
        control().post("/clock/run", Map.of("by", by));
    }

    /**
     * Returns to the state at start: the declared queues, no task, fault or latency, counters at
     * zero and the machine's time. Connections stay open.
     */
    public void reset() {
        control().post("/reset", Map.of());
    }

    /** Stops the child process. Does nothing if it was stopped already. */
    @Override
    public synchronized void close() {
        EmulatorProcess running = process;
        process = null;
        if (running != null) {
            running.close();
        }
    }

    synchronized void launch() {
        process = EmulatorProcess.start(program, arguments, log);
    }

    private EmulatorProcess process() {
        EmulatorProcess running = process;
        if (running == null) {
            throw new IllegalStateException(
                    "The Cloud Tasks emulator is not running: it was closed, or it is an extension"
                            + " whose field lacks @RegisterExtension.");
        }
        return running;
    }

    private ControlClient control() {
        return new ControlClient(controlUrl());
    }

    private void await(int count, String what, IntSupplier current) {
        long start = System.nanoTime();
        for (int seen = current.getAsInt(); seen < count; seen = current.getAsInt()) {
            if (System.nanoTime() - start > awaitTimeout.toNanos()) {
                throw new AssertionError(
                        String.format(
                                "Expected %s %s within %s ms, but there are %s. %s%n%s",
                                count,
                                what,
                                awaitTimeout.toMillis(),
                                seen,
                                stats(),
                                process().recentLog()));
            }
            try {
                Thread.sleep(POLL_INTERVAL.toMillis());
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new IllegalStateException("Interrupted while waiting for " + what, e);
            }
        }
    }

    /** Settings of an emulator. End with {@link #start()}, or see the JUnit extension. */
    public static final class Builder {
        private static final System.Logger LOG =
                System.getLogger(CloudTasksEmulator.class.getName());

        private final List<String> arguments = new ArrayList<>();
        private @Nullable Path program;
        private Consumer<String> log = line -> LOG.log(System.Logger.Level.DEBUG, line);
        private Duration awaitTimeout = Duration.ofSeconds(60);

        private Builder() {}

        /** Declares a queue that exists at start and after each reset. */
        public Builder queue(String queue) {
            return queue(queue, QueueSettings.defaults());
        }

        /** Declares a queue that exists at start and after each reset. */
        public Builder queue(String queue, QueueSettings settings) {
            arguments.add("--initial-queue=" + Json.write(settings.toJson(queueName(queue))));
            return this;
        }

        /** Declares the queues of a file in the service's JSON, as {@code gcloud} lists them. */
        public Builder queueFile(Path file) {
            arguments.add("--queue-file=" + file);
            return this;
        }

        /** Issues OIDC tokens as this {@code http://} URL, and serves the keys on its port too. */
        public Builder openIdIssuer(String url) {
            arguments.add("--openid-issuer=" + url);
            return this;
        }

        /**
         * Also refuses a gRPC call without the right routing header or with a deadline of 30 s or
         * more, and a token on an {@code http://} URL other than loopback.
         */
        public Builder strict() {
            arguments.add("--strict");
            return this;
        }

        /** Sets where App Engine tasks go. Without a base URL they stay undelivered. */
        public Builder appEngineBaseUrl(String url) {
            arguments.add("--app-engine-base-url=" + url);
            return this;
        }

        /** Allows dispatch to a host besides loopback; {@code *.example.com} covers subdomains. */
        public Builder allowHost(String host) {
            arguments.add("--allow-host=" + host);
            return this;
        }

        /** Declares a service account. Once one is declared, a token for any other is refused. */
        public Builder serviceAccount(String email) {
            arguments.add("--service-account=" + email);
            return this;
        }

        /** Serves the API on this port instead of a free one. */
        public Builder port(int port) {
            arguments.add("--port=" + port);
            return this;
        }

        /** Sets how many finished tasks are kept; 100,000 by default. */
        public Builder keepFinished(int tasks) {
            arguments.add("--keep-finished=" + tasks);
            return this;
        }

        /** Sets how long the {@code await} methods wait; 60 s by default. */
        public Builder awaitTimeout(Duration timeout) {
            awaitTimeout = timeout;
            return this;
        }

        /** Receives the emulator's log lines, which otherwise go to a System.Logger at DEBUG. */
        public Builder logTo(Consumer<String> lines) {
            log = lines;
            return this;
        }

        /** Runs this program instead of the bundled one. */
        public Builder program(Path path) {
            program = path;
            return this;
        }

        /** Starts the emulator and returns once it listens. */
        public CloudTasksEmulator start() {
            CloudTasksEmulator emulator = new CloudTasksEmulator(this);
            emulator.launch();
            return emulator;
        }
    }
}
