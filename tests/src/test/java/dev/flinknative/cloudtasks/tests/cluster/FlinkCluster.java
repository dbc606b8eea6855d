package dev.flinknative.cloudtasks.tests.cluster;

import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;

import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.GlobalConfiguration;

import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A standalone cluster of a real distribution on loopback, driven by the distribution's own
 * scripts. Its logs stay in {@code tests/build/clusters}. Tag its tests with {@link #TAG}.
 */
public final class FlinkCluster implements AutoCloseable {
    /** The tag of the tests that {@code -Pquick} leaves out. */
    public static final String TAG = "cluster";

    private static final Path DEFAULT_JDK = Built.jdk(17).orElse(Built.path("java.home"));
    private static final Duration PATIENCE = Duration.ofMinutes(4);
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Pattern JOB_ID = Pattern.compile("Job ?ID:? ([0-9a-f]{32})");
    private static final Pattern SAVEPOINT = Pattern.compile("Savepoint completed. Path: (\\S+)");

    private static final int FIRST_PORT = 20_000;
    private static final int PORTS = 12_000;

    /** Test JVMs that run side by side start far apart. */
    private static final AtomicInteger NEXT_PORT =
            new AtomicInteger((int) (ProcessHandle.current().pid() * 101));

    private final HttpClient http = HttpClient.newHttpClient();
    private final AtomicInteger fileNumber = new AtomicInteger();
    private final List<Child> taskManagers = new ArrayList<>();
    private final Path home;
    private final Path work;
    private final Map<String, String> environment;
    private final Path clientJdk;
    private final Path taskManagerJdk;
    private final int restPort;
    private final Child jobManager;

    public static Builder of(Distribution distribution) {
        return of(distribution.home());
    }

    public static Builder of(Path home) {
        return new Builder(home);
    }

    private FlinkCluster(Builder builder, Path work, int restPort) throws IOException {
        this.home = builder.home;
        this.work = work;
        this.environment = Map.copyOf(builder.environment);
        this.clientJdk = builder.clientJdk;
        this.taskManagerJdk = builder.taskManagerJdk;
        this.restPort = restPort;
        String script = builder.application.length == 0 ? "jobmanager.sh" : "standalone-job.sh";
        this.jobManager = startService(script, builder.jobManagerJdk, builder.application);
    }

    /** Submits a job and returns its id. It may use Flink, the connector and other test classes. */
    public String submit(Class<?> main, String... arguments) throws Exception {
        return submit(Built.path("jobs.jar"), List.of("-c", main.getName()), arguments);
    }

    /** As {@link #submit(Class, String...)}, from a savepoint or a retained checkpoint. */
    public String restore(String savepoint, Class<?> main, String... arguments) throws Exception {
        return submit(
                Built.path("jobs.jar"), List.of("-s", savepoint, "-c", main.getName()), arguments);
    }

    /** Runs {@code flink run -d OPTIONS JAR ARGUMENTS} and returns the job's id. */
    public String submit(Path jar, List<String> options, String... arguments) throws Exception {
        List<String> words = new ArrayList<>(List.of("run", "-d"));
        words.addAll(options);
        words.add(jar.toString());
        words.addAll(List.of(arguments));
        return jobId(flink(words.toArray(String[]::new)));
    }

    /** Runs {@code flink stop} and returns the savepoint's path. */
    public String stop(String job) throws Exception {
        return find(SAVEPOINT, flink("stop", job));
    }

    /** Runs {@code bin/flink} and returns its output. */
    public String flink(String... arguments) throws Exception {
        return Child.run(script("flink", arguments), newFile("flink", ".log"), PATIENCE);
    }

    /** Runs a script in {@code sql-client.sh} and returns its output; an error fails the test. */
    public String sql(String statements) throws Exception {
        Path file = Files.writeString(newFile("script", ".sql"), statements);
        ProcessBuilder client =
                script("sql-client.sh", "-hist", work + "/history", "-f", file.toString());
        String output = Child.run(client, newFile("sql-client", ".log"), PATIENCE);
        // The client exits with 0 after a failed statement.
        if (output.contains("[ERROR]")) {
            throw new AssertionError("A statement failed:\n" + output);
        }
        return output;
    }

    /** The first job id in the output of {@link #flink} or {@link #sql}. */
    public static String jobId(String output) {
        return find(JOB_ID, output);
    }

    /** GET from the REST API, for example {@code /jobs/ID/checkpoints}. */
    public JsonNode rest(String path) throws IOException, InterruptedException {
        return rest("GET", path, "");
    }

    public JsonNode rest(String method, String path, String body)
            throws IOException, InterruptedException {
        HttpRequest request =
                HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + restPort + path))
                        .method(method, HttpRequest.BodyPublishers.ofString(body))
                        .timeout(PATIENCE)
                        .build();
        HttpResponse<String> response = http.send(request, HttpResponse.BodyHandlers.ofString());
        if (response.statusCode() >= 300) {
            throw new IOException(method + " " + path + ": " + response.body());
        }
        return JSON.readTree(response.body());
    }

    /** Waits for a job state such as FINISHED, and fails at once if the job ends in another. */
    public void awaitState(String job, String state) {
        awaitCondition("job " + job + " is " + state, () -> state.equals(state(job, state)));
    }

    /** Waits until a checkpoint that begins after this call has completed. */
    public void awaitCheckpoint(String job) throws Exception {
        String path = "/jobs/" + job + "/checkpoints";
        awaitState(job, "RUNNING");
        long begun = rest(path).at("/history/0/id").asLong();
        awaitCondition(
                "a checkpoint of job " + job,
                () -> {
                    state(job, "RUNNING");
                    return rest(path).at("/latest/completed/id").asLong() > begun;
                });
    }

    private String state(String job, String wanted) throws Exception {
        String state = rest("/jobs/" + job + "/status").path("status").asText();
        if (!state.equals(wanted) && List.of("FAILED", "CANCELED", "FINISHED").contains(state)) {
            throw new AssertionError(
                    "The job is " + state + ": " + rest("/jobs/" + job + "/exceptions"));
        }
        return state;
    }

    /** Starts one more TaskManager and waits until it has registered. */
    public void startTaskManager() throws IOException {
        Child taskManager = startService("taskmanager.sh", taskManagerJdk);
        taskManagers.add(taskManager);
        awaitCondition(
                "the TaskManager registers",
                () -> {
                    taskManager.requireAlive();
                    return taskManager.output().contains("Successful registration at resource");
                });
    }

    /** Sends SIGKILL to the TaskManager started last, and returns once it is gone. */
    public void killTaskManager() {
        lastTaskManager().close();
    }

    public long taskManagerPid() {
        return lastTaskManager().pid();
    }

    public String jobManagerLog() {
        return jobManager.output();
    }

    /** All that the TaskManagers have logged or printed, the killed ones included. */
    public String taskManagerLog() {
        return String.join("", taskManagers.stream().map(Child::output).toList());
    }

    /** A folder that is this cluster's alone. */
    public Path directory() {
        return work;
    }

    @Override
    public void close() {
        taskManagers.forEach(Child::close);
        jobManager.close();
    }

    private Child lastTaskManager() {
        return taskManagers.get(taskManagers.size() - 1);
    }

    private void awaitCondition(String what, Callable<Boolean> condition) {
        await(what + " (logs in " + work + ")")
                .pollInSameThread()
                .atMost(PATIENCE)
                .until(
                        () -> {
                            jobManager.requireAlive();
                            return condition.call();
                        });
    }

    // In the foreground each script replaces itself with the JVM, so the child's pid is the JVM's.
    private Child startService(String name, Path jdk, String... arguments) throws IOException {
        ProcessBuilder service = script(name, "start-foreground");
        service.command().addAll(List.of(arguments));
        service.environment().put("JAVA_HOME", jdk.toString());
        return new Child(service, newFile(name, ".log"));
    }

    private ProcessBuilder script(String name, String... arguments) {
        ProcessBuilder builder = new ProcessBuilder(home.resolve("bin").resolve(name).toString());
        builder.command().addAll(List.of(arguments));
        builder.environment().putAll(environment);
        builder.environment().put("JAVA_HOME", clientJdk.toString());
        return builder.directory(work.toFile());
    }

    private Path newFile(String name, String suffix) {
        return work.resolve(fileNumber.incrementAndGet() + "-" + name + suffix);
    }

    private static String find(Pattern pattern, String output) {
        Matcher matcher = pattern.matcher(output);
        if (!matcher.find()) {
            throw new AssertionError("No '" + pattern + "' in:\n" + output);
        }
        return matcher.group(1);
    }

    /** By default: JDK 17, one TaskManager with four slots, the connector in lib. */
    public static final class Builder {
        private final Path home;
        private final Map<String, Object> config = new TreeMap<>();
        private final Map<String, String> environment = new HashMap<>();
        private final List<Path> libraries = new ArrayList<>(List.of(Built.CONNECTOR_JAR));

        private String[] application = {};
        private String jvmOptions = "";
        private Path clientJdk = DEFAULT_JDK;
        private Path jobManagerJdk = DEFAULT_JDK;
        private Path taskManagerJdk = DEFAULT_JDK;

        private Builder(Path home) {
            this.home = home;
        }

        /** The JDK of the JobManager and the TaskManagers. */
        public Builder jdk(Path javaHome) {
            jobManagerJdk = javaHome;
            return taskManagerJdk(javaHome);
        }

        public Builder taskManagerJdk(Path javaHome) {
            taskManagerJdk = javaHome;
            return this;
        }

        /** Flink's command line does not start on JDK 25 unless Hadoop is on its class path. */
        public Builder clientJdk(Path javaHome) {
            clientJdk = javaHome;
            return this;
        }

        public Builder jvmOption(String option) {
            jvmOptions += " " + option;
            return this;
        }

        public Builder env(String name, String value) {
            environment.put(name, value);
            return this;
        }

        public Builder config(String key, Object value) {
            config.put(key, value);
            return this;
        }

        /** Application mode: the JobManager is {@code standalone-job.sh} with these arguments. */
        public Builder application(List<String> arguments) {
            application = arguments.toArray(String[]::new);
            return this;
        }

        public Builder withoutConnectorInLib() {
            libraries.remove(Built.CONNECTOR_JAR);
            return this;
        }

        public FlinkCluster start() throws IOException {
            Path work =
                    Files.createTempDirectory(
                            Files.createDirectories(Built.path("cluster.work")),
                            home.getFileName() + "-");
            int restPort = writeConfig(work);
            linkLibraries(work);
            env("FLINK_LOG_DIR", Files.createDirectory(work.resolve("log")).toString());
            env("FLINK_PID_DIR", work.toString());
            // This also keeps the scripts from allowing a security manager, which JDK 25 refuses.
            env(
                    "FLINK_ENV_JAVA_OPTS",
                    GlobalConfiguration.loadConfiguration(home + "/conf")
                                    .get(CoreOptions.FLINK_JVM_OPTIONS)
                            + jvmOptions
                            + " -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.io.tmpdir="
                            + Files.createDirectory(work.resolve("tmp")));

            FlinkCluster cluster = new FlinkCluster(this, work, restPort);
            try {
                cluster.startTaskManager();
            } catch (Throwable e) {
                cluster.close();
                throw e;
            }
            return cluster;
        }

        private int writeConfig(Path work) throws IOException {
            Map<String, Object> all = new TreeMap<>();
            Stream.of(
                            "jobmanager.bind-host",
                            "jobmanager.rpc.address",
                            "rest.address",
                            "rest.bind-address",
                            "taskmanager.bind-host",
                            "taskmanager.host")
                    .forEach(key -> all.put(key, "127.0.0.1"));
            int restPort;
            try (ServerSocket rpc = freePort();
                    ServerSocket rest = freePort()) {
                all.put("jobmanager.rpc.port", rpc.getLocalPort());
                restPort = rest.getLocalPort();
            }
            all.put("rest.port", restPort);
            all.put("jobmanager.memory.process.size", "1600m");
            all.put("taskmanager.memory.process.size", "1728m");
            all.put("taskmanager.numberOfTaskSlots", 4);
            all.put("execution.checkpointing.dir", work.resolve("checkpoints").toUri());
            all.put("execution.checkpointing.savepoint-dir", work.resolve("savepoints").toUri());
            all.put(
                    "execution.checkpointing.externalized-checkpoint-retention",
                    "RETAIN_ON_CANCELLATION");
            // A killed TaskManager is noticed after two heartbeats.
            all.put("heartbeat.interval", "1s");
            all.put("cluster.registration.error-delay", 500);
            all.put("web.refresh-interval", 100);
            all.put("pekko.ask.timeout", "60s");
            all.put("client.timeout", "3min");
            all.putAll(config);

            Path conf = Files.createDirectory(work.resolve("conf"));
            StringBuilder yaml = new StringBuilder();
            for (Map.Entry<String, Object> entry : all.entrySet()) {
                String value = JSON.writeValueAsString(entry.getValue().toString());
                yaml.append(entry.getKey()).append(": ").append(value).append('\n');
            }
            Files.writeString(conf.resolve("config.yaml"), yaml);
            for (String name : List.of("log4j-cli.properties", "log4j-console.properties")) {
                Files.copy(home.resolve("conf").resolve(name), conf.resolve(name));
            }
            env("FLINK_CONF_DIR", conf.toString());
            return restPort;
        }

        private void linkLibraries(Path work) throws IOException {
            Path lib = Files.createDirectory(work.resolve("lib"));
            try (Stream<Path> own = Files.list(home.resolve("lib"))) {
                for (Path jar : Stream.concat(own, libraries.stream()).toList()) {
                    Files.createSymbolicLink(lib.resolve(jar.getFileName()), jar);
                }
            }
            env("FLINK_LIB_DIR", lib.toString());
        }

        /** Below the ports that the system hands out, which could go before Flink binds them. */
        private static ServerSocket freePort() throws IOException {
            while (true) {
                int port = FIRST_PORT + Math.floorMod(NEXT_PORT.getAndIncrement(), PORTS);
                try {
                    return new ServerSocket(port, 1, InetAddress.getLoopbackAddress());
                } catch (BindException taken) {
                    // The next may be free.
                }
            }
        }
    }
}
