package dev.flinknative.cloudtasks.internal.held;

import org.apache.flink.metrics.Gauge;

/** A count that the task thread keeps and a metric reporter reads. */
final class Tally implements Gauge<Long> {
    private volatile long count;

    @SuppressWarnings("NonAtomicVolatileUpdate") // Other threads only read it.
    void add(int more) {
        count += more;
    }

    @Override
    public Long getValue() {
        return count;
    }
}
