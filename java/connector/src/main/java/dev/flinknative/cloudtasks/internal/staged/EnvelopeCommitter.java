package dev.flinknative.cloudtasks.internal.staged;

import dev.flinknative.cloudtasks.internal.bridge.NativeCommitter;
import dev.flinknative.cloudtasks.internal.writer.Pump;
import dev.flinknative.cloudtasks.internal.writer.SinkSpec;

import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.metrics.MetricGroup;

import java.io.IOException;
import java.util.Collection;

/**
 * Creates the tasks of a completed checkpoint, or throws. It never signals through a request: Flink
 * discards one that failed, and bounds retries differently in each release.
 */
public final class EnvelopeCommitter implements Committer<byte[]> {
    private final NativeCommitter committer;
    private final Pump pump;

    public EnvelopeCommitter(SinkSpec spec, CommitterInitContext context) throws IOException {
        MetricGroup metrics = context.metricGroup();
        committer =
                new NativeCommitter(
                        spec.describe(context.getJobInfo(), context.getTaskInfo(), metrics));
        pump = Pump.open(committer, spec, context.getTaskInfo(), metrics);
    }

    @Override
    public void commit(Collection<CommitRequest<byte[]>> requests)
            throws IOException, InterruptedException {
        for (CommitRequest<byte[]> request : requests) {
            pump.awaitRoom(committer.commit(request.getCommittable()));
        }
        pump.flush(null);
    }

    @Override
    public void close() throws IOException {
        pump.close();
    }
}
