package dev.flinknative.cloudtasks.internal.held;

import static java.util.Objects.requireNonNullElse;

import dev.flinknative.cloudtasks.internal.bridge.Plan;
import dev.flinknative.cloudtasks.internal.bridge.Planned;
import dev.flinknative.cloudtasks.internal.dryrun.DryRun;

import org.apache.flink.api.common.state.BroadcastState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.jspecify.annotations.Nullable;

/**
 * Keeps each key's next task until its release time.
 *
 * <p>An operator, since a function can neither count its restored keys nor see its input end: the
 * last watermark may come before the last row.
 */
@SuppressWarnings("NullAway.Init") // Flink calls initializeState and open first.
final class HoldOperator extends AbstractStreamOperator<Tuple2<String, byte[]>>
        implements OneInputStreamOperator<Tuple2<String, byte[]>, Tuple2<String, byte[]>>,
                BoundedOneInput {
    private static final long serialVersionUID = 1L;

    // Savepoints hold these.
    private static final String STAMP = "stamp";
    private static final String DRY_RUN = "dry run";
    private static final String NO_KEY = "no key";

    private final HoldSettings settings;

    /** Not union state, with which Flink takes no checkpoint once one subtask has finished. */
    private transient BroadcastState<String, byte[]> stamps;

    private transient boolean restored;
    private transient Reminders reminders;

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
        Planned sink = Plan.of(settings.description);
        reminders =
                new Reminders(
                        this,
                        settings,
                        sink.horizonMillis,
                        change -> output.collect(new StreamRecord<>(change)));
        if (restored) {
            restore(
                    stamps.contains(STAMP) ? Stamp.decode(stamps.get(STAMP)) : null,
                    sink.nanosPerTask);
        }
    }

    /** The first release's state has no stamp. */
    private void restore(@Nullable Stamp stamp, long nanosPerTask) throws Exception {
        long now = now();
        reminders.sharedNames = SharedNames.restore(stamp, settings.leadMillis, now);
        long wait = CatchUp.lengthAfter(stamp == null ? 0 : now - stamp.takenMillis);
        long leavingSoon =
                reminders.held.restore(stamp == null, now + Math.min(wait, settings.leadMillis));
        if (stamps.contains(DRY_RUN)
                ? !settings.isDryRun
                : settings.isDryRun && reminders.held.size() > 0) {
            throw DryRun.refusalOfState(settings.description);
        }
        if (stamp != null && !stamp.keyShape.equals(keyShape())) {
            if (reminders.held.size() > 0) {
                throw otherKey(stamp.keyShape);
            }
            reminders.memory.forgetAll();
        }
        if (settings.keyShape != null) {
            int subtasks = getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
            long sending = (long) (nanosPerTask / 1e6 * leavingSoon * subtasks);
            reminders.catchUp = new CatchUp(now, wait, settings.commitDelayMillis + sending);
        }
    }

    @Override
    public void snapshotState(StateSnapshotContext context) throws Exception {
        reminders.catchUp.sawInput(now());
        stamps.put(STAMP, Stamp.encode(now(), reminders.sharedNames.untilMillis, keyShape()));
        if (settings.isDryRun) {
            stamps.put(DRY_RUN, new byte[0]);
        }
    }

    @Override
    public void processElement(StreamRecord<Tuple2<String, byte[]>> element) throws Exception {
        reminders.apply(element.getValue());
    }

    /** Flink calls this when a bounded input ends and on a stop with drain, not on a plain stop. */
    @Override
    public void endInput() throws Exception {
        reminders.drain();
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
