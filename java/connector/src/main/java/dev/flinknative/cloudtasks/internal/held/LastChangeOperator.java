package dev.flinknative.cloudtasks.internal.held;

import dev.flinknative.cloudtasks.internal.bridge.HoldEvent;

import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.jspecify.annotations.Nullable;

import java.io.IOException;

/**
 * Lets each key's last change through, in batch mode. Flink then groups the input by key, but loses
 * the order within one, so each change comes with its number.
 */
@SuppressWarnings("NullAway.Init") // Flink calls open first.
final class LastChangeOperator extends AbstractStreamOperator<Tuple2<String, byte[]>>
        implements OneInputStreamOperator<Tuple3<String, byte[], Long>, Tuple2<String, byte[]>>,
                BoundedOneInput {
    private static final long serialVersionUID = 1L;

    static final TypeInformation<Tuple3<String, byte[], Long>> INPUT_TYPE =
            Types.TUPLE(Change.KEY_TYPE, Types.PRIMITIVE_ARRAY(Types.BYTE), Types.LONG);

    private final MaxLateness maxLateness;
    private final boolean wantsNews;
    private transient NextTime times;
    private transient @Nullable Tuple3<String, byte[], Long> last;

    LastChangeOperator(HoldSettings settings) {
        maxLateness = settings.maxLateness;
        wantsNews = settings.wantsNews;
    }

    @Override
    public void open() throws Exception {
        super.open();
        times =
                new NextTime(
                        maxLateness,
                        (micros, now) -> false,
                        getMetricGroup().counter(RowCounters.LATE),
                        new SimpleCounter(),
                        0);
    }

    @Override
    public void processElement(StreamRecord<Tuple3<String, byte[], Long>> element)
            throws Exception {
        Tuple3<String, byte[], Long> change = element.getValue();
        if (last != null && !last.f0.equals(change.f0)) {
            endKey();
        }
        if (last == null) {
            last = change.copy();
        } else if (last.f2 <= change.f2) {
            tellOfLoser(last, change);
            last = change.copy();
        } else {
            tellOfLoser(change, last);
        }
    }

    @Override
    public void endInput() throws Exception {
        endKey();
    }

    private void endKey() throws Exception {
        if (last == null) {
            return;
        }
        Tuple2<String, byte[]> change = Tuple2.of(last.f0, last.f1);
        last = null;
        if (!Change.hasTask(change) || !Change.isRowsKey(change.f0)) {
            output.collect(new StreamRecord<>(change));
            return;
        }
        long now = getProcessingTimeService().getCurrentProcessingTime();
        HeldTask row = HeldTask.decode(change.f1);
        HeldTask first = times.ofRow(row, now * 1000, now);
        if (first == null) {
            if (wantsNews) {
                output.collect(new StreamRecord<>(Change.news(HoldEvent.SKIPPED, row)));
            }
            emit(change.f0, Change.NO_TASK);
        }
        times.forEachLeft(first, now, task -> emit(change.f0, task.alone().encode()));
    }

    private void tellOfLoser(
            Tuple3<String, byte[], Long> loser, Tuple3<String, byte[], Long> winner)
            throws IOException {
        if (wantsNews && Change.hasTask(Tuple2.of(loser.f0, loser.f1))) {
            HoldEvent event =
                    Change.hasTask(Tuple2.of(winner.f0, winner.f1))
                            ? HoldEvent.REPLACED
                            : HoldEvent.CANCELLED;
            output.collect(new StreamRecord<>(Change.news(event, HeldTask.decode(loser.f1))));
        }
    }

    private void emit(String key, byte[] task) {
        output.collect(new StreamRecord<>(Tuple2.of(key, task)));
    }

    static final class Numbering
            implements MapFunction<Tuple2<String, byte[]>, Tuple3<String, byte[], Long>> {
        private static final long serialVersionUID = 1L;

        private long next;

        @Override
        public Tuple3<String, byte[], Long> map(Tuple2<String, byte[]> change) {
            return Tuple3.of(change.f0, change.f1, next++);
        }
    }

    static final class StateKey implements KeySelector<Tuple3<String, byte[], Long>, String> {
        private static final long serialVersionUID = 1L;

        @Override
        public String getKey(Tuple3<String, byte[], Long> change) {
            return change.f0;
        }
    }
}
