package dev.flinknative.cloudtasks.internal.held;

import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.runtime.state.VoidNamespaceSerializer;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.InternalTimer;
import org.apache.flink.streaming.api.operators.InternalTimerService;
import org.apache.flink.streaming.api.operators.Triggerable;
import org.apache.flink.util.function.ThrowingRunnable;

import java.io.IOException;
import java.util.concurrent.TimeUnit;

/**
 * The keys that have had an update's old row, and wait for its new one. That comes next or never,
 * but a checkpoint may come between the two.
 */
final class OpenUpdates implements Triggerable<String, VoidNamespace> {
    // Savepoints hold these names.
    private static final String STATE = "open-update";
    private static final String TIMERS = "close-update";

    private static final long WAIT_MILLIS = TimeUnit.MINUTES.toMillis(1);

    /** A timer that is later than this was held up, and so was the input. */
    private static final long ON_TIME_MILLIS = TimeUnit.SECONDS.toMillis(5);

    private final ValueState<Long> timerMillis;
    private final InternalTimerService<VoidNamespace> timers;
    private final ThrowingRunnable<IOException> whenNoRowCame;

    /** Mostly 0, and then a row costs no read. */
    private long size;

    OpenUpdates(AbstractStreamOperator<?> operator, ThrowingRunnable<IOException> whenNoRowCame)
            throws Exception {
        this.whenNoRowCame = whenNoRowCame;
        timerMillis = KeyedState.value(operator, STATE, LongSerializer.INSTANCE);
        timers = operator.getInternalTimerService(TIMERS, VoidNamespaceSerializer.INSTANCE, this);
        KeyedState.forEachTimer(timers, (unused, millis) -> size++);
    }

    /** For a key that has no open update. */
    void open() throws IOException {
        long until = timers.currentProcessingTime() + WAIT_MILLIS;
        timerMillis.update(until);
        timers.registerProcessingTimeTimer(VoidNamespace.INSTANCE, until);
        size++;
    }

    /** Returns whether the current key had an open update. */
    boolean close() throws IOException {
        Long until = size == 0 ? null : timerMillis.value();
        if (until == null) {
            return false;
        }
        timerMillis.clear();
        timers.deleteProcessingTimeTimer(VoidNamespace.INSTANCE, until);
        size--;
        return true;
    }

    /** Makes each key with an open update the current one. */
    void forEach(ThrowingRunnable<IOException> action) throws Exception {
        KeyedState.forEachTimer(timers, (unused, millis) -> action.run());
    }

    @Override
    public void onProcessingTime(InternalTimer<String, VoidNamespace> timer) throws IOException {
        close();
        if (timers.currentProcessingTime() - timer.getTimestamp() > ON_TIME_MILLIS) {
            open();
        } else {
            whenNoRowCame.run();
        }
    }

    @Override
    public void onEventTime(InternalTimer<String, VoidNamespace> timer) {}
}
