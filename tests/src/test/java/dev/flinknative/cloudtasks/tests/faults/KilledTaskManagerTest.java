package dev.flinknative.cloudtasks.tests.faults;

import static dev.flinknative.cloudtasks.tests.support.Strings.QUEUE;
import static dev.flinknative.cloudtasks.tests.support.Strings.bodies;
import static dev.flinknative.cloudtasks.tests.support.Strings.queue;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;

import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.CloudTasksWriterOptions;
import dev.flinknative.cloudtasks.testing.CloudTasksEmulatorExtension;
import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.cluster.Distribution;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.support.AuditLines;
import dev.flinknative.cloudtasks.tests.support.Strings;
import dev.flinknative.cloudtasks.tests.support.Wait;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

@Tag(FlinkCluster.TAG)
class KilledTaskManagerTest {
    private static final String NAMED = "named";
    private static final String CARRIED = "carried";
    private static final int ROWS = 6000;

    @RegisterExtension
    static final CloudTasksEmulatorExtension EMULATOR =
            new CloudTasksEmulatorExtension(Strings.emulator(NAMED, CARRIED));

    @AutoClose static FlinkCluster cluster;

    @BeforeAll
    static void startCluster() throws Exception {
        cluster = FlinkCluster.of(Distribution.NEWEST).start();
    }

    @Test
    void endOfInputAndStopWaitForCarriedTasks() throws Exception {
        EndAndStop.check(cluster, EMULATOR);
    }

    @Test
    void sigkillWithTasksInFlightAndCarriedLosesNoRowAndDoublesNoNamedTask() throws Exception {
        // No call for this queue is answered with OK before the kill, though five take effect.
        Fault sick = Fault.status(StatusCode.UNAVAILABLE).onQueue(CARRIED);
        EMULATOR.inject(sick.afterStoring().times(5));
        EMULATOR.inject(sick);
        Path hurry = cluster.directory().resolve("hurry");
        Path log = cluster.directory().resolve("audit");
        String job =
                cluster.submit(
                        Trickle.class,
                        EMULATOR.endpoint(),
                        hurry.toString(),
                        log.toUri().toString());
        EMULATOR.awaitTasks(NAMED, 10);
        cluster.awaitCheckpoint(job);

        // At the kill, one task does not exist yet, and one exists without the sink's knowing.
        EMULATOR.inject(Fault.hold().onQueue(QUEUE).times(1));
        EMULATOR.inject(Fault.hold().onQueue(NAMED).afterStoring().times(1));
        EMULATOR.awaitHeldReplies(2);
        int completed = checkpoints(cluster, job).at("/counts/completed").asInt();
        Wait.until(
                "checkpoints stall or pass them",
                () -> hasStalledOrPassed(cluster, job, completed));
        cluster.killTaskManager();
        EMULATOR.clearFaults();
        Files.createFile(hurry);
        cluster.startTaskManager();

        cluster.awaitState(job, "FINISHED");
        assertThat(checkpoints(cluster, job).at("/counts/restored").asInt()).isPositive();
        Set<String> rows = new HashSet<>(Strings.rows(ROWS));
        assertThat(new HashSet<>(bodies(EMULATOR.tasks(QUEUE)))).isEqualTo(rows);
        assertThat(new HashSet<>(bodies(EMULATOR.tasks(NAMED)))).isEqualTo(rows);
        assertThat(new HashSet<>(bodies(EMULATOR.tasks(CARRIED)))).isEqualTo(rows);
        assertThat(EMULATOR.taskCount(CARRIED)).isEqualTo(ROWS);
        assertThat(EMULATOR.taskCount(NAMED)).isEqualTo(ROWS);
        assertThat(EMULATOR.stats().createTaskCalls(StatusCode.ALREADY_EXISTS)).isPositive();
        for (String queue : List.of(NAMED, CARRIED)) {
            assertThat(AuditLines.names(log, queue, "created", "duplicate"))
                    .isEqualTo(
                            EMULATOR.tasks(queue).stream()
                                    .map(RecordedTask::name)
                                    .collect(Collectors.toSet()));
        }
        // The kill has taken the lines of some first copies with it.
        Set<String> logged = AuditLines.names(log, QUEUE, "created");
        List<RecordedTask> known =
                EMULATOR.tasks(QUEUE).stream()
                        .filter(task -> logged.contains(task.name()))
                        .toList();
        assertThat(known).hasSameSizeAs(logged);
        assertThat(new HashSet<>(bodies(known))).isEqualTo(rows);
    }

    /** Gives a sink that does not wait for its replies the chance to lose them. */
    private static boolean hasStalledOrPassed(FlinkCluster cluster, String job, int completed)
            throws Exception {
        JsonNode now = checkpoints(cluster, job);
        return now.at("/counts/completed").asInt() > completed + 2
                || now.at("/history/0/trigger_timestamp").asLong()
                        < System.currentTimeMillis() - 1000;
    }

    private static JsonNode checkpoints(FlinkCluster cluster, String job) throws Exception {
        return cluster.rest("/jobs/" + job + "/checkpoints");
    }

    /** Emits slowly until a file exists, so that it cannot end before the kill. */
    public static final class Trickle {
        public static void main(String[] arguments) throws Exception {
            String hurry = arguments[1];
            StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
            env.setParallelism(2).enableCheckpointing(200);
            var rows =
                    env.fromSequence(0, ROWS - 1)
                            .map(
                                    i -> {
                                        Thread.sleep(Files.exists(Path.of(hurry)) ? 0 : 50);
                                        return "row-" + i;
                                    });
            rows.sinkTo(sink(arguments).build());
            rows.sinkTo(sink(arguments).queue(queue(NAMED)).taskIdExtractor(r -> r).build());
            var carrying = CloudTasksWriterOptions.builder().flushMaxWait(Duration.ofMillis(10));
            rows.sinkTo(
                    sink(arguments)
                            .queue(queue(CARRIED))
                            .taskIdExtractor(r -> r)
                            .writerOptions(carrying.build())
                            .build());
            env.execute();
        }

        private static CloudTasksSinkBuilder<String> sink(String[] arguments) {
            return Strings.sink(arguments[0]).auditPath(arguments[2]);
        }
    }
}
