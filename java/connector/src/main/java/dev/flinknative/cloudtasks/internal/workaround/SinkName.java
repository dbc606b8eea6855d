package dev.flinknative.cloudtasks.internal.workaround;

import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.transformations.SinkTransformation;

/**
 * No Flink release so far (1.20 to 2.3) lets a sink name its own operators. But each names them
 * after the sink's transformation, once the sink has seen its input. Should that change, they keep
 * their names.
 */
public final class SinkName {
    private SinkName() {}

    /** Flink cuts a long name at its end. */
    @SuppressWarnings("ReferenceEquality")
    public static void startWith(String prefix, Sink<?> sink, DataStream<?> input) {
        for (Transformation<?> step : input.getExecutionEnvironment().getTransformations()) {
            if (step instanceof SinkTransformation
                    && ((SinkTransformation<?, ?>) step).getSink() == sink
                    && !step.getName().startsWith(prefix)) {
                step.setName(prefix + step.getName());
            }
        }
    }
}
