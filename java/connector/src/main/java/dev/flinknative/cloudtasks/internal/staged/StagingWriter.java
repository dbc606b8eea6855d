package dev.flinknative.cloudtasks.internal.staged;

import dev.flinknative.cloudtasks.internal.writer.Intake;
import dev.flinknative.cloudtasks.internal.writer.SinkSpec;
import dev.flinknative.cloudtasks.internal.writer.TaskWriter;

import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

import java.io.IOException;
import java.util.Collection;
import java.util.List;

/** Sends nothing: at each barrier it gives Flink the envelopes that Rust has packed. */
public final class StagingWriter<T> extends TaskWriter<T>
        implements CommittingSinkWriter<T, byte[]> {
    public StagingWriter(SinkSpec spec, Intake<T> intake, WriterInitContext context)
            throws IOException {
        super(spec, intake, context);
    }

    @Override
    public void flush(boolean endOfInput) throws IOException, InterruptedException {
        pump.flush(null);
    }

    @Override
    public Collection<byte[]> prepareCommit() throws IOException {
        return writer.takeEnvelopes();
    }

    /** Its tasks are in the committer's state by now. */
    @Override
    public List<byte[]> snapshotState(long checkpointId) {
        return List.of();
    }
}
