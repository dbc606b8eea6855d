package dev.flinknative.cloudtasks.internal.held;

import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeutils.base.BooleanSerializer;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.runtime.state.VoidNamespaceSerializer;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.InternalTimer;
import org.apache.flink.streaming.api.operators.InternalTimerService;
import org.apache.flink.streaming.api.operators.Triggerable;

/**
 * The schedule times for which the current key has had a task. Each is kept until a row with that
 * time would be late, so that such a row is always known as the one or the other.
 */
final class ReleaseMemory implements Triggerable<String, Long> {
    // Savepoints hold these names.
    private static final String STATE = "handed-over";
    private static final String TIMERS = "forget";

    /** A drain releases tasks beyond this too, but they become bad rows and may be sent again. */
    private final long horizonMillis;

    private final MaxLateness maxLateness;
    private final MapState<Long, Boolean> times;

    /** A timer's namespace is the schedule time that it forgets. */
    private final InternalTimerService<Long> timers;

    /** Most rows are for a later time than any that is remembered, and so cost no read. */
    private long latestMicros = Long.MIN_VALUE;

    private final Tally size = new Tally();

    ReleaseMemory(AbstractStreamOperator<?> operator, MaxLateness maxLateness, long horizonMillis)
            throws Exception {
        this.horizonMillis = horizonMillis;
        this.maxLateness = maxLateness;
        times =
                operator.getKeyedStateBackend()
                        .getPartitionedState(
                                VoidNamespace.INSTANCE,
                                VoidNamespaceSerializer.INSTANCE,
                                new MapStateDescriptor<>(
                                        STATE,
                                        LongSerializer.INSTANCE,
                                        BooleanSerializer.INSTANCE));
        timers = operator.getInternalTimerService(TIMERS, LongSerializer.INSTANCE, this);
        timers.forEachProcessingTimeTimer(
                (micros, unused) -> {
                    HeldTasks.checkInterrupt();
                    count(micros);
                });
        operator.getMetricGroup().gauge("rememberedHandOvers", size);
    }

    boolean contains(long scheduleMicros) throws Exception {
        return scheduleMicros <= latestMicros && times.contains(scheduleMicros);
    }

    void add(String key, long scheduleMicros, long nowMillis) throws Exception {
        if (!maxLateness.isLate(scheduleMicros, nowMillis)
                && scheduleMicros / 1000 <= nowMillis + horizonMillis
                && !contains(scheduleMicros)) {
            times.put(scheduleMicros, true);
            forgetLater(key, scheduleMicros);
            count(scheduleMicros);
        }
    }

    /** For every key. The timers are left to run out. */
    void forgetAll() throws Exception {
        timers.forEachProcessingTimeTimer(
                (micros, unused) -> {
                    HeldTasks.checkInterrupt();
                    times.remove(micros);
                });
    }

    @Override
    public void onProcessingTime(InternalTimer<String, Long> timer) throws Exception {
        long micros = timer.getNamespace();
        // The option may have been raised since the timer was set.
        if (!maxLateness.isLate(micros, timers.currentProcessingTime())) {
            forgetLater(timer.getKey(), micros);
        } else {
            times.remove(micros);
            size.add(-1);
        }
    }

    @Override
    public void onEventTime(InternalTimer<String, Long> timer) {}

    private void forgetLater(String key, long scheduleMicros) {
        timers.registerProcessingTimeTimer(
                scheduleMicros,
                maxLateness.lateFromMillis(scheduleMicros) + Spread.millis(key, Long.MAX_VALUE));
    }

    private void count(long scheduleMicros) {
        latestMicros = Math.max(latestMicros, scheduleMicros);
        size.add(1);
    }
}
