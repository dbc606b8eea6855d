package dev.flinknative.cloudtasks.internal;

import dev.flinknative.cloudtasks.internal.writer.Intake;
import dev.flinknative.cloudtasks.internal.writer.RecordMapper;
import dev.flinknative.cloudtasks.internal.writer.SendingWriter;
import dev.flinknative.cloudtasks.internal.writer.SinkSpec;
import dev.flinknative.cloudtasks.internal.writer.TaskWriter;

import org.apache.flink.api.connector.sink2.WriterInitContext;

import java.io.IOException;

/** Creates tasks as elements come. */
final class AtLeastOnceSink<T> extends TaskSink<T> {
    private static final long serialVersionUID = 1L;

    AtLeastOnceSink(SinkSpec spec, RecordMapper<T> mapper) {
        super(spec, mapper);
    }

    @Override
    TaskWriter<T> openWriter(Intake<T> intake, WriterInitContext context) throws IOException {
        return new SendingWriter<>(spec, intake, context);
    }
}
