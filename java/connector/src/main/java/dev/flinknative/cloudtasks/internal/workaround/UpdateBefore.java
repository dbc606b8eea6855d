package dev.flinknative.cloudtasks.internal.workaround;

import org.apache.flink.table.connector.ChangelogMode;

/**
 * Gets an upsert sink the old row of each update. Without it, an update that changes a key or loses
 * its match in a join would leave the old task held.
 *
 * <p>The newer Flink releases take a sink that says so outright for a retract sink. They then
 * refuse ON CONFLICT and leave out the materializer, without which an old row can overtake the new
 * one and cancel its task. So only the caller that decides on old rows gets that answer.
 */
public final class UpdateBefore {
    private UpdateBefore() {}

    public static ChangelogMode withUpserts() {
        return StackWalker.getInstance().walk(calls -> calls.anyMatch(UpdateBefore::decides))
                ? ChangelogMode.all()
                : ChangelogMode.upsert();
    }

    private static boolean decides(StackWalker.StackFrame call) {
        return call.getClassName().endsWith("$SatisfyUpdateKindTraitVisitor")
                && call.getMethodName().endsWith("inferSinkRequiredTraits");
    }
}
