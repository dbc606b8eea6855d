package dev.flinknative.cloudtasks.tests.staged;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.CloudTasksEmulatorExtension;
import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.cluster.Distribution;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.cluster.SqlScript;
import dev.flinknative.cloudtasks.tests.faults.EndAndStop;
import dev.flinknative.cloudtasks.tests.support.AuditLines;
import dev.flinknative.cloudtasks.tests.support.Strings;
import dev.flinknative.cloudtasks.tests.support.Wait;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** On the oldest Flink, since the other tests of exactly-once and holding run on the newest. */
@Tag(FlinkCluster.TAG)
class KilledTaskManagerTest {
    @RegisterExtension
    static final CloudTasksEmulatorExtension EMULATOR =
            new CloudTasksEmulatorExtension(Strings.emulator("sql", "held"));

    @AutoClose static FlinkCluster cluster;

    @BeforeAll
    static void startCluster() throws Exception {
        cluster = FlinkCluster.of(Distribution.OLDEST).start();
    }

    @Test
    void endOfInputAndStopWaitForCarriedTasks() throws Exception {
        EndAndStop.check(cluster, EMULATOR);
    }

    @Test
    void taskManagerKilledInMidCommitLeavesOneTaskForEachRecord() throws Exception {
        EMULATOR.inject(Fault.hold().afterStoring().skipFirst(KilledJob.ROWS / 2));
        Path log = cluster.directory().resolve("audit");
        String job = cluster.submit(KilledJob.class, EMULATOR.endpoint(), log.toUri().toString());

        killInMidCommitAndFinish(job);

        // The planner cannot derive the held table's key.
        assertThat(cluster.rest("/jobs/" + job + "/plan").toString()).contains("SinkMaterializer");

        assertThat(EMULATOR.stats().createTaskCalls(StatusCode.ALREADY_EXISTS)).isPositive();
        assertOneTaskEach(Strings.QUEUE, "{\"n\":%s}", KilledJob.ROWS);
        assertOneTaskEach("sql", "{\"n\":%s}", KilledJob.ROWS);
        assertOneTaskEach("held", "{\"k\":\"key-%s\",\"seen\":200}", KilledJob.KEYS);
        assertThat(AuditLines.names(log, Strings.QUEUE, "created")).isEqualTo(names(Strings.QUEUE));
        assertThat(AuditLines.names(log, "sql", "created")).isEqualTo(names("sql"));
        assertThat(AuditLines.names(log, "held", "created", "duplicate")).isEqualTo(names("held"));
    }

    @Test
    void taskManagerKilledInMidCommitLeavesEachRowInOneBatch() throws Exception {
        String script =
                """
                SET 'execution.checkpointing.interval' = '300 ms';
                SET 'parallelism.default' = '2';
                CREATE TABLE numbers (n INT) WITH (
                  'connector' = 'datagen', 'rows-per-second' = '1000',
                  'fields.n.kind' = 'sequence', 'fields.n.start' = '0', 'fields.n.end' = '2999');
                CREATE TABLE batches (n INT, tenant INT) WITH (
                  'connector' = 'cloud-tasks', 'emulator-endpoint' = '%s', 'queue' = '%s',
                  'http.url' = 'http://127.0.0.1:1/{tenant}', 'format' = 'csv', 'body.exclude-columns' = 'tenant',
                  'sink.delivery-guarantee' = 'exactly-once', 'sink.batch.max-rows' = '7');
                INSERT INTO batches SELECT n, MOD(n, 5) FROM numbers;
                """
                        .formatted(EMULATOR.endpoint(), CloudTasksEmulator.queueName("sql"));
        Path file = Files.writeString(cluster.directory().resolve("batches.sql"), script);
        EMULATOR.inject(Fault.hold().afterStoring().skipFirst(100));
        String job = cluster.submit(SqlScript.class, file.toString());

        killInMidCommitAndFinish(job);

        List<String> bodies = Strings.bodies(EMULATOR.tasks("sql"));
        assertThat(EMULATOR.stats().createTaskCalls(StatusCode.ALREADY_EXISTS)).isPositive();
        assertThat(bodies.stream().mapToLong(body -> body.lines().count()).max()).hasValue(7);
        assertThat(bodies.stream().flatMap(String::lines).map(Integer::valueOf).sorted())
                .isEqualTo(IntStream.range(0, 3000).boxed().toList());
    }

    private static Set<String> names(String queue) {
        return EMULATOR.tasks(queue).stream().map(RecordedTask::name).collect(Collectors.toSet());
    }

    private static void killInMidCommitAndFinish(String job) throws Exception {
        Wait.until("a commit hangs", () -> EMULATOR.stats().heldReplies() > 0);
        cluster.killTaskManager();
        EMULATOR.clearFaults();
        cluster.startTaskManager();
        cluster.awaitState(job, "FINISHED");
    }

    private static void assertOneTaskEach(String queue, String body, int count) {
        assertThat(Strings.bodies(EMULATOR.tasks(queue)).stream().sorted())
                .as(queue)
                .isEqualTo(IntStream.range(0, count).mapToObj(body::formatted).sorted().toList());
    }
}
