package dev.flinknative.cloudtasks.internal.dryrun;

import dev.flinknative.cloudtasks.internal.staged.Staged;
import dev.flinknative.cloudtasks.internal.writer.Intake;
import dev.flinknative.cloudtasks.internal.writer.SinkSpec;
import dev.flinknative.cloudtasks.internal.writer.TaskWriter;

import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

import java.io.IOException;
import java.util.Collection;
import java.util.List;

/** Stands in for the writer of either guarantee. */
public final class PrintingWriter<T> extends TaskWriter<T>
        implements CommittingSinkWriter<T, Staged> {
    public PrintingWriter(SinkSpec spec, Intake<T> intake, WriterInitContext context)
            throws IOException {
        super(spec, intake, context);
    }

    @Override
    public void flush(boolean endOfInput) throws IOException, InterruptedException {
        flushTasks(null);
    }

    @Override
    public Collection<Staged> prepareCommit() {
        return List.of();
    }
}
