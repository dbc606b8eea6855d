package dev.flinknative.cloudtasks.internal.workaround;

import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

import java.lang.reflect.Field;
import java.util.AbstractList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Before Flink 2.3, and on 2.3 for a plan that was compiled earlier, the planner builds a sink's
 * materializer as if rows had no metadata columns. If the query's upsert key includes one, planning
 * ends in "Invalid projection index". The sink gets no call in which it could mend that, so until
 * the planner has built its operators, this stands in for the schema's columns, and tells that one
 * caller that the metadata columns are physical.
 */
public final class PersistedColumns extends AbstractList<Column> {
    private static final Pattern FAULTY = Pattern.compile("(1\\.\\d+|2\\.[012])(\\D.*)?");

    private final ResolvedSchema schema;
    private final List<Column> columns;
    private final List<Column> metadata;
    private boolean wasAsked;

    /**
     * Returns null where no plan can have the fault, and where this Flink keeps a schema in another
     * way. Only a plan with the fault then fails.
     *
     * @param metadata a physical column for each metadata column that is written, in the row's
     *     order
     * @param input the changes that the planner offered, which for a compiled plan it does not
     */
    public static @Nullable PersistedColumns installIfNeeded(
            ResolvedSchema schema, List<Column> metadata, @Nullable ChangelogMode input) {
        boolean isFaultyRelease = FAULTY.matcher(EnvironmentInformation.getVersion()).matches();
        if (metadata.isEmpty()
                || schema.getPrimaryKey().isEmpty()
                || (input != null && (input.containsOnly(RowKind.INSERT) || !isFaultyRelease))) {
            return null;
        }
        List<Column> columns = schema.getColumns();
        // A temporary table keeps its schema, and an earlier statement may have failed halfway.
        if (columns instanceof PersistedColumns) {
            columns = ((PersistedColumns) columns).columns;
        }
        PersistedColumns standIn = new PersistedColumns(schema, columns, metadata);
        return standIn.setColumns(standIn) ? standIn : null;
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

    private boolean setColumns(List<Column> list) {
        try {
            Field field = ResolvedSchema.class.getDeclaredField("columns");
            field.setAccessible(true);
            field.set(schema, list);
            return true;
        } catch (ReflectiveOperationException | RuntimeException e) {
            return false;
        }
    }
}
