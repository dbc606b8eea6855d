package dev.flinknative.cloudtasks.internal.held;

import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;

/** Counts the keyed rows that became no task. */
final class RowCounters {
    static final String LATE = "skippedLateRows";

    final Counter replaced;
    final Counter cancelled;
    final Counter late;
    final Counter repeated;

    RowCounters(MetricGroup metrics) {
        replaced = metrics.counter("replacedRows");
        cancelled = metrics.counter("cancelledRows");
        late = metrics.counter(LATE);
        repeated = metrics.counter("skippedRepeatedRows");
    }
}
