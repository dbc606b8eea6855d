package dev.flinknative.cloudtasks.internal.writer;

import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.transformations.WithBoundedness;

/** Tells, while Flink builds a job's graph, how the job will run. */
public final class RuntimeMode {
    private RuntimeMode() {}

    public static boolean isBatch(StreamExecutionEnvironment job) {
        RuntimeExecutionMode mode = job.getConfiguration().get(ExecutionOptions.RUNTIME_MODE);
        if (mode != RuntimeExecutionMode.AUTOMATIC) {
            return mode == RuntimeExecutionMode.BATCH;
        }
        return job.getTransformations().stream()
                .flatMap(step -> step.getTransitivePredecessors().stream())
                .noneMatch(RuntimeMode::isUnbounded);
    }

    private static boolean isUnbounded(Transformation<?> step) {
        return step instanceof WithBoundedness
                && ((WithBoundedness) step).getBoundedness() != Boundedness.BOUNDED;
    }
}
