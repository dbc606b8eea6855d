package dev.flinknative.cloudtasks.internal.workaround;

import org.apache.flink.table.api.TableException;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedSchema;

import java.lang.reflect.Field;
import java.util.AbstractList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Before Flink 2.3, and on 2.3 for a plan that was compiled earlier, the planner builds a sink's
 * materializer as if rows had no metadata columns. If the query's upsert key includes one, planning
 * ends in "Invalid projection index". The sink gets no call in which it could mend that, so until
 * the planner has built its operators, this stands in for the schema's columns, and tells that one
 * caller that the metadata columns are physical.
 */
public final class PersistedColumns extends AbstractList<Column> {
    private final ResolvedSchema schema;
    private final List<Column> columns;
    private final List<Column> metadata;
    private boolean wasAsked;

    /** Takes a physical column for each metadata column that is written, in the row's order. */
    public static PersistedColumns install(ResolvedSchema schema, List<Column> metadata) {
        List<Column> columns = schema.getColumns();
        // A temporary table keeps its schema, and an earlier statement may have failed halfway.
        if (columns instanceof PersistedColumns) {
            columns = ((PersistedColumns) columns).columns;
        }
        PersistedColumns standIn = new PersistedColumns(schema, columns, metadata);
        standIn.setColumns(standIn);
        return standIn;
    }

    private PersistedColumns(ResolvedSchema schema, List<Column> columns, List<Column> metadata) {
        this.schema = schema;
        this.columns = columns;
        this.metadata = metadata;
    }

    /** Gives the schema its own columns back, and returns whether the planner had the fault. */
    public boolean remove() {
        setColumns(columns);
        return wasAsked;
    }

    @Override
    public Stream<Column> stream() {
        if (!StackWalker.getInstance().walk(PersistedColumns::isForTheSinksOperators)) {
            return columns.stream();
        }
        wasAsked = true;
        return Stream.concat(columns.stream().filter(Column::isPhysical), metadata.stream());
    }

    @Override
    public Column get(int index) {
        return columns.get(index);
    }

    @Override
    public int size() {
        return columns.size();
    }

    private static boolean isForTheSinksOperators(Stream<StackWalker.StackFrame> calls) {
        return calls.dropWhile(call -> !call.getMethodName().equals("toPhysicalRowDataType"))
                .skip(1)
                .limit(1)
                .anyMatch(caller -> caller.getClassName().endsWith(".CommonExecSink"));
    }

    private void setColumns(List<Column> list) {
        try {
            Field field = ResolvedSchema.class.getDeclaredField("columns");
            field.setAccessible(true);
            field.set(schema, list);
        } catch (ReflectiveOperationException e) {
            throw new TableException(
                    "Cannot plan a keyed table on this Flink release, which keeps a schema in a new"
                            + " way. Use a release of the connector that supports it.",
                    e);
        }
    }
}
