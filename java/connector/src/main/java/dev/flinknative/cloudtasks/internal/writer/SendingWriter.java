package dev.flinknative.cloudtasks.internal.writer;

import dev.flinknative.cloudtasks.internal.workaround.StopSignal;

import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.jspecify.annotations.Nullable;

import java.io.IOException;
import java.time.Duration;

/**
 * Creates tasks as elements come. Those that a barrier does not wait for go into its checkpoint.
 */
public final class SendingWriter<T> extends TaskWriter<T> {
    private final @Nullable Duration maxWait;
    private final ProcessingTimeService time;

    public SendingWriter(SinkSpec spec, Intake<T> intake, WriterInitContext context)
            throws IOException {
        super(spec, intake, context);
        maxWait = spec.options.duration("sink.flush.max-wait");
        time = context.getProcessingTimeService();
    }

    @Override
    public void flush(boolean endOfInput) throws IOException, InterruptedException {
        flushTasks(maxWait == null || endOfInput || StopSignal.isStopping(time) ? null : maxWait);
    }
}
