package dev.flinknative.cloudtasks.tests.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;

import dev.flinknative.cloudtasks.CloudTasksDeliveryGuarantee;
import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.CloudTasksSink;
import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.CloudTasksWriterOptions;
import dev.flinknative.cloudtasks.QueueDestination;
import dev.flinknative.cloudtasks.testing.CloudTasksEmulatorExtension;
import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.cluster.Distribution;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.support.Strings;
import dev.flinknative.cloudtasks.tests.support.Wait;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import java.time.Duration;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;

/** Default options on a stock TaskManager of 1,728 MiB, with rows that do not compress. */
@Tag(FlinkCluster.TAG)
class OutageMemoryTest {
    @RegisterExtension
    static final CloudTasksEmulatorExtension EMULATOR =
            new CloudTasksEmulatorExtension(Strings.emulator());

    @AutoClose static FlinkCluster cluster;

    @BeforeAll
    static void startCluster() throws Exception {
        cluster =
                FlinkCluster.of(Distribution.NEWEST)
                        .config("taskmanager.numberOfTaskSlots", 8)
                        .config("metrics.fetcher.update-interval", "200 ms")
                        .config("restart-strategy.type", "none")
                        .start();
    }

    @ParameterizedTest
    @CsvSource({"max-wait, 4, 10000", "max-wait, 8, 900000", "exactly-once, 8, 900000"})
    void outageIsBackpressureAndThenTasksAndCheckpointsFlow(
            String mode, String parallelism, String bodyBytes) throws Exception {
        EMULATOR.inject(Fault.status(StatusCode.UNAVAILABLE));
        String job = cluster.submit(Flood.class, EMULATOR.endpoint(), mode, parallelism, bodyBytes);
        AtomicLong before = new AtomicLong();
        await("the sink pushes back")
                .pollInSameThread()
                .during(Duration.ofSeconds(4))
                .atMost(Duration.ofMinutes(3))
                .until(() -> rowsTaken(job), rows -> rows > 0 && rows == before.getAndSet(rows));
        assertThat(before.get() * Long.parseLong(bodyBytes)).isLessThan(100 << 20);

        EMULATOR.clearFaults();

        cluster.awaitCheckpoint(job);
        Wait.until("new rows are tasks", () -> EMULATOR.taskCount() > before.get());
        cluster.rest("PATCH", "/jobs/" + job, "");
        cluster.awaitState(job, "CANCELED");
        assertThat(cluster.taskManagerLog()).doesNotContain("java.lang.OutOfMemoryError");
    }

    private static long rowsTaken(String job) throws Exception {
        cluster.awaitState(job, "RUNNING");
        JsonNode sink = cluster.rest("/jobs/" + job).at("/vertices/1/metrics");
        return sink.get("read-records").asLong();
    }

    /** Takes the endpoint, the mode, the parallelism and the size of a body. */
    public static final class Flood {
        private Flood() {}

        public static void main(String... args) throws Exception {
            int bodyBytes = Integer.parseInt(args[3]);
            CloudTasksSinkBuilder<byte[]> sink =
                    CloudTasksSink.<byte[]>builder()
                            .queue(QueueDestination.of("test-project", "us-central1", "rows"))
                            .emulatorEndpoint(args[0])
                            .serializer(
                                    CloudTasksSerializationSchema.httpTarget("http://127.0.0.1:1/")
                                            .<byte[]>withBody(body -> body));
            if (args[1].equals("exactly-once")) {
                sink.deliveryGuarantee(CloudTasksDeliveryGuarantee.EXACTLY_ONCE);
            } else {
                sink.writerOptions(
                        CloudTasksWriterOptions.builder()
                                .flushMaxWait(Duration.ofMillis(50))
                                .build());
            }
            StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
            env.setParallelism(Integer.parseInt(args[2])).enableCheckpointing(500);
            env.fromSequence(0, Long.MAX_VALUE - 1)
                    .map(number -> noise(number, bodyBytes))
                    .rebalance()
                    .sinkTo(sink.build());
            env.execute();
        }

        private static byte[] noise(long seed, int bytes) {
            byte[] body = new byte[bytes];
            new Random(seed).nextBytes(body);
            return body;
        }
    }
}
