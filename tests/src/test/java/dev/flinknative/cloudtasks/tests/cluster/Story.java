package dev.flinknative.cloudtasks.tests.cluster;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.tests.support.Strings;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** What one of the {@link Stories} has to itself: an emulator and input folders. */
public final class Story implements AutoCloseable {
    public final SqlCluster cluster;
    public final CloudTasksEmulator emulator =
            Strings.emulator()
                    .serviceAccount("invoker@test-project.iam.gserviceaccount.com")
                    .awaitTimeout(Duration.ofMinutes(3))
                    .start();
    private final Path inputs;

    public Story(SqlCluster cluster) throws IOException {
        this.cluster = cluster;
        inputs = cluster.newFolder();
    }

    /** A table that keeps reading what {@link #add} gives it. */
    public String source(String name, String columns, String format) throws IOException {
        return boundedSource(name, columns, format)
                .replace("');\n", "', 'source.monitor-interval' = '200 ms');\n");
    }

    public String boundedSource(String name, String columns, String format) throws IOException {
        return "CREATE TABLE %s (%s) WITH ('connector' = 'filesystem', 'path' = '%s', 'format' = '%s');\n"
                .formatted(name, columns, folderOf(name).toUri(), format);
    }

    /** A table with these columns and then {@code due}, whose bodies are CSV. */
    public String sink(
            String name, String columns, String key, String leadTime, String moreOptions) {
        return """
        CREATE TABLE %s (
          %s, due TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time', PRIMARY KEY (%s) NOT ENFORCED
        ) WITH (
          'connector' = 'cloud-tasks', 'emulator-endpoint' = '%s', 'queue' = '%s', 'http.url' = '%s',
          'format' = 'csv', 'csv.disable-quote-character' = 'true',
          'sink.schedule.lead-time' = '%s', 'sink.schedule.max-lateness' = '1 d' %s);
        """
                .formatted(
                        name,
                        columns,
                        key,
                        emulator.endpoint(),
                        CloudTasksEmulator.queueName(Strings.QUEUE),
                        Strings.URL,
                        leadTime,
                        moreOptions);
    }

    /** A working table of raw bodies, changed by each {@code key=value}. An empty value removes. */
    public String table(String name, String columns, String... changes) {
        Map<String, String> options = new LinkedHashMap<>();
        options.put("connector", "cloud-tasks");
        options.put("format", "raw");
        options.put("queue", CloudTasksEmulator.queueName(Strings.QUEUE));
        options.put("emulator-endpoint", emulator.endpoint());
        options.put("http.url", Strings.URL);
        for (String change : changes) {
            String[] parts = change.split("=", 2);
            options.compute(parts[0], (key, old) -> parts[1].isEmpty() ? null : parts[1]);
        }
        return options.entrySet().stream()
                .map(option -> "'%s' = '%s'".formatted(option.getKey(), option.getValue()))
                .collect(
                        Collectors.joining(
                                ", ",
                                "CREATE TABLE %s (%s) WITH (".formatted(name, columns),
                                ");\n"));
    }

    /** What the newest Flink demands of a query whose upsert key is not the table's key. */
    public String onConflict() {
        return cluster.distribution == Distribution.OLDEST ? "" : " ON CONFLICT DO DEDUPLICATE";
    }

    public Path folderOf(String source) throws IOException {
        return Files.createDirectories(inputs.resolve(source));
    }

    // The source skips hidden files, so it never sees half of one.
    public void add(String source, List<String> lines) throws IOException {
        Path folder = folderOf(source);
        Path hidden = Files.write(Files.createTempFile(folder, ".", ""), lines);
        Files.move(hidden, folder.resolve("lines" + hidden.getFileName()));
    }

    public void add(String source, String... lines) throws IOException {
        add(source, List.of(lines));
    }

    public List<String> bodies() {
        return Strings.bodies(emulator.tasks());
    }

    @Override
    public void close() {
        emulator.close();
    }
}
