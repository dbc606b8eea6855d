package dev.flinknative.cloudtasks.internal.workaround;

import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.util.concurrent.NeverCompleteFuture;

import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;

/**
 * No Flink release so far (1.20 to 2.3) tells a sink that a barrier is that of a stop with
 * savepoint. But each quiesces an operator's timers first, and then answers with a timer that never
 * fires. Should that class go, this fails to link, and the job with it.
 */
public final class StopSignal {
    private static final long NEVER_MILLIS = TimeUnit.DAYS.toMillis(1);

    private StopSignal() {}

    public static boolean isStopping(ProcessingTimeService time) {
        ScheduledFuture<?> timer =
                time.registerTimer(time.getCurrentProcessingTime() + NEVER_MILLIS, now -> {});
        timer.cancel(false);
        return timer instanceof NeverCompleteFuture;
    }
}
