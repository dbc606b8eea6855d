package dev.flinknative.cloudtasks.internal.dryrun;

import dev.flinknative.cloudtasks.internal.bridge.Description;
import dev.flinknative.cloudtasks.internal.bridge.Plan;
import dev.flinknative.cloudtasks.internal.staged.Receipts;
import dev.flinknative.cloudtasks.internal.staged.Staged;

import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.runtime.execution.SuppressRestartsException;

import java.io.IOException;
import java.util.Collection;

/** Keeps the state of dry runs and real ones apart. */
public final class DryRun {
    private DryRun() {}

    public static SuppressRestartsException refusalOfState(Description sink) throws IOException {
        return new SuppressRestartsException(
                new IllegalArgumentException(Plan.of(sink).refusalOfState));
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
                    throw refusalOfState(sink);
                }
            }

            @Override
            public void close() {}
        };
    }
}
