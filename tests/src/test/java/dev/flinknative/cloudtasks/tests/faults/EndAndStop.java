package dev.flinknative.cloudtasks.tests.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.CloudTasksWriterOptions;
import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.QueueSettings;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.support.Strings;
import dev.flinknative.cloudtasks.tests.support.Wait;

import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

import java.time.Duration;

/**
 * Shows on a real cluster that the end of input and a stop wait for carried tasks. No Flink release
 * tells a sink of a stop, so the sink has to infer it.
 */
public final class EndAndStop {
    private static final String ENDS = "ends";
    private static final String STOPS = "stops";

    private EndAndStop() {}

    public static void check(FlinkCluster cluster, CloudTasksEmulator emulator) throws Exception {
        emulator.createQueue(ENDS, QueueSettings.defaults().paused());
        emulator.createQueue(STOPS, QueueSettings.defaults().paused());
        emulator.inject(Fault.status(StatusCode.INTERNAL).onQueue(ENDS).times(10));
        emulator.inject(Fault.status(StatusCode.ABORTED).onQueue(STOPS));
        String job = cluster.submit(TwoStreams.class, emulator.endpoint());
        emulator.awaitTasks(ENDS, 1);
        cluster.awaitCheckpoint(job);

        cluster.rest("POST", "/jobs/" + job + "/stop", "{}");
        int calls = emulator.stats().createTaskCalls();
        Wait.until("retries go on", () -> emulator.stats().createTaskCalls() > calls + 15);
        emulator.clearFaults();

        cluster.awaitState(job, "FINISHED");
        assertThat(emulator.taskCount(STOPS)).isOne();
    }

    /** Each has one row, and only one of them ends. */
    public static final class TwoStreams {
        public static void main(String... arguments) throws Exception {
            StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
            env.setParallelism(1).enableCheckpointing(200);
            env.fromData("row").sinkTo(sink(arguments[0], ENDS));
            env.fromSequence(0, Long.MAX_VALUE - 1)
                    .filter(
                            n -> {
                                Thread.sleep(10);
                                return n == 0;
                            })
                    .map(n -> "row")
                    .sinkTo(sink(arguments[0], STOPS));
            env.execute();
        }

        private static Sink<String> sink(String endpoint, String queue) {
            var options =
                    CloudTasksWriterOptions.builder()
                            .flushMaxWait(Duration.ZERO)
                            .recoveryMaxBackoff(Duration.ofMillis(100));
            return Strings.sink(endpoint)
                    .queue(Strings.queue(queue))
                    .writerOptions(options.build())
                    .build();
        }
    }
}
