package dev.flinknative.cloudtasks.benchmark;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** What {@code -Pscenarios} chooses from, in the order of the table. */
enum Scenario {
    THROUGHPUT(Speed::throughput),
    LARGE(Speed::largeBodies),
    TLS(Speed::tls),
    SQL(Sql::costOfARow),
    BATCHES(Batches::measure),
    BATCH_GROUPS(Batches::manyGroups),
    BATCH_SQL(Sql::batchesAgainstWindows),
    AUDIT(Audit::measure),
    BAD_ROWS(Sql::badRows),
    LATENCY(Speed::latency),
    QUEUES(Speed::manyQueues),
    QUOTA(Speed::quota),
    TENANTS(Tenants::measure),
    EXACTLY_ONCE(ExactlyOnce::measure),
    BACKLOG(Backlog::measure),
    OPEN(Startup::measure),
    MEMORY(inNewJvm(Footprint::tenTimesTheRecords)),
    STALL(inNewJvm(Footprint::stalledService)),
    OUTAGE(Outage::measure),
    HELD(inNewJvm(HeldKeys::measure)),
    RECURRING(inNewJvm(RecurringKeys::measure)),
    IDLE_QUEUES(inNewJvm(Footprint::idleQueues)),
    SUBMISSIONS(inNewJvm(Footprint::submissions)),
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
