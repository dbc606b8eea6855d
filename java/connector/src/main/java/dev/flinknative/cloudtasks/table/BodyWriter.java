package dev.flinknative.cloudtasks.table;

import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;
import dev.flinknative.cloudtasks.internal.writer.Unreadable;

import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.common.serialization.SerializationSchema.InitializationContext;
import org.apache.flink.table.connector.RuntimeConverter;
import org.apache.flink.table.connector.format.EncodingFormat;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.DynamicTableSink.DataStructureConverter;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.FlinkRuntimeException;
import org.apache.flink.util.InstantiationUtil;
import org.jspecify.annotations.Nullable;

import java.io.Serializable;
import java.util.List;

/** Runs the format over the columns of a row's body. */
@SuppressWarnings("NullAway.Init") // The mapper calls open first.
final class BodyWriter implements Serializable {
    private static final long serialVersionUID = 1L;

    /** Bounds what an encoder piles up of rows that it could not finish. */
    private static final int FAILURES_AN_ENCODER = 1000;

    private final String format;
    private final SerializationSchema<RowData> unopened;
    private final List<RowColumn> columns;
    private final DataStructureConverter toRow;
    private transient InitializationContext context;
    private transient Unreadable unreadable;
    private transient SerializationSchema<RowData> encoder;
    private transient int failures;

    BodyWriter(
            String format,
            EncodingFormat<SerializationSchema<RowData>> encoding,
            List<RowColumn> columns,
            DataType type,
            DynamicTableSink.Context planner) {
        this.format = format;
        this.columns = columns;
        unopened = encoding.createRuntimeEncoder(planner, type);
        toRow = planner.createDataStructureConverter(type);
    }

    void open(InitializationContext context, Unreadable unreadable) {
        this.context = context;
        this.unreadable = unreadable;
        toRow.open(
                RuntimeConverter.Context.create(context.getUserCodeClassLoader().asClassLoader()));
        renewEncoder();
    }

    /** Gives the record its body, or else a problem. */
    void write(RowData row, TaskRecord record) {
        RowData body = row.getArity() == columns.size() ? row : project(row);
        if (failures >= FAILURES_AN_ENCODER || (failures > 0 && mayStayBroken())) {
            renewEncoder();
        }
        byte[] bytes = encode(body, record);
        // Avro keeps a half-written row, and puts it in front of the next body.
        if (bytes != null && failures > 0) {
            renewEncoder();
            bytes = encode(body, record);
        }
        record.body = bytes;
    }

    private byte @Nullable [] encode(RowData body, TaskRecord record) {
        try {
            return encoder.serialize(body);
        } catch (FormEncoder.NullElementException e) {
            unreadable.note(record, String.valueOf(e.getMessage()), () -> readable(body));
        } catch (RuntimeException e) {
            // Flink's JSON and CSV formats wrap every Throwable.
            ExceptionUtils.findThrowable(e, Error.class).ifPresent(ExceptionUtils::rethrow);
            unreadable.threw(record, "Format '" + format + "'", e, () -> readable(body));
            failures++;
        }
        return null;
    }

    /**
     * A new encoder costs many times what a bad row does. Flink's own throw for their row alone.
     */
    private boolean mayStayBroken() {
        return !encoder.getClass().getName().startsWith("org.apache.flink.formats.");
    }

    /**
     * A copy, since Flink's projection prints the other columns too, and formats quote their row.
     */
    private RowData project(RowData row) {
        GenericRowData body = new GenericRowData(row.getRowKind(), columns.size());
        for (int i = 0; i < columns.size(); i++) {
            body.setField(i, columns.get(i).value(row));
        }
        return body;
    }

    /** With no body, this is all that a dead letter has of the row. */
    private @Nullable Object readable(RowData body) {
        try {
            return toRow.toExternal(body);
        } catch (RuntimeException e) {
            return body;
        }
    }

    private void renewEncoder() {
        try {
            encoder =
                    InstantiationUtil.clone(
                            unopened, context.getUserCodeClassLoader().asClassLoader());
            encoder.open(context);
            failures = 0;
        } catch (Exception e) {
            throw new FlinkRuntimeException("Cannot open format '" + format + "'.", e);
        }
    }
}
