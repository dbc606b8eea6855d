package dev.flinknative.cloudtasks.internal.held;

import static java.util.Objects.requireNonNullElse;

import dev.flinknative.cloudtasks.internal.bridge.Checked;
import dev.flinknative.cloudtasks.internal.bridge.Description;
import dev.flinknative.cloudtasks.internal.bridge.NativeChecker;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;
import dev.flinknative.cloudtasks.internal.writer.RecordMapper;
import dev.flinknative.cloudtasks.internal.writer.SinkSpec;
import dev.flinknative.cloudtasks.internal.writer.Unreadable;

import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.serialization.RuntimeContextInitializationContextAdapters;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.metrics.Counter;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import java.util.UUID;

/**
 * Maps and checks a row before the shuffle, so that neither the network nor state sees the user's
 * type, and a bad row replaces no good one.
 */
@SuppressWarnings("NullAway.Init") // Flink calls open first.
final class RowToChange<T> extends ProcessFunction<T, Tuple2<String, byte[]>> {
    private static final long serialVersionUID = 1L;
    private static final Logger LOG = LoggerFactory.getLogger(RowToChange.class);

    private final RecordMapper<T> mapper;
    private final Description description;
    private final boolean sharesNames;
    private transient @Nullable String keyOwner;
    private transient NativeChecker checker;
    private transient Counter nullTimes;
    private transient String ownKeyPrefix;
    private transient long ownKeys;

    RowToChange(SinkSpec spec, RecordMapper<T> mapper) {
        this.mapper = mapper;
        description = spec.description;
        sharesNames = "true".equals(spec.options.text("sink.schedule.shared-task-names"));
    }

    @Override
    public void open(OpenContext context) throws Exception {
        ownKeyPrefix = "r" + UUID.randomUUID();
        // Flink makes this id of the uid alone.
        String operator = ((StreamingRuntimeContext) getRuntimeContext()).getOperatorUniqueID();
        keyOwner = sharesNames ? null : requireNonNullElse(mapper.keyOwner(), operator);
        mapper.open(
                RuntimeContextInitializationContextAdapters.serializationAdapter(
                        getRuntimeContext(), metrics -> metrics.addGroup("user")),
                new Unreadable(description.detail));
        checker = new NativeChecker(description);
        nullTimes = getRuntimeContext().getMetricGroup().counter("skippedNullTimeRows");
    }

    @Override
    public void processElement(T row, Context context, Collector<Tuple2<String, byte[]>> out)
            throws Exception {
        TaskRecord record = mapper.map(row, new WriterContext(context));
        // The mapper has made a bad row of one whose key cannot be read.
        byte[] key = mapper.key(row);
        String stateKey = key == null ? ownKey() : Change.stateKey(key);
        if (record == null) {
            boolean isOldRow = is(RowKind.UPDATE_BEFORE, row);
            out.collect(Tuple2.of(stateKey, isOldRow ? Change.UPDATE_BEFORE : Change.NO_TASK));
            return;
        }
        record.key = key;
        record.keyOwner = key == null ? null : keyOwner;
        Checked checked = checker.check(record);
        checked.warnings.forEach(LOG::warn);
        if (checked.bad && key != null && is(RowKind.UPDATE_AFTER, row)) {
            out.collect(Tuple2.of(stateKey, Change.BAD_UPDATE));
        }
        if (checked.cancels) {
            nullTimes.inc();
            out.collect(Tuple2.of(stateKey, Change.NO_TASK));
        } else {
            out.collect(
                    Tuple2.of(checked.bad ? ownKey() : stateKey, HeldTask.of(checked).encode()));
        }
    }

    @Override
    public void close() throws Exception {
        IOUtils.closeAll(checker);
    }

    /** A state key that no other row has, in this run of the job or in another. */
    private String ownKey() {
        return ownKeyPrefix + Long.toHexString(ownKeys++);
    }

    @SuppressWarnings("unchecked")
    private boolean is(RowKind kind, T row) {
        return mapper instanceof UpdatingInput && ((UpdatingInput<T>) mapper).kind(row) == kind;
    }

    private final class WriterContext implements SinkWriter.Context {
        private final Context context;

        WriterContext(Context context) {
            this.context = context;
        }

        @Override
        public long currentWatermark() {
            return context.timerService().currentWatermark();
        }

        @Override
        public Long timestamp() {
            return context.timestamp();
        }
    }
}
