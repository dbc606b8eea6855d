package dev.flinknative.cloudtasks.internal.held;

import dev.flinknative.cloudtasks.internal.bridge.NativeChecker;

import org.apache.flink.metrics.Counter;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

import java.io.IOException;
import java.util.concurrent.TimeUnit;

/**
 * Finds the time that the current key waits for: one that is neither late nor released. Rust knows
 * the times of a series, and a single task is a series of one. Null means that none is left.
 */
final class NextTime {
    /** What a running job may take to get to a timer, however low the maximum lateness is. */
    private static final long TIMER_DELAY_MILLIS = TimeUnit.MINUTES.toMillis(1);

    /** Whether the current key has had a task for a time. */
    interface Released {
        boolean contains(long scheduleMicros, long nowMillis) throws Exception;
    }

    private final MaxLateness maxLateness;
    private final Released released;
    private final Counter late;
    private final Counter repeated;
    private final long startedMillis;

    NextTime(
            MaxLateness maxLateness,
            Released released,
            Counter late,
            Counter repeated,
            long startedMillis) {
        this.maxLateness = maxLateness;
        this.released = released;
        this.late = late;
        this.repeated = repeated;
        this.startedMillis = startedMillis;
    }

    /** Takes the time from which the key's earlier row still owes tasks, or else the present. */
    @Nullable HeldTask ofRow(HeldTask row, long owedMicros, long now) throws Exception {
        long from = Long.MIN_VALUE;
        // A start that is recent may have waited in a backlog. An old one asks for no past task.
        if (row.repeats && maxLateness.isLate(row.scheduleMicros, now)) {
            from = owedMicros;
        }
        Counter reason = late;
        for (long time = next(row, from, now);
                time != NativeChecker.NO_TIME;
                time = next(row, time + 1, now)) {
            if (isOpen(time, now)) {
                return row.at(time);
            }
            reason = maxLateness.isLate(time, now) ? late : repeated;
        }
        reason.inc();
        return null;
    }

    /** For a held task that is due. That is the task itself, unless an outage has outdated it. */
    @Nullable HeldTask whenDue(HeldTask held, long now) throws Exception {
        if (!held.isSeries() || held.scheduleMicros > now * 1000) {
            return held;
        }
        HeldTask latest = held.at(next(held, held.scheduleMicros, now));
        long micros = latest.scheduleMicros;
        long missedUntil = Math.max(startedMillis, now - TIMER_DELAY_MILLIS);
        boolean tooLate =
                held.repeats && micros / 1000 < missedUntil && maxLateness.isLate(micros, now);
        if (micros == held.scheduleMicros && !tooLate) {
            return held;
        }
        late.inc();
        return tooLate || released.contains(micros, now) ? after(latest, now) : latest;
    }

    @Nullable HeldTask after(HeldTask task, long now) throws Exception {
        long time = task.scheduleMicros;
        do {
            time = next(task, time + 1, now);
        } while (time != NativeChecker.NO_TIME && !isOpen(time, now));
        return time == NativeChecker.NO_TIME ? null : task.at(time);
    }

    /** All that is left as the input ends. A series without an end stops at its next time. */
    void forEachLeft(
            @Nullable HeldTask task, long now, ThrowingConsumer<HeldTask, Exception> action)
            throws Exception {
        while (task != null) {
            action.accept(task);
            task = task.repeats && task.scheduleMicros > now * 1000 ? null : after(task, now);
        }
    }

    boolean isOpen(long micros, long now) throws Exception {
        return !maxLateness.isLate(micros, now) && !released.contains(micros, now);
    }

    private static long next(HeldTask task, long fromMicros, long now) throws IOException {
        if (task.isSeries()) {
            return NativeChecker.nextTime(task.series, fromMicros, now * 1000);
        }
        return task.scheduleMicros >= fromMicros ? task.scheduleMicros : NativeChecker.NO_TIME;
    }
}
