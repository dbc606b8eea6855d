package dev.flinknative.cloudtasks.internal.writer;

import dev.flinknative.cloudtasks.internal.bridge.Detail;
import dev.flinknative.cloudtasks.internal.bridge.NativeWriter;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;

import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

import java.io.IOException;

/** For a writer that gets the user's own elements. */
public final class RowIntake<T> implements Intake<T> {
    private static final long serialVersionUID = 1L;

    private final RecordMapper<T> mapper;

    public RowIntake(RecordMapper<T> mapper) {
        this.mapper = mapper;
    }

    @Override
    public void open(WriterInitContext context, Detail detail) throws Exception {
        mapper.open(context.asSerializationSchemaInitializationContext(), new Unreadable(detail));
    }

    @Override
    public int take(T element, SinkWriter.Context context, NativeWriter writer) throws IOException {
        TaskRecord record = mapper.map(element, context);
        return record == null ? SKIPPED : writer.write(record);
    }
}
