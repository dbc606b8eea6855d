package dev.flinknative.cloudtasks.benchmark;

import static java.util.Objects.requireNonNull;

import org.apache.flink.api.connector.sink2.Sink;

import java.util.List;
import java.util.Map;

/** What a job does in a stretch of time in which only the sink holds it back. */
record Flood(
        double tasksPerSecond,
        double cpuMicrosPerTask,
        double rowsPerTask,
        double serviceBusyPercent) {
    static final int SETTLING_MILLIS = 600;

    double cpuMicrosPerRow() {
        return cpuMicrosPerTask / rowsPerTask;
    }

    static Map<String, List<Flood>> inTurn(Rig rig, Map<String, Sink<Long>> sinks)
            throws Exception {
        for (Sink<Long> sink : sinks.values()) {
            measure(rig, sink, 0, 2000);
        }
        return rig.effort.alternate(
                List.copyOf(sinks.keySet()),
                name -> measure(rig, requireNonNull(sinks.get(name)), 0, 3000));
    }

    static Flood measure(Rig rig, Sink<Long> sink, int latencyMillis, int millis) throws Exception {
        ThisProcess.awaitIdle();
        rig.service.reset(latencyMillis, 0);
        Job job = rig.start(sink);
        job.flood();
        rig.effort.sleep(SETTLING_MILLIS);
        Reading before = Reading.of(rig);
        rig.effort.sleep(millis);
        job.awaitTasks(before.counts.tasks() + 1);
        Reading after = Reading.of(rig);
        job.finish();

        double tasks = (double) after.counts.tasks() - before.counts.tasks();
        return new Flood(
                // Tasks come in bursts, so the stretch runs from one burst's end to another's.
                tasks * 1e6 / (after.counts.lastMicros() - before.counts.lastMicros()),
                (after.cpuNanos - before.cpuNanos) / 1e3 / tasks,
                (after.counts.rows() - before.counts.rows()) / tasks,
                100.0
                        * (after.serviceCpuNanos - before.serviceCpuNanos)
                        / (after.nanos - before.nanos));
    }

    private record Reading(Service.Counts counts, long cpuNanos, long serviceCpuNanos, long nanos) {
        static Reading of(Rig rig) throws Exception {
            return new Reading(
                    rig.service.counts(),
                    ThisProcess.cpuNanos(),
                    rig.service.cpuNanos(),
                    System.nanoTime());
        }
    }
}
