package dev.flinknative.cloudtasks.internal.held;

import dev.flinknative.cloudtasks.internal.bridge.HoldEvent;
import dev.flinknative.cloudtasks.internal.bridge.NativeWriter;
import dev.flinknative.cloudtasks.internal.writer.Intake;

import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.java.tuple.Tuple2;

import java.io.IOException;

/** For a writer that gets {@link Change}s, whose rows are checked already. */
final class ChangeIntake implements Intake<Tuple2<String, byte[]>> {
    private static final long serialVersionUID = 1L;

    @Override
    public int take(Tuple2<String, byte[]> change, SinkWriter.Context context, NativeWriter writer)
            throws IOException {
        HoldEvent event = Change.event(change);
        if (event != null) {
            return writer.note(HeldTask.decode(change.f1).news(event));
        }
        if (Change.hasTask(change)) {
            return writer.writeHeld(HeldTask.record(change.f1));
        }
        if (Change.startsDrain(change)) {
            writer.startDrain(Change.tasksToDrain(change));
            return 0;
        }
        return SKIPPED;
    }
}
