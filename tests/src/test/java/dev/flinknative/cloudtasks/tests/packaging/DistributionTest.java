package dev.flinknative.cloudtasks.tests.packaging;

import static dev.flinknative.cloudtasks.testing.CloudTasksEmulator.LOCATION;
import static dev.flinknative.cloudtasks.testing.CloudTasksEmulator.PROJECT;
import static dev.flinknative.cloudtasks.tests.cluster.Distribution.NEWEST;
import static dev.flinknative.cloudtasks.tests.cluster.Distribution.OLDEST;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.QueueSettings;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.cluster.Distribution;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.guides.Guides;
import dev.flinknative.cloudtasks.tests.support.RecordingHandler;

import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The jar in the oldest and the newest real Flink, driven by Flink's own scripts. */
@Tag(FlinkCluster.TAG)
@Tag("tunedToo")
@Timeout(900)
@ParameterizedClass(name = "JDK {0}, connector from {1}")
@MethodSource("setUps")
class DistributionTest {
    /** Where the connector comes from: Flink's lib folder, or ADD JAR and the job's class path. */
    enum Origin {
        LIB,
        JOB
    }

    private static final Map<Distribution, FlinkCluster> CLUSTERS =
            new EnumMap<>(Distribution.class);

    private final CloudTasksEmulator emulator =
            CloudTasksEmulator.builder()
                    .strict()
                    .queue("seen")
                    .queue("held")
                    .awaitTimeout(Duration.ofMinutes(3))
                    .start();
    private final int jdk;
    private final Origin origin;

    @RegisterExtension final RecordingHandler handler = new RecordingHandler();
    @TempDir Path input;

    DistributionTest(int jdk, Origin origin) {
        this.jdk = jdk;
        this.origin = origin;
    }

    static Stream<Arguments> setUps() {
        return Stream.of(Arguments.of(17, Origin.LIB), Arguments.of(25, Origin.JOB))
                .limit(Boolean.getBoolean("connector.tuned") ? 2 : 1);
    }

    @BeforeParameterizedClassInvocation
    static void requireJdk(int jdk) {
        assumeTrue(Built.jdk(jdk).isPresent(), "No JDK " + jdk + " is installed");
    }

    @AfterParameterizedClassInvocation
    static void stopClusters() {
        CLUSTERS.values().forEach(FlinkCluster::close);
        CLUSTERS.clear();
    }

    @AfterEach
    void stopEmulator() {
        emulator.close();
    }

    @Test
    void theSqlClientRunsTheQuickstartAndAHandlerReceivesItsTasks() throws Exception {
        emulator.createQueue(
                "projects/my-project/locations/us-central1/queues/orders",
                QueueSettings.defaults().uriOverride(handler.url("")));
        String script = Guides.forEmulator("quickstart", input, emulator.endpoint());

        FlinkCluster cluster = cluster(NEWEST);
        cluster.awaitState(FlinkCluster.jobId(cluster.sql(addJar() + script)), "FINISHED");

        assertThat(handler.await(2))
                .extracting(
                        request -> request.method() + " " + request.target() + " " + request.text())
                .containsExactlyInAnyOrder(
                        "POST /orders/o-1 {\"order_id\":\"o-1\",\"item\":\"kettle\"}",
                        "POST /orders/o-2 {\"order_id\":\"o-2\",\"item\":\"teapot\"}");
    }

    @ParameterizedTest
    @EnumSource
    void sqlHoldsRowsAndCreatesThemExactlyOnceThroughARestart(Distribution flink) throws Exception {
        FlinkCluster cluster = cluster(flink);

        Reminders.run(cluster, emulator, addJar());

        assertThat(cluster.taskManagerLog()).containsPattern("JVM: .* - " + jdk + "/");
    }

    @Test
    void stagedAndHeldTasksInASavepointOfTheOldestFlinkRestoreOnTheNewest(@TempDir Path checkpoints)
            throws Exception {
        // Without a periodic checkpoint, the staged task is certain to be in the savepoint.
        String job =
                submit(
                        OLDEST,
                        "-Dexecution.checkpointing.dir=" + checkpoints.toUri(),
                        "-Dexecution.checkpointing.interval=10min",
                        "-Dexecution.checkpointing.min-pause=10min");
        Reminders.addFile(input, "staged 0", "kept 2", "moved 2", "cancelled 2");
        emulator.awaitTasks("seen", 4);
        assertThat(bodies("held")).isEmpty();
        cluster(OLDEST).awaitState(job, "RUNNING");
        String savepoint = cluster(OLDEST).stop(job);
        assertThat(bodies("held")).containsExactly("staged 0");
        // With its receipt the task would not be sent again, and nothing would show that it is
        // read.
        Files.move(checkpoints.resolve("cloud-tasks-receipts"), checkpoints.resolve("lost"));

        job = submit(NEWEST, "-Dexecution.checkpointing.interval=500ms", "-s", savepoint);
        Reminders.addFile(input, "moved 3", "cancelled cancel", "later 0");
        emulator.awaitTasks("held", 2);
        assertThat(bodies("held")).containsExactlyInAnyOrder("staged 0", "later 0");
        assertThat(emulator.stats().createTaskCalls(StatusCode.ALREADY_EXISTS))
                .as("the restored task, sent again under its name")
                .isPositive();

        cluster(NEWEST).flink("stop", "--drain", job);
        assertThat(bodies("held"))
                .containsExactlyInAnyOrder("staged 0", "later 0", "kept 2", "moved 3");
        assertThat(bodies("seen")).hasSize(7);
    }

    private FlinkCluster cluster(Distribution flink) throws IOException {
        if (!CLUSTERS.containsKey(flink)) {
            FlinkCluster.Builder builder = FlinkCluster.of(flink).jdk(Built.jdk(jdk).orElseThrow());
            CLUSTERS.put(
                    flink,
                    (origin == Origin.LIB ? builder : builder.withoutConnectorInLib()).start());
        }
        return CLUSTERS.get(flink);
    }

    private String addJar() {
        return origin == Origin.LIB ? "" : "ADD JAR '" + Built.CONNECTOR_JAR + "';\n";
    }

    private String submit(Distribution flink, String... options) throws Exception {
        List<String> words = new ArrayList<>(List.of(options));
        words.addAll(List.of("-c", UpgradeJob.class.getName()));
        if (origin == Origin.JOB) {
            words.addAll(List.of("-C", Built.CONNECTOR_JAR.toUri().toString()));
        }
        return cluster(flink)
                .submit(
                        Built.path("jobs.jar"),
                        words,
                        input.toString(),
                        emulator.endpoint(),
                        PROJECT,
                        LOCATION);
    }

    private List<String> bodies(String queue) {
        return emulator.tasks(queue).stream().map(RecordedTask::bodyAsString).toList();
    }
}
