package dev.flinknative.cloudtasks.internal.writer;

import dev.flinknative.cloudtasks.internal.bridge.NativeWriter;

import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;

/** What all writers share. */
public abstract class TaskWriter<T> implements StatefulSinkWriter<T, byte[]> {
    protected final NativeWriter writer;
    protected final Pump pump;
    private final Intake<T> intake;
    private final Counter skipped;
    private final ReplayRecord replays;

    protected TaskWriter(SinkSpec spec, Intake<T> intake, WriterInitContext context)
            throws IOException {
        this.intake = intake;
        try {
            intake.open(context, spec.description.detail);
        } catch (Exception e) {
            throw new IOException("Cannot open the sink's serializer or format.", e);
        }
        MetricGroup metrics = context.metricGroup();
        skipped = metrics.counter("recordsSkipped");
        TaskInfo task = context.getTaskInfo();
        replays = new ReplayRecord(context, task);
        writer =
                new NativeWriter(
                        spec.describe(context.getJobInfo(), task, metrics, replays.read()));
        pump = Pump.open(writer, spec, task, metrics, replays);
        pump.runIn(context.getMailboxExecutor(), context.getProcessingTimeService());
    }

    /** Takes the tasks that a checkpoint carried. */
    public void restore(Collection<byte[]> envelopes) throws IOException {
        try {
            for (byte[] envelope : envelopes) {
                try {
                    writer.restore(envelope);
                } catch (IllegalArgumentException otherSettings) {
                    throw new SuppressRestartsException(otherSettings);
                }
            }
            pump.poll();
        } catch (Throwable e) {
            IOUtils.closeQuietly(pump);
            throw e;
        }
    }

    @Override
    public void write(T element, Context context) throws IOException, InterruptedException {
        try {
            int status = take(element, context);
            if (status == Intake.SKIPPED) {
                skipped.inc();
            } else {
                pump.awaitRoom(status);
            }
        } catch (IOException | RuntimeException e) {
            pump.remember(e);
            throw e;
        }
    }

    private int take(T element, Context context) throws IOException {
        try {
            return intake.take(element, context, writer);
        } catch (IOException | RuntimeException e) {
            replays.blameRow(e);
            throw e;
        }
    }

    /** Closes the open batches first, so that a checkpoint passes no row. */
    protected void flushTasks(@Nullable Duration maxWait) throws IOException, InterruptedException {
        writer.closeBatches();
        pump.flush(maxWait);
    }

    /** The tasks that the checkpoint is to carry. */
    protected List<byte[]> takeState() throws IOException {
        return writer.takeEnvelopes();
    }

    /** Since the flush, a task may have been created, and a timer of the chain may have run. */
    @Override
    public List<byte[]> snapshotState(long checkpointId) throws IOException {
        List<byte[]> state = takeState();
        pump.secure();
        return state;
    }

    @Override
    public void close() throws IOException {
        pump.close();
    }
}
