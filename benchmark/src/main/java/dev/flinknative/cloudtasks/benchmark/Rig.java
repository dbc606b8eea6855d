package dev.flinknative.cloudtasks.benchmark;

import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.util.FileUtils;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;

/** One JVM's Flink cluster and service, which run one job at a time. */
final class Rig implements AutoCloseable {
    final Effort effort;
    final Service service;
    private final Path folder;
    private final MiniCluster cluster;

    Rig(Effort effort, Path folder) throws Exception {
        this.effort = effort;
        this.folder = folder;
        service = new Service();
        Configuration config =
                new Configuration()
                        .set(RestOptions.BIND_ADDRESS, "127.0.0.1")
                        .set(RestOptions.BIND_PORT, "0")
                        .set(TaskManagerOptions.BIND_HOST, "127.0.0.1")
                        .set(TaskManagerOptions.MANAGED_MEMORY_SIZE, MemorySize.ofMebiBytes(128));
        cluster =
                new MiniCluster(
                        new MiniClusterConfiguration.Builder()
                                .setConfiguration(config)
                                .setCommonBindAddress("127.0.0.1")
                                .setNumSlotsPerTaskManager(8)
                                .build());
        cluster.start();
    }

    /** A job's configuration: any failure ends it, and it checkpoints to files every second. */
    Configuration config() {
        return new Configuration()
                .set(RestartStrategyOptions.RESTART_STRATEGY, "none")
                .set(CheckpointingOptions.PAUSE_SOURCES_UNTIL_FIRST_CHECKPOINT, false)
                .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofSeconds(1))
                .set(
                        CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
                        ExternalizedCheckpointRetention.DELETE_ON_CANCELLATION)
                .set(
                        CheckpointingOptions.CHECKPOINTS_DIRECTORY,
                        folder.resolve("checkpoints").toUri().toString());
    }

    /**
     * For a job that checkpoints when it is told to, and at its end. The long timeout is what lets
     * exactly-once stage a large first checkpoint.
     */
    Configuration configWithoutPeriodicCheckpoints() {
        return config().set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofMinutes(25))
                .set(CheckpointingOptions.MIN_PAUSE_BETWEEN_CHECKPOINTS, Duration.ofMinutes(25))
                .set(CheckpointingOptions.CHECKPOINTING_TIMEOUT, Duration.ofHours(10));
    }

    static JobGraph plan(Sink<Long> sink, Configuration config) {
        StreamExecutionEnvironment env = new StreamExecutionEnvironment(config);
        numbers(env).sinkTo(sink).uid("sink");
        return env.getStreamGraph().getJobGraph();
    }

    /** One source deals its numbers out to so many subtasks. */
    static JobGraph plan(Sink<Long> sink, int parallelism, Configuration config) {
        StreamExecutionEnvironment env = new StreamExecutionEnvironment(config);
        DataStream<Long> numbers = numbers(env);
        env.setParallelism(parallelism);
        numbers.map(number -> number, Types.LONG).sinkTo(sink).uid("sink");
        return env.getStreamGraph().getJobGraph();
    }

    /** Inserts a query over {@code numbers (id)} into the table {@code sink} that the DDL makes. */
    static JobGraph plan(String ddl, String query, Configuration config) {
        return plan(Schema.derived(), ddl, query, config);
    }

    /** The schema may add columns after the number, which it knows as {@code f0}. */
    static JobGraph plan(Schema numbers, String ddl, String query, Configuration config) {
        StreamExecutionEnvironment env = new StreamExecutionEnvironment(config);
        StreamTableEnvironment tables = StreamTableEnvironment.create(env);
        tables.createTemporaryView(
                "numbers", tables.fromDataStream(numbers(env), numbers).as("id"));
        tables.executeSql(ddl);
        tables.createStatementSet().addInsertSql("INSERT INTO sink " + query).attachAsDataStream();
        return env.getStreamGraph().getJobGraph();
    }

    private static DataStream<Long> numbers(StreamExecutionEnvironment env) {
        env.setParallelism(1);
        return env.fromSource(
                new Numbers(), WatermarkStrategy.noWatermarks(), "numbers", Types.LONG);
    }

    /** A folder for a job's files. What the last job wrote there is gone. */
    Path emptyOutputFolder() throws IOException {
        Path output = folder.resolve("output");
        FileUtils.deleteDirectory(output.toFile());
        return output;
    }

    Job start(Sink<Long> sink) throws Exception {
        return start(plan(sink, config()));
    }

    Job start(JobGraph plan) throws Exception {
        return new Job(cluster, service, plan);
    }

    /** Sends so many records to a service that answers at once. */
    Service.Counts send(int records, JobGraph plan) throws Exception {
        service.reset(0, 0);
        Job job = start(plan);
        job.emit(records);
        return job.finish();
    }

    @Override
    public void close() throws Exception {
        try (service) {
            cluster.close();
        }
    }
}
