package dev.flinknative.cloudtasks.tests.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;

import org.awaitility.Awaitility;

import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A real cluster whose JobManager plans SQL jobs, so that none waits for a client to start. */
public final class SqlCluster implements AutoCloseable {
    private static final ObjectMapper JSON = new ObjectMapper();

    public final Distribution distribution;
    public final FlinkCluster flink;
    private final Path folder;

    SqlCluster(Distribution distribution, Path folder) throws IOException {
        this.distribution = distribution;
        this.folder = folder;
        Path jars = Files.createDirectories(folder.resolve("flink-web-upload"));
        Files.copy(Built.path("jobs.jar"), jars.resolve("jobs.jar"));
        flink =
                FlinkCluster.of(distribution)
                        .config("web.upload.dir", folder)
                        .config("taskmanager.numberOfTaskSlots", 8)
                        .config("metrics.fetcher.update-interval", "1 s")
                        .config("restart-strategy.type", "none")
                        .config("execution.checkpointing.interval", "20 min")
                        .config("execution.checkpointing.min-pause", "20 min")
                        .config("table.local-time-zone", "UTC")
                        .jvmOption("-Xcheck:jni")
                        .env("HOME", folder.toString())
                        .env("GOOGLE_APPLICATION_CREDENTIALS", "")
                        .start();
    }

    public Path newFolder() throws IOException {
        return Files.createTempDirectory(folder, "files");
    }

    public String start(String script) throws Exception {
        return restore(null, script);
    }

    public String restore(String savepoint, String script) throws Exception {
        return submit(JSON.createObjectNode().put("savepointPath", savepoint), script);
    }

    public String submit(Class<?> main, String... arguments) throws Exception {
        return submit(JSON.createObjectNode(), main, arguments);
    }

    private String submit(ObjectNode request, String script) throws Exception {
        Path file = Files.writeString(newFolder().resolve("job.sql"), script);
        return submit(request, SqlScript.class, file.toString());
    }

    private String submit(ObjectNode request, Class<?> main, String... arguments) throws Exception {
        List.of(arguments)
                .forEach(
                        request.put("entryClass", main.getName()).putArray("programArgsList")::add);
        return flink.rest("POST", "/jars/jobs.jar/run", request.toString()).get("jobid").asText();
    }

    public void run(String script) throws Exception {
        flink.awaitState(start(script), "FINISHED");
    }

    /** Returns the savepoint's path. */
    public String stop(String job) throws Exception {
        return savepoint(tryToStop(job, false));
    }

    /** Leaves the job running. */
    public String savepoint(String job) throws Exception {
        return savepoint(ask(job, "savepoints", "{}"));
    }

    public void cancel(String job) throws Exception {
        flink.rest("PATCH", "/jobs/" + job, "");
        flink.awaitState(job, "CANCELED");
    }

    public void drain(String job) throws Exception {
        savepoint(tryToStop(job, true));
    }

    /** Returns the outcome, which has a {@code location} or a {@code failure-cause}. */
    public JsonNode tryToStop(String job, boolean drain) throws Exception {
        return ask(job, "stop", "{\"drain\": " + drain + "}");
    }

    private JsonNode ask(String job, String operation, String body) throws Exception {
        awaitSubtasks(job);
        String request =
                flink.rest("POST", "/jobs/" + job + "/" + operation, body)
                        .get("request-id")
                        .asText();
        String path = "/jobs/" + job + "/savepoints/" + request;
        await("the savepoint ends", () -> flink.rest(path).hasNonNull("operation"));
        return flink.rest(path).get("operation");
    }

    public void awaitSubtasks(String job) {
        flink.awaitState(job, "RUNNING");
        await(
                "the subtasks run",
                () ->
                        flink
                                .rest("/jobs/" + job)
                                .get("vertices")
                                .findValuesAsText("status")
                                .stream()
                                .allMatch("RUNNING"::equals));
    }

    /** For a job of parallelism 1. */
    public void awaitMetric(String job, String name, long value) {
        await(name + " is " + value, () -> String.valueOf(value).equals(metric(job, name)));
    }

    public String awaitFailure(String job) throws Exception {
        flink.awaitState(job, "FAILED");
        String path = "/jobs/" + job + "/exceptions";
        await("the failure shows", () -> flink.rest(path).findValue("stacktrace") != null);
        return flink.rest(path).findValue("stacktrace").asText();
    }

    /** Those of planning, and of the tasks. */
    public String warnings() throws IOException {
        try (Stream<Path> files = Files.list(flink.directory())) {
            Path jobManagers =
                    files.filter(file -> file.toString().endsWith("jobmanager.sh.log"))
                            .findFirst()
                            .orElseThrow();
            return (Files.readString(jobManagers) + flink.taskManagerLog())
                    .lines()
                    .filter(line -> line.contains(" WARN "))
                    .collect(Collectors.joining("\n"));
        }
    }

    @Override
    public void close() {
        flink.close();
    }

    public static void await(String what, Callable<Boolean> condition) {
        Awaitility.await(what)
                .pollInSameThread()
                .dontCatchUncaughtExceptions()
                .pollInterval(Duration.ofMillis(200))
                .atMost(Duration.ofMinutes(3))
                .until(condition);
    }

    /** Null until the job has it. */
    public String metric(String job, String name) throws Exception {
        for (JsonNode vertex : flink.rest("/jobs/" + job).get("vertices")) {
            String path = "/jobs/" + job + "/vertices/" + vertex.get("id").asText() + "/metrics";
            for (String id : flink.rest(path).findValuesAsText("id")) {
                if (id.endsWith(name)) {
                    return flink.rest(path + "?get=" + URLEncoder.encode(id, UTF_8))
                            .at("/0/value")
                            .asText();
                }
            }
        }
        return null;
    }

    private static String savepoint(JsonNode outcome) {
        if (!outcome.hasNonNull("location")) {
            throw new AssertionError("There is no savepoint: " + outcome);
        }
        return outcome.get("location").asText();
    }
}
