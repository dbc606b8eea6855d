package dev.flinknative.cloudtasks.benchmark;

import static dev.flinknative.cloudtasks.benchmark.HeldKeys.FEWER;

import org.apache.flink.configuration.Configuration;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The scenario in which many keys on RocksDB recur every minute, by the wall clock. */
final class RecurringKeys {
    private static final List<String> ZONES =
            List.of("Europe/Berlin", "America/New_York", "Asia/Kolkata", "Australia/Lord_Howe");

    /** The managed memory of a TaskManager with the configuration that Flink ships. */
    private static final String MEMORY = "512 mb";

    /** From a job's submission to its first round, for the job and for each key. */
    private static final Duration TO_START = Duration.ofSeconds(15);

    private static final Duration TO_ADD_A_KEY = Duration.of(60, ChronoUnit.MICROS);

    private record Round(double microsForATask, double stateMib, double heapMib) {}

    private record Run(double microsToAdd, List<Round> rounds, List<Double> savepointMib) {}

    private RecurringKeys() {}

    static List<Figure> measure(Rig rig) throws Exception {
        int keys = HeldKeys.count(rig);
        // For the JIT compiler, which would otherwise add to the smaller figure.
        run(rig, keys / 10, 1);
        run(rig, keys / 10, 1);
        Run few = run(rig, keys / 10, rig.effort.scaled(2));
        Run many = run(rig, keys, rig.effort.scaled(7));
        Map<String, List<Round>> rounds = new LinkedHashMap<>();
        rounds.put("all keys", many.rounds);
        rounds.put(FEWER, few.rounds);
        Round first = many.rounds.get(0);
        Round last = many.rounds.get(many.rounds.size() - 1);
        String recurring = Table.number(keys) + " recurring keys on RocksDB";
        String atTheEnd = " after round " + many.rounds.size();
        return List.of(
                Figure.of(
                                "Process CPU for each row that adds one of " + recurring,
                                "µs",
                                many.microsToAdd)
                        .against(FEWER, few.microsToAdd)
                        .atMostTimes(1.2),
                Figure.of(
                                "Process CPU for each task of their rounds",
                                "µs",
                                rounds,
                                Round::microsForATask)
                        .atMostTimes(1.2),
                Figure.of(
                                "Their savepoint" + atTheEnd,
                                "MiB",
                                many.savepointMib.get(many.savepointMib.size() - 1))
                        .against("after the first", many.savepointMib.get(0))
                        .atMostTimes(Footprint.FLAT),
                Figure.of("Their full checkpoint" + atTheEnd, "MiB", last.stateMib)
                        .against("after the first", first.stateMib),
                Figure.of("Live heap" + atTheEnd, "MiB", last.heapMib)
                        .against("after the first", first.heapMib)
                        .atMostTimes(Footprint.FLAT));
    }

    private static Run run(Rig rig, int keys, int count) throws Exception {
        Instant firstRound = Instant.now().plus(TO_START).plus(TO_ADD_A_KEY.multipliedBy(keys));
        Instant start = firstRound.truncatedTo(ChronoUnit.MINUTES).plusSeconds(120);
        Configuration config = rig.configWithoutPeriodicCheckpoints();
        config.setString("state.backend.rocksdb.memory.fixed-per-slot", MEMORY);
        Job job =
                HeldKeys.start(
                        rig,
                        HeldKeys.sink(rig, keys, number -> start)
                                .repeat("* * * * *")
                                .timeZone(number -> ZONES.get((int) (number % ZONES.size())))
                                .leadTime(Duration.between(firstRound, start)),
                        config);
        double adding = HeldKeys.microsForEach(job, keys);
        HeldKeys.requireAllHeld(rig);
        List<Round> rounds = new ArrayList<>();
        List<Double> savepointMib = new ArrayList<>();
        while (rounds.size() < count) {
            rounds.add(round(rig, job, (long) keys * rounds.size(), keys));
            if (rounds.size() == 1 || rounds.size() == count) {
                savepointMib.add(job.savepointBytes(rig.emptyOutputFolder()) / ThisProcess.MIB);
            }
        }
        job.cancel();
        return new Run(adding, rounds, savepointMib);
    }

    /** A key's tasks have one body, so the service tells them apart only as calls. */
    private static Round round(Rig rig, Job job, long earlierCalls, int keys) throws Exception {
        job.await("a round to start", () -> rig.service.counts().calls() > earlierCalls);
        long cpuBefore = ThisProcess.cpuNanos();
        long callsBefore = rig.service.counts().calls();
        job.await("a round to end", () -> rig.service.counts().calls() >= earlierCalls + keys);
        job.checkpoint();
        long calls = Math.max(1, rig.service.counts().calls() - callsBefore);
        Round round =
                new Round(
                        (ThisProcess.cpuNanos() - cpuBefore) / 1e3 / calls,
                        job.lastCheckpointBytes() / ThisProcess.MIB,
                        ThisProcess.liveHeapMib());
        System.err.println("  " + calls + " calls: " + round);
        return round;
    }
}
