package dev.flinknative.cloudtasks.internal.staged;

import dev.flinknative.cloudtasks.internal.bridge.NativeCommitter;
import dev.flinknative.cloudtasks.internal.writer.Pump;
import dev.flinknative.cloudtasks.internal.writer.ReplayRecord;
import dev.flinknative.cloudtasks.internal.writer.SinkSpec;

import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.metrics.MetricGroup;

import java.io.IOException;
import java.util.Collection;

/**
 * Creates the tasks of a completed checkpoint, or throws. It never signals through a request: Flink
 * discards one that failed, and bounds retries differently in each release.
 */
public final class EnvelopeCommitter implements Committer<Staged> {
    private final NativeCommitter committer;
    private final Pump pump;
    private final Receipts receipts = new Receipts();

    public EnvelopeCommitter(SinkSpec spec, CommitterInitContext context) throws IOException {
        MetricGroup metrics = context.metricGroup();
        TaskInfo task = context.getTaskInfo();
        committer = new NativeCommitter(spec.describe(context.getJobInfo(), task, metrics, null));
        pump = Pump.open(committer, spec, task, metrics, new ReplayRecord(context, task));
    }

    @Override
    public void commit(Collection<CommitRequest<Staged>> requests)
            throws IOException, InterruptedException {
        for (CommitRequest<Staged> request : requests) {
            Staged staged = request.getCommittable();
            if (receipts.leavesTasks(staged)) {
                pump.awaitRoom(committer.commit(staged.envelope));
            }
        }
        pump.flush(null);
        if (committer.takeHasSkippedTasks()) {
            requests.forEach(request -> receipts.withhold(request.getCommittable().receipt));
        }
        requests.stream()
                .map(CommitRequest::getCommittable)
                .filter(Staged::isEndMark)
                .forEach(mark -> receipts.write(mark.receipt));
    }

    @Override
    public void close() throws IOException {
        pump.close();
    }
}
