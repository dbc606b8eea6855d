package dev.flinknative.cloudtasks.internal.held;

import org.apache.flink.util.function.SupplierWithException;
import org.jspecify.annotations.Nullable;

import java.io.IOException;
import java.util.concurrent.TimeUnit;

/**
 * An earlier release left the table out of names. Its job may have created any task up to a lead
 * time ahead, also after the state was taken, and the same name is what stops a second one.
 */
final class SharedNames {
    static final SharedNames NONE = new SharedNames(Long.MIN_VALUE);

    /** Until it has a checkpoint, an upgraded job may start again from the old state. */
    private static final long FIRST_CHECKPOINT_MILLIS = TimeUnit.HOURS.toMillis(1);

    final long untilMillis;

    private SharedNames(long untilMillis) {
        this.untilMillis = untilMillis;
    }

    static SharedNames restore(@Nullable Stamp stamp, long leadMillis, long nowMillis) {
        return new SharedNames(
                stamp == null || stamp.sharedNamesUntilMillis == null
                        ? nowMillis + leadMillis + FIRST_CHECKPOINT_MILLIS
                        : stamp.sharedNamesUntilMillis);
    }

    /** A restart may go back to the task that this one replaces, so the two need one name. */
    HeldTask forRow(HeldTask task, @Nullable SupplierWithException<HeldTask, IOException> replaced)
            throws IOException {
        if (untilMillis == NONE.untilMillis || task.isSeries()) {
            return task;
        }
        return covers(task) || (replaced != null && sharesName(replaced.get(), task))
                ? task.withSharedName()
                : task;
    }

    /** Each task of a series is named as it leaves. */
    HeldTask atRelease(HeldTask task) throws IOException {
        return task.isSeries() && covers(task) ? task.alone().withSharedName() : task.alone();
    }

    private boolean covers(HeldTask task) {
        return task.scheduleMicros / 1000 <= untilMillis;
    }

    private static boolean sharesName(HeldTask replaced, HeldTask task) {
        return replaced.scheduleMicros == task.scheduleMicros && replaced.hasSharedName();
    }
}
