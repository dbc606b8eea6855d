package dev.flinknative.cloudtasks.table;

import dev.flinknative.cloudtasks.internal.workaround.JobInserts;

import org.apache.flink.table.connector.ProviderContext;
import org.jspecify.annotations.Nullable;

/** What a table's held tasks are stored under and named after. Neither may change. */
final class StateName {
    private static final String UID = "uid:";

    private final String table;
    private final @Nullable String given;

    StateName(String table, @Nullable String given) {
        this.table = table;
        this.given = given == null ? null : given.strip();
    }

    String uid(ProviderContext context) {
        if (given == null) {
            return context.generateUid("cloud-tasks")
                    .orElseGet(() -> JobInserts.uid(stableTable(), stableTable()));
        }
        return given.startsWith(UID)
                ? given.substring(UID.length())
                : JobInserts.uid(stableTable(), given);
    }

    /** Null for a table that has no name. */
    @Nullable String keyOwner() {
        if (given != null && !given.startsWith(UID)) {
            return given;
        }
        return isAnonymous() ? null : table;
    }

    @Override
    public String toString() {
        return given == null ? table : table + " (" + given + ")";
    }

    /** An anonymous table's name holds a counter that differs from run to run. */
    private String stableTable() {
        return isAnonymous() ? "anonymous" : table;
    }

    private boolean isAnonymous() {
        return table.startsWith("*anonymous");
    }
}
