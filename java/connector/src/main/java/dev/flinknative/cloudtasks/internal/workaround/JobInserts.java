package dev.flinknative.cloudtasks.internal.workaround;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.ValidationException;

import java.util.HashMap;
import java.util.Map;

/**
 * Tells which sinks a SQL job has. No Flink release so far (1.20 to 2.3) gives a sink a handle on
 * its job. But each plans a job on one thread, and translates all of its sinks before it builds the
 * job's graph. Unless the plan is a compiled one, it also creates them all before that.
 */
public final class JobInserts {
    // Of the JDK's types, so that a gateway's thread keeps no class loader of a session alive.
    private static final ThreadLocal<Map<String, String>> TABLE_OF_UID =
            ThreadLocal.withInitial(HashMap::new);
    private static final ThreadLocal<Map<String, Object>> SINK_OF_TABLE =
            ThreadLocal.withInitial(HashMap::new);

    private JobInserts() {}

    public static void startJob() {
        TABLE_OF_UID.remove();
    }

    /**
     * Call it as a keyed table's sink is translated, and run the result as the sink joins the
     * graph. A sink of a statement that failed in between never gets that far, and so counts for
     * nothing.
     */
    public static Runnable requireOnlyInsert(String table, StreamExecutionEnvironment environment) {
        Map<String, Object> ofJob = SINK_OF_TABLE.get();
        String key = System.identityHashCode(environment) + table;
        Object sink = new Object();
        return () -> {
            SINK_OF_TABLE.remove();
            if (!ofJob.computeIfAbsent(key, unused -> sink).equals(sink)) {
                throw new ValidationException(
                        String.format(
                                "This job inserts into table %s more than once. Each INSERT would"
                                    + " hold its own tasks, so a key could get two, and neither"
                                    + " would cancel the other's. Join the queries with UNION ALL"
                                    + " in one INSERT.",
                                table));
            }
        };
    }

    /** The uid of a sink that no compiled plan names: its state name, numbered within the job. */
    public static String uid(String table, String stateName) {
        for (int number = 1; ; number++) {
            String uid = "cloud-tasks:" + stateName + ":" + number;
            String earlier = TABLE_OF_UID.get().putIfAbsent(uid, table);
            if (earlier == null) {
                return uid;
            }
            if (!earlier.equals(table)) {
                throw new ValidationException(
                        String.format(
                                "Tables %s and %s would both store their held tasks as '%s'. Give"
                                        + " each its own 'sink.schedule.state-name'.",
                                earlier, table, stateName));
            }
        }
    }
}
