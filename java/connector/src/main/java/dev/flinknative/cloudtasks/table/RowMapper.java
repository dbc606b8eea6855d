package dev.flinknative.cloudtasks.table;

import dev.flinknative.cloudtasks.internal.bridge.BodyMethods;
import dev.flinknative.cloudtasks.internal.bridge.Pair;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;
import dev.flinknative.cloudtasks.internal.writer.RecordMapper;
import dev.flinknative.cloudtasks.internal.writer.Unreadable;

import org.apache.flink.api.common.serialization.SerializationSchema.InitializationContext;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

import java.util.List;

/** Reads a task out of a table's row. */
final class RowMapper implements RecordMapper<RowData> {
    private static final long serialVersionUID = 1L;

    private final Metadata[] metadata;
    private final RowColumn[] metadataColumns;
    private final @Nullable String fixedMethod;
    private final List<RowColumn> urlVariables;
    private final @Nullable BodyWriter body;
    private final @Nullable KeyEncoder key;

    @SuppressWarnings("NullAway.Init")
    private transient BodyMethods methods;

    RowMapper(
            RowLayout layout,
            @Nullable String fixedMethod,
            List<RowColumn> urlVariables,
            @Nullable BodyWriter body,
            @Nullable KeyEncoder key) {
        metadata = layout.metadata.keySet().toArray(new Metadata[0]);
        metadataColumns = layout.metadata.values().toArray(new RowColumn[0]);
        this.fixedMethod = fixedMethod;
        this.urlVariables = urlVariables;
        this.body = body;
        this.key = key;
    }

    @Override
    public void open(InitializationContext context, Unreadable unreadable) {
        methods = new BodyMethods();
        if (body != null) {
            body.open(context, unreadable);
        }
    }

    @Override
    public byte @Nullable [] key(RowData row) {
        return key == null ? null : key.encode(row);
    }

    @Override
    public @Nullable String keyShape() {
        return key == null ? null : key.shape();
    }

    @Override
    public @Nullable TaskRecord map(RowData row, SinkWriter.Context context) {
        RowKind kind = row.getRowKind();
        boolean retracts = kind == RowKind.DELETE || kind == RowKind.UPDATE_BEFORE;
        if (retracts && key != null) {
            return null;
        }
        TaskRecord record = new TaskRecord();
        for (int i = 0; i < metadata.length; i++) {
            Object value = metadataColumns[i].value(row);
            if (value != null) {
                metadata[i].setter.accept(record, value);
            }
        }
        // It repeats the id of the row that it retracts. Task names depend on this text.
        if (retracts && record.taskId != null && !record.taskId.isEmpty()) {
            record.taskId += ":retracted";
        }
        for (RowColumn column : urlVariables) {
            record.urlVariables.add(new Pair(column.name, column.text(row)));
        }
        if (body != null
                && methods.carriesBody(record.method == null ? fixedMethod : record.method)) {
            body.write(row, record);
        }
        return record;
    }
}
