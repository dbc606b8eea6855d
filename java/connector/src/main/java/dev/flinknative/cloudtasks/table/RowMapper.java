package dev.flinknative.cloudtasks.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinknative.cloudtasks.internal.bridge.BodyMethods;
import dev.flinknative.cloudtasks.internal.bridge.Pair;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;
import dev.flinknative.cloudtasks.internal.held.UpdatingInput;
import dev.flinknative.cloudtasks.internal.writer.RecordMapper;
import dev.flinknative.cloudtasks.internal.writer.Unreadable;

import org.apache.flink.api.common.serialization.SerializationSchema.InitializationContext;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;

/** Reads a task out of a table's row. */
final class RowMapper implements RecordMapper<RowData>, UpdatingInput<RowData> {
    private static final long serialVersionUID = 1L;

    /** A retraction repeats the id of the row that it retracts. Task names depend on this text. */
    private static final byte[] RETRACTED = ":retracted".getBytes(UTF_8);

    private final Metadata[] metadata;
    private final RowColumn[] metadataColumns;
    private final @Nullable String fixedMethod;
    private final List<RowColumn> urlVariables;
    private final @Nullable BodyWriter body;
    private final @Nullable KeyEncoder key;
    private final @Nullable String keyOwner;

    @SuppressWarnings("NullAway.Init")
    private transient BodyMethods methods;

    RowMapper(
            RowLayout layout,
            @Nullable String fixedMethod,
            List<RowColumn> urlVariables,
            @Nullable BodyWriter body,
            @Nullable KeyEncoder key,
            @Nullable String keyOwner) {
        Map<Metadata, RowColumn> columns = layout.metadata();
        metadata = columns.keySet().toArray(new Metadata[0]);
        metadataColumns = columns.values().toArray(new RowColumn[0]);
        this.fixedMethod = fixedMethod;
        this.urlVariables = urlVariables;
        this.body = body;
        this.key = key;
        this.keyOwner = keyOwner;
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
    public @Nullable String keyOwner() {
        return keyOwner;
    }

    @Override
    public RowKind kind(RowData row) {
        return row.getRowKind();
    }

    @Override
    public @Nullable TaskRecord map(RowData row, SinkWriter.Context context) {
        RowKind kind = row.getRowKind();
        boolean retracts = kind == RowKind.DELETE || kind == RowKind.UPDATE_BEFORE;
        if (retracts && key != null) {
            return null;
        }
        TaskRecord record = new TaskRecord();
        String problem = null;
        Metadata malformed = null;
        for (int i = 0; i < metadata.length; i++) {
            Object value = metadataColumns[i].value(row);
            if (value != null) {
                metadata[i].setter.accept(record, value);
            } else if (problem == null) {
                problem = metadataColumns[i].problem(row);
                malformed = problem == null ? null : metadata[i];
            }
        }
        if (retracts && record.taskId != null && record.taskId.length > 0) {
            record.taskId =
                    ByteBuffer.allocate(record.taskId.length + RETRACTED.length)
                            .put(record.taskId)
                            .put(RETRACTED)
                            .array();
        }
        for (RowColumn column : urlVariables) {
            record.urlVariables.add(new Pair(column.name, column.text(row)));
        }
        if (body != null
                && methods.carriesBody(record.method == null ? fixedMethod : record.method)) {
            body.write(row, record);
        }
        // A problem with the body goes first, since its code says that the body is missing.
        if (malformed != null && record.problem == null) {
            record.problem = problem;
            record.problemCode = malformed.badRowCode();
        }
        return record;
    }
}
