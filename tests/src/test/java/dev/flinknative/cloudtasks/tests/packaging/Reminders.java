package dev.flinknative.cloudtasks.tests.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * The SQL job that every Flink, JDK and platform runs: held tasks, exactly once, with a restart.
 */
final class Reminders {
    private static final String QUEUE = "reminders";

    private Reminders() {}

    /** {@code preamble} comes first in the SQL Client's script. */
    static void run(FlinkCluster cluster, CloudTasksEmulator emulator, String preamble)
            throws Exception {
        Path input = Files.createTempDirectory(cluster.directory(), QUEUE);
        String script =
                """
                SET 'execution.checkpointing.interval' = '500 ms';
                SET 'restart-strategy.type' = 'fixed-delay';
                SET 'restart-strategy.fixed-delay.attempts' = '1';
                SET 'restart-strategy.fixed-delay.delay' = '0 s';
                CREATE TABLE reminders (name STRING, due BIGINT) WITH (
                  'connector' = 'filesystem', 'path' = '%s', 'format' = 'csv',
                  'source.monitor-interval' = '100 ms');
                CREATE TABLE tasks (
                  name STRING,
                  due TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time',
                  PRIMARY KEY (name) NOT ENFORCED
                ) WITH (
                  'connector' = 'cloud-tasks', 'queue' = '%s', 'emulator-endpoint' = '%s',
                  'http.url' = 'https://example.com/', 'format' = 'raw',
                  'sink.delivery-guarantee' = 'exactly-once', 'sink.schedule.lead-time' = '1 h',
                  'sink.schedule.max-lateness' = '1 d');
                INSERT INTO tasks SELECT name, TO_TIMESTAMP_LTZ(due, 3) FROM reminders;
                """
                        .formatted(input.toUri(), emulator.createQueue(QUEUE), emulator.endpoint());
        String job = FlinkCluster.jobId(cluster.sql(preamble + script));
        cluster.awaitCheckpoint(job);

        // The first commit creates its task and then fails the job, while "kept" is held.
        emulator.inject(
                Fault.status(StatusCode.PERMISSION_DENIED)
                        .onMethod("CreateTask")
                        .afterStoring()
                        .times(1));
        addFile(
                input,
                "kept," + Instant.now().plus(Duration.ofDays(2)).toEpochMilli(),
                "overdue," + (System.currentTimeMillis() - 60_000));
        emulator.awaitTasks(QUEUE, 1);

        Instant release = Instant.ofEpochMilli(System.currentTimeMillis() + 3000);
        addFile(input, "soon," + release.plus(Duration.ofHours(1)).toEpochMilli());
        List<RecordedTask> tasks = emulator.awaitTasks(QUEUE, 2);
        assertThat(tasks).extracting(RecordedTask::bodyAsString).containsExactly("overdue", "soon");
        assertThat(tasks.get(1).createTime()).isAfterOrEqualTo(release);
        assertThat(cluster.rest("/jobs/" + job + "/checkpoints").at("/counts/restored").asInt())
                .isOne();

        cluster.rest("POST", "/jobs/" + job + "/stop", "{\"drain\": true}");
        cluster.awaitState(job, "FINISHED");
        assertThat(emulator.tasks(QUEUE))
                .allMatch(RecordedTask::named)
                .extracting(RecordedTask::bodyAsString)
                .containsExactly("overdue", "soon", "kept");
        assertThat(emulator.stats().createTaskCalls(StatusCode.ALREADY_EXISTS))
                .as("the restored task, sent again under its name")
                .isPositive();
    }

    // A file source skips hidden files, so it never sees half of one.
    static void addFile(Path folder, String... lines) throws IOException {
        Path hidden = Files.write(Files.createTempFile(folder, ".", ""), List.of(lines));
        Files.move(hidden, folder.resolve("lines" + hidden.getFileName()));
    }
}
