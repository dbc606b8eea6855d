package dev.flinknative.cloudtasks.internal.held;

import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.typeutils.base.array.LongPrimitiveArraySerializer;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.runtime.state.VoidNamespaceSerializer;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.InternalTimer;
import org.apache.flink.streaming.api.operators.InternalTimerService;
import org.apache.flink.streaming.api.operators.Triggerable;

import java.io.IOException;
import java.util.Arrays;

/**
 * The releases of the current key's recurring series, in one entry however many there were: a time
 * up to which all are over, and after it those that may still wait in the queue.
 */
final class RepeatMemory implements Triggerable<String, VoidNamespace> {
    // Savepoints hold these names.
    private static final String STATE = "repeated";
    private static final String TIMERS = "forget-repeated";

    /** A long lead time can put thousands in the queue, and each release writes the entry. */
    private static final int MAX_TIMES = 64;

    private static final long[] NOTHING = {Long.MIN_VALUE};

    private final MaxLateness maxLateness;
    private final ValueState<long[]> entry;

    /** One for each entry. It is put off as it fires, not at each release. */
    private final InternalTimerService<VoidNamespace> timers;

    private final Tally size = new Tally();

    RepeatMemory(AbstractStreamOperator<?> operator, MaxLateness maxLateness) throws Exception {
        this.maxLateness = maxLateness;
        entry = KeyedState.value(operator, STATE, LongPrimitiveArraySerializer.INSTANCE);
        timers = operator.getInternalTimerService(TIMERS, VoidNamespaceSerializer.INSTANCE, this);
        KeyedState.forEachTimer(timers, (unused, millis) -> size.add(1));
    }

    long size() {
        return size.getValue();
    }

    boolean contains(long micros, long nowMillis) throws IOException {
        long[] times = size() == 0 ? null : entry.value();
        return times != null
                && (micros <= times[lastOver(times, nowMillis)]
                        || Arrays.binarySearch(times, micros) >= 0);
    }

    void add(String key, long micros, long nowMillis) throws IOException {
        long[] times = entry.value();
        if (times == null) {
            times = NOTHING;
            size.add(1);
            forgetLater(key, micros);
        }
        times = Arrays.copyOf(times, times.length + 1);
        times[times.length - 1] = micros;
        Arrays.sort(times);
        int from = Math.max(lastOver(times, nowMillis), times.length - MAX_TIMES);
        entry.update(Arrays.copyOfRange(times, from, times.length));
    }

    /** For every key. The timers are left to run out. */
    void forgetAll() throws Exception {
        KeyedState.forEachTimer(timers, (unused, millis) -> entry.update(NOTHING.clone()));
    }

    @Override
    public void onProcessingTime(InternalTimer<String, VoidNamespace> timer) throws IOException {
        long[] times = entry.value();
        long latest = times[times.length - 1];
        if (maxLateness.isLate(latest, timers.currentProcessingTime())) {
            entry.clear();
            size.add(-1);
        } else {
            forgetLater(timer.getKey(), latest);
        }
    }

    @Override
    public void onEventTime(InternalTimer<String, VoidNamespace> timer) {}

    private void forgetLater(String key, long micros) {
        timers.registerProcessingTimeTimer(
                VoidNamespace.INSTANCE, maxLateness.forgetMillis(key, micros));
    }

    private static int lastOver(long[] times, long nowMillis) {
        int last = 0;
        while (last + 1 < times.length && times[last + 1] <= nowMillis * 1000) {
            last++;
        }
        return last;
    }
}
