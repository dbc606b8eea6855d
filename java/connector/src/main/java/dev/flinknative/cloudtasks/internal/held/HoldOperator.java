package dev.flinknative.cloudtasks.internal.held;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flinknative.cloudtasks.internal.bridge.Plan;
import dev.flinknative.cloudtasks.internal.bridge.Planned;

import org.apache.flink.api.common.state.BroadcastState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.InternalTimer;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.Triggerable;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.jspecify.annotations.Nullable;

import java.io.IOException;
import java.util.concurrent.TimeUnit;

/**
 * Keeps each key's latest task until its release time.
 *
 * <p>An operator, since a function can neither count its restored keys nor see its input end: the
 * last watermark may come before the last row.
 */
@SuppressWarnings("NullAway.Init") // Flink calls initializeState and open first.
final class HoldOperator extends AbstractStreamOperator<Tuple2<String, byte[]>>
        implements OneInputStreamOperator<Tuple2<String, byte[]>, Tuple2<String, byte[]>>,
                Triggerable<String, VoidNamespace>,
                BoundedOneInput {
    private static final long serialVersionUID = 1L;

    // Savepoints hold these.
    private static final String STAMP = "stamp";
    private static final String NO_KEY = "no key";

    private static final long NEVER = Long.MIN_VALUE;

    /** Until it has a checkpoint, an upgraded job may start again from the old state. */
    private static final long FIRST_CHECKPOINT_MILLIS = TimeUnit.HOURS.toMillis(1);

    private final HoldSettings settings;

    /** Not union state, with which Flink takes no checkpoint once one subtask has finished. */
    private transient BroadcastState<String, byte[]> stamps;

    private transient boolean restored;
    private transient HeldTasks held;
    private transient ReleaseMemory memory;
    private transient CatchUp catchUp;
    private transient RowCounters counters;

    /**
     * An earlier release left the table out of names. Its job may have created any task up to a
     * lead time ahead, also after the state was taken, and the same name is what stops a second
     * one.
     */
    private transient long sharedNamesUntilMillis;

    private transient volatile long lastDelayMillis;

    HoldOperator(HoldSettings settings) {
        this.settings = settings;
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        restored = context.isRestored();
        stamps =
                context.getOperatorStateStore()
                        .getBroadcastState(
                                new MapStateDescriptor<>(
                                        STAMP,
                                        StringSerializer.INSTANCE,
                                        BytePrimitiveArraySerializer.INSTANCE));
    }

    @Override
    public void open() throws Exception {
        super.open();
        held = new HeldTasks(this, this);
        Planned sink = Plan.of(settings.description);
        memory = new ReleaseMemory(this, settings.maxLateness, sink.horizonMillis);
        catchUp = CatchUp.NONE;
        sharedNamesUntilMillis = NEVER;
        if (restored) {
            restore(
                    stamps.contains(STAMP) ? Stamp.decode(stamps.get(STAMP)) : null,
                    sink.nanosPerTask);
        }
        counters = new RowCounters(getMetricGroup());
        getMetricGroup()
                .gauge(
                        "handOverDelayMillis",
                        () -> Math.max(lastDelayMillis, held.overdueMillis()));
    }

    /** The first release's state has no stamp. */
    private void restore(@Nullable Stamp stamp, long nanosPerTask) throws Exception {
        long now = now();
        sharedNamesUntilMillis =
                stamp == null || stamp.sharedNamesUntilMillis == null
                        ? now + settings.leadMillis + FIRST_CHECKPOINT_MILLIS
                        : stamp.sharedNamesUntilMillis;
        long wait = CatchUp.lengthAfter(stamp == null ? 0 : now - stamp.takenMillis);
        long leavingSoon = held.restore(stamp == null, now + Math.min(wait, settings.leadMillis));
        if (stamp != null && !stamp.keyShape.equals(keyShape())) {
            if (held.size() > 0) {
                throw otherKey(stamp.keyShape);
            }
            memory.forgetAll();
        }
        if (settings.keyShape != null) {
            int subtasks = getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
            long sending = (long) (nanosPerTask / 1e6 * leavingSoon * subtasks);
            catchUp = new CatchUp(now, wait, settings.commitDelayMillis + sending);
        }
    }

    @Override
    public void snapshotState(StateSnapshotContext context) throws Exception {
        catchUp.sawInput(now());
        stamps.put(STAMP, Stamp.encode(now(), sharedNamesUntilMillis, keyShape()));
    }

    @Override
    public void processElement(StreamRecord<Tuple2<String, byte[]>> element) throws Exception {
        Tuple2<String, byte[]> change = element.getValue();
        String key = change.f0;
        long now = now();
        catchUp.sawInput(now);
        Long timer = Change.isRowsKey(key) ? held.timerMillis() : null;
        if (timer != null && timer <= now && isLate(held.task(), now)) {
            // The row has overtaken the timer, and a task that is held is never skipped.
            removeAndRelease(key, timer);
            timer = null;
        }
        if (Change.hasTask(change) && !Change.isRowsKey(key)) {
            replace(key, change.f1, timer, now);
            return;
        }
        if (Change.hasTask(change)) {
            long scheduleMicros = HeldTask.scheduleMicros(change.f1);
            if (!skips(scheduleMicros, now)) {
                boolean shared = needsSharedName(scheduleMicros, timer != null);
                replace(key, shared ? HeldTask.withSharedName(change.f1) : change.f1, timer, now);
                return;
            }
        }
        if (timer != null) {
            held.remove(timer);
            counters.cancelled.inc();
        }
        output.collect(new StreamRecord<>(Tuple2.of(key, Change.NO_TASK)));
    }

    @Override
    public void onProcessingTime(InternalTimer<String, VoidNamespace> timer) throws Exception {
        long now = now();
        byte[] task = held.task();
        long leaves = catchUp.leaveMillis(timer.getKey(), task, now);
        if (leaves > now) {
            held.setTimer(leaves);
        } else {
            lastDelayMillis = now - timer.getTimestamp();
            held.removeFired();
            release(timer.getKey(), task, now);
        }
    }

    @Override
    public void onEventTime(InternalTimer<String, VoidNamespace> timer) {}

    /** Flink calls this when a bounded input ends and on a stop with drain, not on a plain stop. */
    @Override
    public void endInput() throws Exception {
        output.collect(new StreamRecord<>(Change.drain(held.size())));
        held.forEachKey(key -> removeAndRelease(key, requireNonNull(held.timerMillis())));
    }

    private void replace(String key, byte[] task, @Nullable Long timer, long now) throws Exception {
        if (timer != null) {
            counters.replaced.inc();
        }
        long leaves = HeldTask.releaseMillis(task);
        if (leaves <= now && Change.isRowsKey(key)) {
            leaves = catchUp.leaveMillis(key, task, now);
        }
        if (leaves > now) {
            held.put(task, timer, leaves);
            return;
        }
        if (timer != null) {
            held.remove(timer);
        }
        release(key, task, now);
    }

    /** A restart may go back to the task that this one replaces, so the two need one name. */
    private boolean needsSharedName(long scheduleMicros, boolean replaces) throws IOException {
        if (scheduleMicros / 1000 <= sharedNamesUntilMillis) {
            return true;
        }
        if (sharedNamesUntilMillis == NEVER || !replaces) {
            return false;
        }
        byte[] replaced = held.task();
        return HeldTask.hasSharedName(replaced)
                && HeldTask.scheduleMicros(replaced) == scheduleMicros;
    }

    private boolean skips(long scheduleMicros, long now) throws Exception {
        if (settings.maxLateness.isLate(scheduleMicros, now)) {
            counters.late.inc();
            return true;
        }
        if (memory.contains(scheduleMicros)) {
            counters.repeated.inc();
            return true;
        }
        return false;
    }

    private boolean isLate(byte[] task, long now) throws IOException {
        return settings.maxLateness.isLate(HeldTask.scheduleMicros(task), now);
    }

    private void removeAndRelease(String key, long timer) throws Exception {
        byte[] task = held.task();
        held.remove(timer);
        release(key, task, now());
    }

    private void release(String key, byte[] task, long now) throws Exception {
        if (Change.isRowsKey(key)) {
            memory.add(key, HeldTask.scheduleMicros(task), now);
        }
        output.collect(new StreamRecord<>(Tuple2.of(key, task)));
    }

    private String keyShape() {
        return requireNonNullElse(settings.keyShape, NO_KEY);
    }

    private SuppressRestartsException otherKey(String stored) {
        return new SuppressRestartsException(
                new IllegalStateException(
                        String.format(
                                "Cannot restore held tasks that were stored with %s into a sink"
                                    + " with %s: no row could replace or cancel them. Go back to"
                                    + " the old key. To change it, either stop the job with --drain"
                                    + " first, which creates the held tasks, or start without this"
                                    + " state and read all rows again.",
                                stored, keyShape())));
    }

    private long now() {
        return getProcessingTimeService().getCurrentProcessingTime();
    }
}
