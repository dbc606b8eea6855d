package dev.flinknative.cloudtasks.tests.support;

import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.client.JobStatusMessage;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.testutils.InMemoryReporter;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.util.TestStreamEnvironment;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

import java.nio.file.Path;
import java.time.Duration;

/**
 * One MiniCluster for the whole test run. Put it in a static {@code @RegisterExtension} field; it
 * cancels the jobs that a test leaves running.
 */
public final class LocalFlink implements BeforeAllCallback, AfterEachCallback {
    private Shared shared;

    @Override
    public void beforeAll(ExtensionContext context) {
        shared =
                context.getRoot()
                        .getStore(ExtensionContext.Namespace.GLOBAL)
                        .getOrComputeIfAbsent(Shared.class, key -> Shared.start(), Shared.class);
    }

    @Override
    public void afterEach(ExtensionContext context) throws Exception {
        for (JobStatusMessage job : shared.cluster.listJobs().get()) {
            if (!job.getJobState().isTerminalState()) {
                job(job.getJobId()).cancel();
            }
        }
    }

    /** Parallelism 1, no restarts, and no checkpoints but those of {@link Job#checkpoint}. */
    public StreamExecutionEnvironment env() {
        StreamExecutionEnvironment env = new TestStreamEnvironment(shared.cluster, 1);
        env.configure(new Configuration().set(RestartStrategyOptions.RESTART_STRATEGY, "none"));
        return env;
    }

    /** As {@link #env}, but a failed job restarts at once, up to this many times. */
    public StreamExecutionEnvironment envWithRestarts(int restarts) {
        StreamExecutionEnvironment env = env();
        env.configure(
                new Configuration()
                        .set(RestartStrategyOptions.RESTART_STRATEGY, "fixed-delay")
                        .set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_ATTEMPTS, restarts)
                        .set(
                                RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_DELAY,
                                Duration.ZERO));
        return env;
    }

    /** What a job needs whose state holds tasks. It still lacks an interval. */
    public static Configuration retainingCheckpointsIn(Path folder) {
        return new Configuration()
                .set(
                        CheckpointingOptions.CHECKPOINTS_DIRECTORY,
                        folder.resolve("checkpoints").toUri().toString())
                .set(
                        CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
                        ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION);
    }

    public Job start(StreamExecutionEnvironment env) throws Exception {
        return job(env.executeAsync().getJobID());
    }

    /** A job that was submitted in another way, such as by {@code executeSql}. */
    public Job job(JobID id) {
        return new Job(shared.cluster, shared.metrics, id);
    }

    public MiniCluster cluster() {
        return shared.cluster;
    }

    private record Shared(MiniCluster cluster, InMemoryReporter metrics) implements AutoCloseable {
        static Shared start() {
            InMemoryReporter metrics = InMemoryReporter.createWithRetainedMetrics();
            Configuration config =
                    new Configuration()
                            .set(RestOptions.BIND_PORT, "0")
                            .set(RestOptions.BIND_ADDRESS, "127.0.0.1")
                            .set(TaskManagerOptions.MANAGED_MEMORY_SIZE, MemorySize.parse("256m"));
            MiniCluster cluster =
                    new MiniCluster(
                            new MiniClusterConfiguration.Builder()
                                    .setConfiguration(metrics.addToConfiguration(config))
                                    .setCommonBindAddress("127.0.0.1")
                                    .setNumSlotsPerTaskManager(16)
                                    .build());
            try {
                cluster.start();
            } catch (Exception e) {
                throw new IllegalStateException("The MiniCluster did not start.", e);
            }
            return new Shared(cluster, metrics);
        }

        @Override
        public void close() throws Exception {
            cluster.close();
        }
    }
}
