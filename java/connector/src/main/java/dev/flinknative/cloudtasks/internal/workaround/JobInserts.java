package dev.flinknative.cloudtasks.internal.workaround;

import org.apache.flink.table.api.TableException;
import org.apache.flink.table.api.ValidationException;
import org.jspecify.annotations.Nullable;

import java.util.HashMap;
import java.util.Map;

/**
 * Counts the sinks with held tasks that a SQL job has. No Flink release so far (1.20 to 2.3) gives
 * a sink a handle on its job, but each plans a job on one thread, and creates all of its sinks
 * before it translates the first.
 */
public final class JobInserts {
    // Of the JDK's types, so that a gateway's thread keeps no class loader of a session alive.
    private static final ThreadLocal<Map<String, Integer>> SINKS_OF_TABLE = new ThreadLocal<>();
    private static final ThreadLocal<Map<String, String>> TABLE_OF_UID = new ThreadLocal<>();

    private JobInserts() {}

    public static void startJob() {
        SINKS_OF_TABLE.set(new HashMap<>());
        TABLE_OF_UID.set(new HashMap<>());
    }

    /** Notes a sink of this table, and returns how many the job has so far. */
    public static int count(String table) {
        return current(SINKS_OF_TABLE, table).merge(table, 1, Integer::sum);
    }

    /** The uid of a sink that no compiled plan names: its state name, numbered within the job. */
    public static String uid(String table, @Nullable String stateName) {
        // An anonymous table's name holds a counter that differs from run to run.
        String own = table.startsWith("*anonymous") ? "anonymous" : table;
        String name = stateName == null ? own : stateName;
        for (int number = 1; ; number++) {
            String uid = "cloud-tasks:" + name + ":" + number;
            String earlier = current(TABLE_OF_UID, table).putIfAbsent(uid, own);
            if (earlier == null) {
                return uid;
            }
            if (!earlier.equals(own)) {
                throw new ValidationException(
                        String.format(
                                "Tables %s and %s would both store their held tasks as '%s'. Give"
                                        + " each its own 'sink.schedule.state-name'.",
                                earlier, table, name));
            }
        }
    }

    private static <T> T current(ThreadLocal<T> ofJob, String table) {
        T value = ofJob.get();
        if (value == null) {
            throw new TableException(
                    "Cannot hold the tasks of table "
                            + table
                            + " on this Flink release, which translates a sink on another thread"
                            + " than it was created on. Use a release of the connector that"
                            + " supports it.");
        }
        return value;
    }
}
