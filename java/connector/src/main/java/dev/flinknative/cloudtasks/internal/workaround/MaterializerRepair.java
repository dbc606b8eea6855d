package dev.flinknative.cloudtasks.internal.workaround;

import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamOperatorFactory;
import org.apache.flink.streaming.api.transformations.OneInputTransformation;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.data.RowData;

import java.lang.reflect.Field;

/**
 * Gives the materializer, which the planner may put before a keyed sink, the serializer of the rows
 * that it gets. Where {@link PersistedColumns} was needed, the planner's own has the table's
 * declared types, which would not open the state of a running job: Flink takes even another
 * nullability for another type. No API reaches that serializer, so this sets the field.
 */
public final class MaterializerRepair {
    private static final String MATERIALIZER = "SinkUpsertMaterializer";

    private MaterializerRepair() {}

    public static void apply(DataStream<RowData> rows) {
        Transformation<?> step = rows.getTransformation();
        while (step instanceof OneInputTransformation) {
            StreamOperatorFactory<?> factory =
                    ((OneInputTransformation<?, ?>) step).getOperatorFactory();
            if (factory instanceof SimpleOperatorFactory) {
                Object operator = ((SimpleOperatorFactory<?>) factory).getOperator();
                if (operator.getClass().getSimpleName().equals(MATERIALIZER)) {
                    setSerializer(
                            operator,
                            rows.getType()
                                    .createSerializer(
                                            rows.getExecutionConfig().getSerializerConfig()));
                    return;
                }
            }
            step = step.getInputs().get(0);
        }
    }

    private static void setSerializer(Object materializer, TypeSerializer<RowData> wholeRows) {
        try {
            Field serializer = materializer.getClass().getDeclaredField("serializer");
            serializer.setAccessible(true);
            serializer.set(materializer, wholeRows);
        } catch (ReflectiveOperationException e) {
            throw new TableException(
                    "Cannot repair this Flink release's sink materializer. Group the query by the"
                            + " table's PRIMARY KEY, so that it needs none.",
                    e);
        }
    }
}
