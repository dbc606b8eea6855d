package dev.flinknative.cloudtasks.internal.writer;

import dev.flinknative.cloudtasks.internal.bridge.Job;

import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.CheckpointConfig;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.InputFormatOperatorFactory;
import org.apache.flink.streaming.api.transformations.LegacySourceTransformation;
import org.apache.flink.streaming.api.transformations.WithBoundedness;

/** Tells, while Flink builds a job's graph, how the job will run. */
final class JobFacts {
    private JobFacts() {}

    /** Takes the sink's input. */
    static Job of(DataStream<?> input) {
        StreamExecutionEnvironment environment = input.getExecutionEnvironment();
        ReadableConfig config = environment.getConfiguration();
        CheckpointConfig checkpoints = environment.getCheckpointConfig();
        Job job = new Job();
        if (checkpoints.isCheckpointingEnabled()) {
            long interval =
                    Math.max(
                            checkpoints.getCheckpointInterval(),
                            checkpoints.getMinPauseBetweenCheckpoints());
            long duringBacklog = checkpoints.getCheckpointIntervalDuringBacklog();
            job.intervalMillis = interval;
            job.noneDuringBacklog = duringBacklog == Long.MAX_VALUE;
            job.longestIntervalMillis =
                    job.noneDuringBacklog ? interval : Math.max(interval, duringBacklog);
        }
        job.timeoutMillis = checkpoints.getCheckpointTimeout();
        job.retained =
                checkpoints.getExternalizedCheckpointRetention()
                        != ExternalizedCheckpointRetention.NO_EXTERNALIZED_CHECKPOINTS;
        job.hasFolder = config.getOptional(CheckpointingOptions.CHECKPOINTS_DIRECTORY).isPresent();
        job.atLeastOnceMode =
                checkpoints.getCheckpointingConsistencyMode() != CheckpointingMode.EXACTLY_ONCE;
        job.noneAfterTasksFinish =
                !config.get(CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH);
        job.batch = isBatch(environment);
        job.bounded =
                input.getTransformation().getTransitivePredecessors().stream()
                        .noneMatch(step -> isUnbounded(step) && !readsInputFormat(step));
        return job;
    }

    private static boolean isBatch(StreamExecutionEnvironment job) {
        RuntimeExecutionMode mode = job.getConfiguration().get(ExecutionOptions.RUNTIME_MODE);
        if (mode != RuntimeExecutionMode.AUTOMATIC) {
            return mode == RuntimeExecutionMode.BATCH;
        }
        return job.getTransformations().stream()
                .flatMap(step -> step.getTransitivePredecessors().stream())
                .noneMatch(JobFacts::isUnbounded);
    }

    private static boolean isUnbounded(Transformation<?> step) {
        return step instanceof WithBoundedness
                && ((WithBoundedness) step).getBoundedness() != Boundedness.BOUNDED;
    }

    /** Such a source ends, as VALUES and a JDBC scan do, though Flink calls it unbounded. */
    private static boolean readsInputFormat(Transformation<?> step) {
        return step instanceof LegacySourceTransformation
                && ((LegacySourceTransformation<?>) step).getOperatorFactory()
                        instanceof InputFormatOperatorFactory;
    }
}
