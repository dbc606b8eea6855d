package dev.flinknative.cloudtasks.internal.held;

import static java.util.Objects.requireNonNull;

import dev.flinknative.cloudtasks.internal.workaround.NextTimer;

import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.runtime.state.KeyedStateBackend;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.runtime.state.VoidNamespaceSerializer;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.InternalTimerService;
import org.apache.flink.streaming.api.operators.Triggerable;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

import java.io.IOException;

/**
 * The current key's task, its one timer, and that timer's time.
 *
 * <p>The time is a state of its own, and the only one that a row has to read: RocksDB can keep
 * millions of those in its cache, but not their tasks.
 */
final class HeldTasks {
    // Savepoints hold these names.
    private static final String TASKS = "held-task";
    private static final String TIMES = "hand-over-time";
    private static final String TIMERS = "hand-over";

    private final KeyedStateBackend<String> backend;
    private final ValueState<byte[]> tasks;
    private final ValueState<Long> times;
    private final InternalTimerService<VoidNamespace> timers;
    private final NextTimer nextTimer;
    private final Tally size = new Tally();
    private volatile long nextMillis;

    HeldTasks(AbstractStreamOperator<?> operator, Triggerable<String, VoidNamespace> whenDue)
            throws Exception {
        backend = operator.getKeyedStateBackend();
        tasks = state(tasksDescriptor());
        times = state(new ValueStateDescriptor<>(TIMES, LongSerializer.INSTANCE));
        timers =
                operator.getInternalTimerService(TIMERS, VoidNamespaceSerializer.INSTANCE, whenDue);
        nextTimer = new NextTimer(timers);
        nextMillis = nextTimer.millis();
        operator.getMetricGroup().gauge("heldRows", size);
        operator.getMetricGroup().gauge("timeToNextHandOverMillis", this::millisToNext);
    }

    /**
     * Counts the restored tasks, and returns how many of them leave by the given time.
     *
     * @param firstFormat whether the state is from before the timers' times were kept
     */
    long restore(boolean firstFormat, long soonMillis) throws Exception {
        Tally soon = new Tally();
        timers.forEachProcessingTimeTimer(
                (unused, millis) -> {
                    checkInterrupt();
                    size.add(1);
                    soon.add(millis <= soonMillis ? 1 : 0);
                    if (firstFormat) {
                        times.update(millis);
                    }
                });
        return soon.getValue();
    }

    long size() {
        return size.getValue();
    }

    /** Null means that the key holds no task. */
    @Nullable Long timerMillis() throws IOException {
        return times.value();
    }

    byte[] task() throws IOException {
        return requireNonNull(tasks.value(), "Flink's state has a timer without its held task.");
    }

    /** Takes the key's present {@link #timerMillis} and its new one. */
    void put(byte[] task, @Nullable Long fromMillis, long toMillis) throws IOException {
        tasks.update(task);
        if (fromMillis == null) {
            size.add(1);
            setTimer(toMillis);
        } else if (fromMillis != toMillis) {
            timers.deleteProcessingTimeTimer(VoidNamespace.INSTANCE, fromMillis);
            setTimer(toMillis);
        }
    }

    /** For a key that has no timer, or whose timer has just fired. */
    void setTimer(long millis) throws IOException {
        times.update(millis);
        timers.registerProcessingTimeTimer(VoidNamespace.INSTANCE, millis);
        nextMillis = nextTimer.millis();
    }

    void remove(long timerMillis) {
        timers.deleteProcessingTimeTimer(VoidNamespace.INSTANCE, timerMillis);
        removeFired();
    }

    /** For a key whose timer has just fired. */
    void removeFired() {
        tasks.clear();
        times.clear();
        size.add(-1);
        nextMillis = nextTimer.millis();
    }

    /** Makes each key that holds a task the current one. */
    void forEachKey(ThrowingConsumer<String, Exception> action) throws Exception {
        backend.applyToAllKeys(
                VoidNamespace.INSTANCE,
                VoidNamespaceSerializer.INSTANCE,
                tasksDescriptor(),
                (key, state) -> {
                    checkInterrupt();
                    action.accept(key);
                });
    }

    /** How long the next timer is overdue. Any thread may ask. */
    long overdueMillis() {
        return Math.max(0, timers.currentProcessingTime() - nextMillis);
    }

    /** Flink kills a TaskManager whose cancelled task goes on through millions of keys. */
    static void checkInterrupt() throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException("Interrupted while going through the held tasks.");
        }
    }

    private long millisToNext() {
        long next = nextMillis;
        return next == NextTimer.NONE ? -1 : Math.max(0, next - timers.currentProcessingTime());
    }

    private <V> ValueState<V> state(ValueStateDescriptor<V> descriptor) throws Exception {
        return backend.getPartitionedState(
                VoidNamespace.INSTANCE, VoidNamespaceSerializer.INSTANCE, descriptor);
    }

    private static ValueStateDescriptor<byte[]> tasksDescriptor() {
        return new ValueStateDescriptor<>(TASKS, BytePrimitiveArraySerializer.INSTANCE);
    }
}
