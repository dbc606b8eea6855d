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
import org.apache.flink.util.function.BiConsumerWithException;
import org.jspecify.annotations.Nullable;

import java.io.IOException;

/**
 * The current key's task, its one timer, and that timer's time.
 *
 * <p>The time is a state of its own, and the only one that a row has to read: RocksDB can keep
 * millions of those in its cache, but not their tasks.
 */
final class HeldTasks {
    /** In place of a timer's time, for a task whose timer has just fired, or that was resumed. */
    static final long NO_TIMER = Long.MIN_VALUE;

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
        tasks = KeyedState.value(operator, TASKS, BytePrimitiveArraySerializer.INSTANCE);
        times = KeyedState.value(operator, TIMES, LongSerializer.INSTANCE);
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
        KeyedState.forEachTimer(
                timers,
                (unused, millis) -> {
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

    HeldTask task() throws IOException {
        return HeldTask.decode(
                requireNonNull(tasks.value(), "Flink's state has a timer without its held task."));
    }

    /** Takes the key's present {@link #timerMillis} and its new one. */
    void put(HeldTask task, @Nullable Long fromMillis, long toMillis) throws IOException {
        tasks.update(task.encode());
        if (fromMillis == null) {
            size.add(1);
            setTimer(toMillis);
        } else if (fromMillis != toMillis) {
            deleteTimer(fromMillis);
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
        suspend(timerMillis);
        discard();
    }

    /** The task is no longer held, but stays in state for {@link #resume} or {@link #discard}. */
    void suspend(long timerMillis) {
        deleteTimer(timerMillis);
        times.clear();
        size.add(-1);
        nextMillis = nextTimer.millis();
    }

    /** The task then has {@link #NO_TIMER}, so it must get one or be removed. */
    void resume() {
        size.add(1);
    }

    void discard() {
        tasks.clear();
    }

    /** Makes each key that holds a task the current one, and gives its {@link #timerMillis}. */
    void forEachKey(BiConsumerWithException<String, Long, Exception> action) throws Exception {
        backend.applyToAllKeys(
                VoidNamespace.INSTANCE,
                VoidNamespaceSerializer.INSTANCE,
                new ValueStateDescriptor<>(TASKS, BytePrimitiveArraySerializer.INSTANCE),
                (key, state) -> {
                    KeyedState.checkInterrupt();
                    Long timer = timerMillis();
                    if (timer != null) {
                        action.accept(key, timer);
                    }
                });
    }

    /** How long the next timer is overdue. Any thread may ask. */
    long overdueMillis() {
        return Math.max(0, now() - nextMillis);
    }

    long now() {
        return timers.currentProcessingTime();
    }

    private void deleteTimer(long millis) {
        if (millis != NO_TIMER) {
            timers.deleteProcessingTimeTimer(VoidNamespace.INSTANCE, millis);
        }
    }

    private long millisToNext() {
        long next = nextMillis;
        return next == NextTimer.NONE ? -1 : Math.max(0, next - now());
    }
}
