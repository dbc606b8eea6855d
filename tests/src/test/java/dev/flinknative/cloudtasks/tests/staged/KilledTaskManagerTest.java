package dev.flinknative.cloudtasks.tests.staged;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulatorExtension;
import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.cluster.Distribution;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.faults.EndAndStop;
import dev.flinknative.cloudtasks.tests.support.Strings;
import dev.flinknative.cloudtasks.tests.support.Wait;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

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
        String job = cluster.submit(KilledJob.class, EMULATOR.endpoint());
        Wait.until("a commit hangs", () -> EMULATOR.stats().heldReplies() > 0);

        cluster.killTaskManager();
        EMULATOR.clearFaults();
        cluster.startTaskManager();
        cluster.awaitState(job, "FINISHED");

        // The planner cannot derive the held table's key.
        assertThat(cluster.rest("/jobs/" + job + "/plan").toString()).contains("SinkMaterializer");

        assertThat(EMULATOR.stats().createTaskCalls(StatusCode.ALREADY_EXISTS)).isPositive();
        assertOneTaskEach(Strings.QUEUE, "{\"n\":%s}", KilledJob.ROWS);
        assertOneTaskEach("sql", "{\"n\":%s}", KilledJob.ROWS);
        assertOneTaskEach("held", "{\"k\":\"key-%s\",\"seen\":200}", KilledJob.KEYS);
    }

    private static void assertOneTaskEach(String queue, String body, int count) {
        assertThat(Strings.bodies(EMULATOR.tasks(queue)).stream().sorted())
                .as(queue)
                .isEqualTo(IntStream.range(0, count).mapToObj(body::formatted).sorted().toList());
    }
}
