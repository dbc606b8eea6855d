package dev.flinknative.cloudtasks.internal.workaround;

import org.apache.flink.runtime.state.InternalPriorityQueue;
import org.apache.flink.streaming.api.operators.InternalTimer;
import org.apache.flink.streaming.api.operators.InternalTimerService;
import org.apache.flink.streaming.api.operators.InternalTimerServiceImpl;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import java.lang.reflect.Field;

/**
 * No Flink release so far (1.20 to 2.3) tells an operator when its next timer fires, short of going
 * through them all. But each keeps them in a queue, whose head this looks at. It serves only
 * gauges, so where that fails it finds no timer.
 */
public final class NextTimer {
    public static final long NONE = Long.MAX_VALUE;

    private static final Logger LOG = LoggerFactory.getLogger(NextTimer.class);

    private @Nullable InternalPriorityQueue<?> queue;

    public NextTimer(InternalTimerService<?> timers) {
        try {
            Field field =
                    InternalTimerServiceImpl.class.getDeclaredField("processingTimeTimersQueue");
            field.setAccessible(true);
            queue = (InternalPriorityQueue<?>) field.get(timers);
        } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
            LOG.info(
                    "The gauges of held tasks will not see the next timer on this Flink: {}",
                    e.toString());
        }
    }

    /** Only for the task thread. */
    public long millis() {
        Object next = queue == null ? null : queue.peek();
        return next instanceof InternalTimer ? ((InternalTimer<?, ?>) next).getTimestamp() : NONE;
    }
}
