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
    private final RepeatMemory repeats;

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
        KeyedState.forEachTimer(timers, (micros, unused) -> count(micros));
        repeats = new RepeatMemory(operator, maxLateness);
        operator.getMetricGroup()
                .gauge("rememberedHandOvers", () -> size.getValue() + repeats.size());
    }

    boolean contains(long micros, long nowMillis) throws Exception {
        return (micros <= latestMicros && times.contains(micros))
                || repeats.contains(micros, nowMillis);
    }

    void add(String key, HeldTask task, long nowMillis) throws Exception {
        long micros = task.scheduleMicros;
        if (maxLateness.isLate(micros, nowMillis) || micros / 1000 > nowMillis + horizonMillis) {
            return;
        }
        if (task.repeats) {
            repeats.add(key, micros, nowMillis);
        } else if (!contains(micros, nowMillis)) {
            times.put(micros, true);
            forgetLater(key, micros);
            count(micros);
        }
    }

    /** For every key. The timers are left to run out. */
    void forgetAll() throws Exception {
        KeyedState.forEachTimer(timers, (micros, unused) -> times.remove(micros));
        repeats.forgetAll();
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
                scheduleMicros, maxLateness.forgetMillis(key, scheduleMicros));
    }

    private void count(long scheduleMicros) {
        latestMicros = Math.max(latestMicros, scheduleMicros);
        size.add(1);
    }
}
