package dev.flinknative.cloudtasks.internal.staged;

import dev.flinknative.cloudtasks.internal.workaround.StopSignal;
import dev.flinknative.cloudtasks.internal.writer.Intake;
import dev.flinknative.cloudtasks.internal.writer.SinkSpec;
import dev.flinknative.cloudtasks.internal.writer.TaskWriter;

import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.jspecify.annotations.Nullable;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/** Sends nothing: at each barrier it gives Flink the envelopes that Rust has packed. */
public final class StagingWriter<T> extends TaskWriter<T>
        implements CommittingSinkWriter<T, Staged> {
    private final @Nullable String checkpointFolder;
    private final ProcessingTimeService time;

    /** Null until there is an envelope for it to cover. */
    private @Nullable String receipt;

    private boolean isEnding;

    public StagingWriter(SinkSpec spec, Intake<T> intake, WriterInitContext context)
            throws IOException {
        super(spec, intake, context);
        checkpointFolder = spec.checkpointFolder();
        time = context.getProcessingTimeService();
    }

    @Override
    public void flush(boolean endOfInput) throws IOException, InterruptedException {
        flushTasks(null);
        isEnding = endOfInput || StopSignal.isStopping(time);
    }

    @Override
    public Collection<Staged> prepareCommit() throws IOException {
        List<Staged> staged = new ArrayList<>();
        for (byte[] envelope : writer.takeEnvelopes()) {
            if (receipt == null) {
                receipt = Receipts.newPath(checkpointFolder);
            }
            staged.add(new Staged(receipt, envelope));
        }
        if (isEnding && receipt != null && !receipt.isEmpty()) {
            staged.add(Staged.endMark(receipt));
            receipt = null;
        }
        return staged;
    }

    /** Its tasks are in the committer's state by now. */
    @Override
    protected List<byte[]> takeState() {
        return List.of();
    }
}
