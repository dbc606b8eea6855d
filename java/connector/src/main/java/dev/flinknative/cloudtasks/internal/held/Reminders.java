package dev.flinknative.cloudtasks.internal.held;

import dev.flinknative.cloudtasks.internal.bridge.HoldEvent;

import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.InternalTimer;
import org.apache.flink.streaming.api.operators.Triggerable;
import org.jspecify.annotations.Nullable;

import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * What rows, timers and the end of the input do to a key. It holds at most one task, and releasing
 * that arms the next of its series.
 */
final class Reminders implements Triggerable<String, VoidNamespace> {
    /** How long a debounced row whose time is past waits for the next one of its backlog. */
    private static final long BACKLOG_MILLIS = TimeUnit.SECONDS.toMillis(5);

    private final HoldSettings settings;
    private final Consumer<Tuple2<String, byte[]>> writer;
    private final RowCounters counters;
    private final OpenUpdates updates;
    private final NextTime times;
    private volatile long lastDelayMillis;

    final HeldTasks held;
    final ReleaseMemory memory;

    // A restore sets these.
    CatchUp catchUp = CatchUp.NONE;
    SharedNames sharedNames = SharedNames.NONE;

    Reminders(
            AbstractStreamOperator<?> operator,
            HoldSettings settings,
            long horizonMillis,
            Consumer<Tuple2<String, byte[]>> writer)
            throws Exception {
        this.settings = settings;
        this.writer = writer;
        held = new HeldTasks(operator, this);
        memory = new ReleaseMemory(operator, settings.maxLateness, horizonMillis);
        counters = new RowCounters(operator.getMetricGroup());
        updates = new OpenUpdates(operator, this::discardRetracted);
        times =
                new NextTime(
                        settings.maxLateness,
                        memory::contains,
                        counters.late,
                        counters.repeated,
                        held.now());
        operator.getMetricGroup()
                .gauge(
                        "handOverDelayMillis",
                        () -> Math.max(lastDelayMillis, held.overdueMillis()));
    }

    void apply(Tuple2<String, byte[]> change) throws Exception {
        String key = change.f0;
        long now = held.now();
        catchUp.sawInput(now);
        if (!Change.isRowsKey(key)) {
            if (Change.hasTask(change)) {
                arm(key, HeldTask.decode(change.f1), null, now);
            } else {
                skip(key);
            }
            return;
        }
        Long timer = held.timerMillis();
        if (timer != null && timer <= now) {
            HeldTask overdue = held.task();
            if (settings.maxLateness.isLate(overdue.scheduleMicros, now)) {
                // The row has overtaken the timer, and must not decide what the timer would have.
                leave(key, overdue, timer, now);
                timer = held.timerMillis();
            }
        }
        if (timer == null && updates.close()) {
            held.resume();
            timer = HeldTasks.NO_TIMER;
        }
        if (Change.hasTask(change)) {
            replace(key, HeldTask.decode(change.f1), timer, now);
        } else if (Change.is(Change.BAD_UPDATE, change)) {
            if (wasRetracted(timer)) {
                held.setTimer(settings.releaseMillis(key, held.task().scheduleMicros));
            }
        } else if (timer != null && Change.is(Change.UPDATE_BEFORE, change)) {
            held.suspend(timer);
            updates.open();
            skip(key);
        } else {
            cancel(key, timer);
        }
    }

    @Override
    public void onProcessingTime(InternalTimer<String, VoidNamespace> timer) throws Exception {
        long now = held.now();
        HeldTask task = held.task();
        long leaves = catchUp.leaveMillis(timer.getKey(), task, now);
        if (leaves > now) {
            held.setTimer(leaves);
        } else {
            lastDelayMillis = now - timer.getTimestamp();
            leave(timer.getKey(), task, HeldTasks.NO_TIMER, now);
        }
    }

    @Override
    public void onEventTime(InternalTimer<String, VoidNamespace> timer) {}

    void drain() throws Exception {
        updates.forEach(() -> tellOfHeldTask(HoldEvent.CANCELLED));
        writer.accept(Change.drain(settings.hasBefore ? countTasksLeft() : held.size()));
        held.forEachKey(
                (key, timer) -> {
                    long now = held.now();
                    HeldTask next = whenDue(held.task(), now);
                    held.remove(timer);
                    times.forEachLeft(next, now, task -> release(key, task, now));
                });
    }

    private void replace(String key, HeldTask row, @Nullable Long timer, long now)
            throws Exception {
        Long since = since(timer, now);
        HeldTask task =
                times.ofRow(row, since == null ? now * 1000 : Math.min(since, now * 1000), now);
        if (task == null) {
            tell(HoldEvent.SKIPPED, row);
            // Rows that are debounced are events, and an old one does not undo a newer one.
            cancel(key, settings.maxDelayMicros == null || wasRetracted(timer) ? timer : null);
            return;
        }
        if (since != null && settings.maxDelayMicros != null) {
            long capped = Math.min(task.scheduleMicros, since + settings.maxDelayMicros);
            task = times.isOpen(capped, now) ? task.movedFrom(since, capped) : task;
        }
        if (timer != null) {
            counters.replaced.inc();
            tellOfHeldTask(HoldEvent.REPLACED);
        }
        task = sharedNames.forRow(task, timer == null ? null : held::task);
        if (waitsForBacklog(task, now)) {
            hold(task, timer, now + BACKLOG_MILLIS);
        } else {
            arm(key, task, timer, now);
        }
    }

    private boolean waitsForBacklog(HeldTask task, long now) {
        return settings.maxDelayMicros != null
                && task.scheduleMicros <= now * 1000
                && task.scheduleMicros < task.firstMicros + settings.maxDelayMicros;
    }

    /**
     * What the key's next row takes over: the time that a maximum delay counts from, or that from
     * which a recurring series has not been released.
     */
    private @Nullable Long since(@Nullable Long timer, long now) throws IOException {
        if (timer == null) {
            return null;
        }
        if (settings.maxDelayMicros != null) {
            return held.task().firstMicros;
        }
        if (!settings.repeats) {
            return null;
        }
        // A timer is no later than its task, and saves reading that.
        return timer > now ? timer * 1000 : held.task().scheduleMicros;
    }

    private static boolean wasRetracted(@Nullable Long timer) {
        return timer != null && timer == HeldTasks.NO_TIMER;
    }

    private void discardRetracted() throws IOException {
        tellOfHeldTask(HoldEvent.CANCELLED);
        held.discard();
        counters.cancelled.inc();
    }

    private void cancel(String key, @Nullable Long timer) throws IOException {
        if (timer != null) {
            tellOfHeldTask(HoldEvent.CANCELLED);
            held.remove(timer);
            counters.cancelled.inc();
        }
        skip(key);
    }

    /** For the held task, which is due. */
    private void leave(String key, HeldTask task, long timer, long now) throws Exception {
        HeldTask next = whenDue(task, now);
        if (next != null && next.scheduleMicros == task.scheduleMicros) {
            release(key, task, now);
            next = times.after(task, now);
        }
        arm(key, next, timer, now);
    }

    private @Nullable HeldTask whenDue(HeldTask task, long now) throws Exception {
        HeldTask next = times.whenDue(task, now);
        if (next == null || next.scheduleMicros != task.scheduleMicros) {
            tell(HoldEvent.SKIPPED, task);
        }
        return next;
    }

    /** Releases what is due from this task on, and holds the first that is not. */
    private void arm(String key, @Nullable HeldTask task, @Nullable Long timer, long now)
            throws Exception {
        for (; task != null; task = times.after(task, now)) {
            long leaves = settings.releaseMillis(key, task.scheduleMicros);
            if (leaves <= now && Change.isRowsKey(key)) {
                leaves = catchUp.leaveMillis(key, task, now);
            }
            if (leaves > now) {
                hold(task, timer, leaves);
                return;
            }
            release(key, task, now);
        }
        if (timer != null) {
            held.remove(timer);
        }
    }

    private void hold(HeldTask task, @Nullable Long timer, long untilMillis) throws IOException {
        held.put(task, timer, untilMillis);
        tell(HoldEvent.HELD, task);
    }

    private void release(String key, HeldTask task, long now) throws Exception {
        KeyedState.checkInterrupt();
        if (Change.isRowsKey(key)) {
            memory.add(key, task, now);
        }
        writer.accept(Tuple2.of(key, sharedNames.atRelease(task).encode()));
    }

    private void skip(String key) {
        writer.accept(Tuple2.of(key, Change.NO_TASK));
    }

    private void tell(HoldEvent event, HeldTask task) {
        if (settings.wantsNews) {
            writer.accept(Change.news(event, task));
        }
    }

    private void tellOfHeldTask(HoldEvent event) throws IOException {
        if (settings.wantsNews) {
            tell(event, held.task());
        }
    }

    private long countTasksLeft() throws Exception {
        Tally tasks = new Tally();
        held.forEachKey(
                (key, timer) -> times.forEachLeft(held.task(), held.now(), task -> tasks.add(1)));
        return tasks.getValue();
    }
}
