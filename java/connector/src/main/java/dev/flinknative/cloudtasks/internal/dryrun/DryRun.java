package dev.flinknative.cloudtasks.internal.dryrun;

import dev.flinknative.cloudtasks.internal.bridge.Description;
import dev.flinknative.cloudtasks.internal.bridge.Plan;
import dev.flinknative.cloudtasks.internal.staged.Receipts;
import dev.flinknative.cloudtasks.internal.staged.Staged;

import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.runtime.execution.SuppressRestartsException;

import java.io.IOException;
import java.util.Collection;

/** Refuses restored tasks. */
public final class DryRun {
    private DryRun() {}

    public static SuppressRestartsException refusalOfTasks(Description sink) throws IOException {
        return new SuppressRestartsException(
                new IllegalArgumentException(Plan.of(sink).refusalOfTasks));
    }

    /** A dry run stages nothing, so all that its committer gets is a real run's. */
    public static Committer<Staged> committer(Description sink) {
        Receipts receipts = new Receipts();
        return new Committer<>() {
            @Override
            public void commit(Collection<CommitRequest<Staged>> requests) throws IOException {
                if (requests.stream()
                        .map(CommitRequest::getCommittable)
                        .anyMatch(receipts::leavesTasks)) {
                    throw refusalOfTasks(sink);
                }
            }

            @Override
            public void close() {}
        };
    }
}
