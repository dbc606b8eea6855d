package dev.flinknative.cloudtasks.tests.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.QueueSettings;
import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.cluster.Distribution;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.cluster.SqlCluster;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * Does with plain processes what the operator does with the example's manifest. A folder stands for
 * the bucket and the emulator for the service, and there is no high availability.
 */
final class LocalDeployment implements AutoCloseable {
    private static final String BUCKET = "gs://my-bucket/";
    private static final Pattern METRICS_PORT =
            Pattern.compile("PrometheusReporter HTTP server on port (\\d+)");

    final CloudTasksEmulator emulator =
            CloudTasksEmulator.builder()
                    .strict()
                    .queue(
                            "projects/my-project/locations/us-central1/queues/reminders",
                            QueueSettings.defaults().paused())
                    .serviceAccount("task-dispatcher@my-project.iam.gserviceaccount.com")
                    .awaitTimeout(Duration.ofMinutes(2))
                    .start();
    final Path bucket;
    private final Path image;
    private FlinkCluster flink;
    private String job;

    LocalDeployment(Path folder) throws IOException {
        bucket = folder.resolve("bucket");
        image = folder.resolve("image");
        Files.createDirectories(bucket.resolve("booking-changes"));
        Files.createDirectories(image.resolve("sql"));
        Path plugin = Files.createDirectories(image.resolve("plugins/metrics-prometheus"));
        Files.copy(Built.path("prometheus.reporter.jar"), plugin.resolve("reporter.jar"));
    }

    static String change(String booking, int revision, String status, Instant start) {
        return """
        {"booking_id": "%s", "revision": %d, "status": "%s", "starts_at": "%s"}\
        """
                .formatted(booking, revision, status, start);
    }

    // The source skips hidden files, so it never sees half of one.
    void upload(String... changes) throws IOException {
        Path folder = bucket.resolve("booking-changes");
        Path hidden = Files.write(Files.createTempFile(folder, ".", ""), List.of(changes));
        Files.move(hidden, folder.resolve("changes" + hidden.getFileName()));
    }

    void deploy(String script) throws Exception {
        deploy(script, List.of());
    }

    void restore(String script, String savepoint) throws Exception {
        deploy(script, List.of("--fromSavepoint", savepoint));
    }

    private void deploy(String script, List<String> restore) throws Exception {
        endProcesses();
        String connector = "'connector' = 'cloud-tasks',";
        String endpoint = " 'emulator-endpoint' = '" + emulator.endpoint() + "',";
        assertThat(script).containsOnlyOnce(connector);
        Files.writeString(
                image.resolve("sql/reminders.sql"),
                local(script).replace(connector, connector + endpoint));

        JsonNode spec = Example.manifest().get("spec");
        List<String> arguments = new ArrayList<>(restore);
        arguments.addAll(List.of("--job-classname", spec.at("/job/entryClass").asText()));
        if (spec.at("/job/allowNonRestoredState").asBoolean()) {
            arguments.add("--allowNonRestoredState");
        }
        spec.at("/job/args").forEach(argument -> arguments.add(local(argument.asText())));

        FlinkCluster.Builder cluster =
                FlinkCluster.of(Distribution.NEWEST)
                        .application(arguments)
                        .env("FLINK_PLUGINS_DIR", image.resolve("plugins").toString());
        configuration(spec).forEach((key, value) -> cluster.config(key, local(value)));
        flink = cluster.start();
        SqlCluster.await(
                "the script submits a job", () -> flink.rest("/jobs").findValue("id") != null);
        job = flink.rest("/jobs").findValue("id").asText();
    }

    private static Map<String, String> configuration(JsonNode spec) throws IOException {
        Map<String, String> config = Example.flinkConfiguration();
        config.remove("high-availability.type");
        // The processes share one address, so each takes the first port that is free.
        config.replace("metrics.reporter.prometheus.port", "19249-19299");
        // The operator adds the rest.
        config.put("pipeline.name", Example.manifest().at("/metadata/name").asText());
        config.put("parallelism.default", spec.at("/job/parallelism").asText());
        config.put(
                "jobmanager.memory.process.size", spec.at("/jobManager/resource/memory").asText());
        config.put(
                "taskmanager.memory.process.size",
                spec.at("/taskManager/resource/memory").asText());
        config.put("execution.shutdown-on-application-finish", "false");
        return config;
    }

    private String local(String text) {
        String local =
                text.replace(BUCKET, bucket.toUri().toString())
                        .replace("file:///opt/flink/", image.toUri().toString());
        assertThat(local).doesNotContain("gs://");
        return local;
    }

    /** Returns the savepoint's path. */
    String stop() throws Exception {
        return stop(false);
    }

    /** Ends the job so that it releases every held task. */
    void drain() throws Exception {
        stop(true);
    }

    private String stop(boolean drain) throws Exception {
        flink.rest("POST", "/jobs/" + job + "/stop", "{\"drain\": " + drain + "}");
        flink.awaitState(job, "FINISHED");
        return flink.rest("/jobs/" + job + "/checkpoints")
                .at("/latest/savepoint/external_path")
                .asText();
    }

    String awaitFailure() throws Exception {
        flink.awaitState(job, "FAILED");
        return flink.rest("/jobs/" + job + "/exceptions").toString();
    }

    /** What the reporters of the JobManager and the TaskManager export now. */
    Scrape scrape() throws Exception {
        return Scrape.of(
                METRICS_PORT
                        .matcher(flink.jobManagerLog() + flink.taskManagerLog())
                        .results()
                        .map(port -> Integer.valueOf(port.group(1)))
                        .toList());
    }

    /** Waits until an operator's metric has this sum over all subtasks. */
    void awaitMetric(String name, double sum) {
        flink.awaitState(job, "RUNNING");
        SqlCluster.await(
                name + " is " + sum + " (logs in " + flink.directory() + ")",
                () -> scrape().sum(Scrape.OPERATOR + name) == sum);
    }

    private void endProcesses() {
        if (flink != null) {
            flink.close();
            flink = null;
        }
    }

    @Override
    public void close() {
        endProcesses();
        emulator.close();
    }
}
