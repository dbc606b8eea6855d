package dev.flinknative.cloudtasks.internal.workaround;

import org.apache.flink.runtime.state.InternalPriorityQueue;
import org.apache.flink.streaming.api.operators.InternalTimer;
import org.apache.flink.streaming.api.operators.InternalTimerService;
import org.apache.flink.streaming.api.operators.InternalTimerServiceImpl;

import java.lang.reflect.Field;

/**
 * No Flink release so far (1.20 to 2.3) tells an operator when its next timer fires, short of going
 * through them all. But each keeps them in a queue, whose head this looks at.
 */
public final class NextTimer {
    public static final long NONE = Long.MAX_VALUE;

    private final InternalPriorityQueue<?> queue;

    public NextTimer(InternalTimerService<?> timers) {
        try {
            Field field =
                    InternalTimerServiceImpl.class.getDeclaredField("processingTimeTimersQueue");
            field.setAccessible(true);
            queue = (InternalPriorityQueue<?>) field.get(timers);
        } catch (ReflectiveOperationException | IllegalArgumentException e) {
            throw new IllegalStateException(
                    "Cannot hold tasks on this Flink release, which keeps its timers in a new way."
                            + " Use a release of the connector that supports it.",
                    e);
        }
    }

    /** Only for the task thread. */
    public long millis() {
        InternalTimer<?, ?> next = (InternalTimer<?, ?>) queue.peek();
        return next == null ? NONE : next.getTimestamp();
    }
}
