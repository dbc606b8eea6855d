package dev.flinknative.cloudtasks.internal.held;

import static org.apache.flink.configuration.ExecutionOptions.SORT_INPUTS;

import static java.util.Objects.requireNonNull;

import dev.flinknative.cloudtasks.internal.writer.Intake;
import dev.flinknative.cloudtasks.internal.writer.RecordMapper;
import dev.flinknative.cloudtasks.internal.writer.SinkSpec;

import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;

/**
 * Puts the hold operator in front of either guarantee's writer.
 *
 * <p>Flink declares that a pre-write topology keeps its element type, but goes by the stream's type
 * information. This one turns rows into {@link Change}s, hence the unchecked casts.
 */
@SuppressWarnings("unchecked")
public final class Holding {
    private Holding() {}

    // Flink puts the sink's uid in front of these uids. Savepoints depend on the second.
    public static <T> DataStream<T> addTo(
            DataStream<T> rows, SinkSpec spec, RecordMapper<T> mapper) {
        DataStream<Tuple2<String, byte[]>> changes =
                inOrderOf(
                        rows,
                        rows.process(new RowToChange<>(spec, mapper), Change.TYPE)
                                .name("Serialize")
                                .uid("serialize"));
        HoldSettings settings = new HoldSettings(spec, mapper.keyShape());
        if (requireNonNull(spec.description.job).batch) {
            return (DataStream<T>)
                    (settings.keyShape == null ? changes : lastOfEachKey(changes, settings));
        }
        return (DataStream<T>)
                changes.keyBy(new Change.StateKey(), Change.KEY_TYPE)
                        .transform("Hold", Change.TYPE, new HoldOperator(settings))
                        .uid("hold");
    }

    /** For the writer behind the hold operator. */
    public static <T> Intake<T> intake() {
        return (Intake<T>) new ChangeIntake();
    }

    private static DataStream<Tuple2<String, byte[]>> lastOfEachKey(
            DataStream<Tuple2<String, byte[]>> changes, HoldSettings settings) {
        if (!changes.getExecutionEnvironment().getConfiguration().get(SORT_INPUTS)) {
            throw new IllegalArgumentException(
                    "In batch mode a Cloud Tasks sink with a key needs its input sorted, to find"
                            + " each key's last row. Set '"
                            + SORT_INPUTS.key()
                            + "' to true.");
        }
        return inOrderOf(
                        changes,
                        changes.map(
                                        new LastChangeOperator.Numbering(),
                                        LastChangeOperator.INPUT_TYPE)
                                .name("Number"))
                .keyBy(new LastChangeOperator.StateKey(), Change.KEY_TYPE)
                .transform("Keep last", Change.TYPE, new LastChangeOperator(settings));
    }

    /** Another parallelism than the input's would deal a key's rows out in turn. */
    private static <O> DataStream<O> inOrderOf(DataStream<?> input, DataStream<O> step) {
        step.getTransformation()
                .setParallelism(
                        input.getParallelism(),
                        input.getTransformation().isParallelismConfigured());
        return step;
    }
}
