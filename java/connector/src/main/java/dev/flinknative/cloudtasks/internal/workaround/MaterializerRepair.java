package dev.flinknative.cloudtasks.internal.workaround;

import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamOperatorFactory;
import org.apache.flink.streaming.api.transformations.OneInputTransformation;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.function.ThrowingConsumer;

import java.io.Serializable;
import java.lang.reflect.Field;

/**
 * Mends the materializer that the planner may put before a keyed sink. No API reaches it, so this
 * sets fields.
 */
public final class MaterializerRepair {
    private static final String MATERIALIZER = "SinkUpsertMaterializer";
    private static final String SERIALIZER = "serializer";

    private MaterializerRepair() {}

    /**
     * Gives it the serializer of the rows that it gets. Where {@link PersistedColumns} was needed,
     * the planner's own has the table's declared types, which would not open the state of a running
     * job: Flink takes even another nullability for another type.
     */
    public static void keepWholeRows(DataStream<RowData> rows) {
        repair(
                rows,
                factory ->
                        field(factory.getOperator().getClass(), SERIALIZER)
                                .set(
                                        factory.getOperator(),
                                        rows.getType()
                                                .createSerializer(
                                                        rows.getExecutionConfig()
                                                                .getSerializerConfig())));
    }

    /** Puts a {@link Materializer} in its place, under its id. */
    @SuppressWarnings("unchecked")
    public static void passEveryRetraction(DataStream<RowData> rows) {
        repair(
                rows,
                factory -> {
                    Object flinks = factory.getOperator();
                    int[] upsertKey = (int[]) read(flinks, "inputUpsertKey");
                    boolean hasKey = (boolean) read(flinks, "hasUpsertKey");
                    String equaliser =
                            hasKey ? "generatedUpsertKeyEqualiser" : "generatedRecordEqualiser";
                    Materializer ours =
                            new Materializer(
                                    (TypeSerializer<RowData>) read(flinks, SERIALIZER),
                                    (StateTtlConfig) read(flinks, "ttlConfig"),
                                    (Serializable) read(flinks, equaliser),
                                    hasKey ? upsertKey : null);
                    field(SimpleOperatorFactory.class, "operator").set(factory, ours);
                });
    }

    private static void repair(
            DataStream<RowData> rows,
            ThrowingConsumer<SimpleOperatorFactory<?>, ReflectiveOperationException> change) {
        for (Transformation<?> step = rows.getTransformation();
                step instanceof OneInputTransformation;
                step = step.getInputs().get(0)) {
            StreamOperatorFactory<?> factory =
                    ((OneInputTransformation<?, ?>) step).getOperatorFactory();
            if (!isMaterializer(factory)) {
                continue;
            }
            try {
                change.accept((SimpleOperatorFactory<?>) factory);
                return;
            } catch (ReflectiveOperationException e) {
                throw new TableException(
                        "Cannot repair this Flink release's sink materializer. Group the query by"
                                + " the table's PRIMARY KEY, so that it needs none.",
                        e);
            }
        }
    }

    private static boolean isMaterializer(StreamOperatorFactory<?> factory) {
        return factory instanceof SimpleOperatorFactory
                && MATERIALIZER.equals(
                        ((SimpleOperatorFactory<?>) factory)
                                .getOperator()
                                .getClass()
                                .getSimpleName());
    }

    private static Object read(Object owner, String name) throws ReflectiveOperationException {
        return field(owner.getClass(), name).get(owner);
    }

    private static Field field(Class<?> type, String name) throws NoSuchFieldException {
        Field field = type.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }
}
