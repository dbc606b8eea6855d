package dev.flinknative.cloudtasks.benchmark;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** What {@code -Pscenarios} chooses from, in the order of the table. */
enum Scenario {
    /** Rate and CPU with no latency, in plaintext, over 2 to 4 s of a job that already runs. */
    THROUGHPUT(Speed::throughput),
    /** The rate with 64 KB bodies. */
    LARGE(Speed::largeBodies),
    /** Rate and CPU over TLS, with a token of 1,000 characters from a mock metadata server. */
    TLS(Speed::tls),
    /**
     * A row of five columns with a URL template, a map of headers and a task id, less the same rows
     * into Flink's file sink.
     */
    SQL(Sql::costOfARow),
    /**
     * JSON rows in arrays of 100, as in TLS. Then 1,050,000 rows into a service with 50 ms latency
     * that admits 500 tasks a second.
     */
    BATCHES(Batches::measure),
    /** The same rows in plaintext, with a URL template that has 100,000 values. */
    BATCH_GROUPS(Batches::manyGroups),
    /**
     * 1,000,000 rows for ten tenants. The baseline makes the same arrays with ROW_NUMBER and
     * LISTAGG over windows.
     */
    BATCH_SQL(Sql::batchesAgainstWindows),
    /** As THROUGHPUT, with the log in a local folder. */
    AUDIT(Audit::measure),
    /** The time for rows whose format throws, against as many with a bad URL. */
    BAD_ROWS(Sql::badRows),
    /** The rate at 100 ms latency, and a flush that starts as the in-flight limit is reached. */
    LATENCY(Speed::latency),
    /** Rows go to 1,000 queues in turn. */
    QUEUES(Speed::manyQueues),
    /**
     * 2,600 tasks into a service with 50 ms latency that admits 200 a second. The calls include
     * those that find the quota.
     */
    QUOTA(Speed::quota),
    /**
     * What one queue or call does to the others, with a max-wait of 200 ms and without. Checkpoints
     * come every 2 s.
     */
    TENANTS(Tenants::measure),
    /** One commit of 200,000 tasks, with the staging limits raised to fit them. */
    EXACTLY_ONCE(ExactlyOnce::measure),
    /**
     * Exactly-once at parallelism 4 for 80 s, with checkpoints every 2 s that expire after 20 s,
     * against a quota of 500 a second. With and without a shuffle.
     */
    BACKLOG(Backlog::measure),
    /**
     * From createWriter to the first task's arrival. In a new JVM that includes unpacking the
     * library.
     */
    OPEN(Startup::measure),
    /** Live heap and resident memory outside it, after 150,000 rows and after 1,500,000. */
    MEMORY(inNewJvm(Footprint::tenTimesTheRecords)),
    /** 5 s of 900 KB rows against a service that never answers, and the time to cancel. */
    STALL(inNewJvm(Footprint::stalledService)),
    /**
     * Each mode's peak memory on a stock TaskManager's heap, with rows of 10 KB and 900 KB, as the
     * service hangs for 8 s.
     */
    OUTAGE(Outage::measure),
    /**
     * Each key is added and then replaced, on RocksDB with 128 MiB, with a full checkpoint after
     * each pass.
     */
    HELD(inNewJvm(HeldKeys::measure)),
    /** Keys in four zones recur every minute by the wall clock, on RocksDB with 512 MiB. */
    RECURRING(inNewJvm(RecurringKeys::measure)),
    /** Native memory over eight jobs of 100,000 rows, each row to a queue of its own. */
    IDLE_QUEUES(inNewJvm(Footprint::idleQueues)),
    /** Resident memory over 50 jobs, each with its own class loader, after 20 to warm up. */
    SUBMISSIONS(inNewJvm(Footprint::submissions)),
    /** The emulator's CPU for each of 3,000 calls, against that at a tenth of the size. */
    EMULATOR(rig -> EmulatorLoad.measure(rig.effort));

    @SuppressWarnings("ImmutableEnumChecker")
    private final Fork.Work<List<Figure>> work;

    Scenario(Fork.Work<List<Figure>> work) {
        this.work = work;
    }

    /** Memory that an earlier scenario freed would hide growth. */
    private static Fork.Work<List<Figure>> inNewJvm(Fork.Work<List<Figure>> work) {
        return rig -> Fork.call(rig.effort, work);
    }

    static List<Scenario> parse(String names) {
        if (names.isBlank()) {
            return List.of(values());
        }
        return Arrays.stream(names.strip().split("[,\\s]+"))
                .map(Scenario::named)
                .distinct()
                .sorted()
                .toList();
    }

    private static Scenario named(String name) {
        for (Scenario scenario : values()) {
            if (scenario.toString().equalsIgnoreCase(name)) {
                return scenario;
            }
        }
        throw new IllegalArgumentException(
                "Unknown scenario '" + name + "': choose from " + List.of(values()) + ".");
    }

    List<Figure> run(Rig rig) throws Exception {
        return work.run(rig);
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
