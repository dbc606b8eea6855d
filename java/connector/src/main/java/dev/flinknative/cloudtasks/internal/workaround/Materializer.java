package dev.flinknative.cloudtasks.internal.workaround;

import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.ListSerializer;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

import java.io.Serializable;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;

/**
 * Stands in for Flink's sink materializer, with the same state: each key's live rows, of which the
 * sink has the newest.
 *
 * <p>Flink's drops a retraction that equals none of them, as after a change of the query or for a
 * delete that has only the key. Here that takes the oldest row. Flink's also makes a delete of an
 * update's old row, which would reset a maximum delay.
 */
@SuppressWarnings("NullAway.Init") // Flink calls open first.
final class Materializer extends AbstractStreamOperator<RowData>
        implements OneInputStreamOperator<RowData, RowData> {
    private static final long serialVersionUID = 1L;

    /** Flink's name for it. */
    private static final String STATE = "values";

    private final TypeSerializer<RowData> serializer;
    private final StateTtlConfig ttl;

    /**
     * Flink's generated code, which compares the upsert keys if there are any, or else the rows.
     */
    private final Serializable equaliserCode;

    private final int @Nullable [] upsertKey;

    private transient ValueState<List<RowData>> live;
    private transient Object equaliser;
    private transient Method equals;

    Materializer(
            TypeSerializer<RowData> serializer,
            StateTtlConfig ttl,
            Serializable equaliserCode,
            int @Nullable [] upsertKey) {
        this.serializer = serializer;
        this.ttl = ttl;
        this.equaliserCode = equaliserCode;
        this.upsertKey = upsertKey;
    }

    @Override
    public void open() throws Exception {
        super.open();
        equaliser =
                equaliserCode
                        .getClass()
                        .getMethod("newInstance", ClassLoader.class)
                        .invoke(equaliserCode, getUserCodeClassloader());
        equals = equaliser.getClass().getMethod("equals", RowData.class, RowData.class);
        ValueStateDescriptor<List<RowData>> state =
                new ValueStateDescriptor<>(STATE, new ListSerializer<>(serializer));
        if (ttl.isEnabled()) {
            state.enableTimeToLive(ttl);
        }
        live = getRuntimeContext().getState(state);
    }

    @Override
    public void processElement(StreamRecord<RowData> element) throws Exception {
        RowData row = element.getValue();
        RowKind kind = row.getRowKind();
        List<RowData> stored = live.value();
        List<RowData> rows = stored == null ? new ArrayList<>(1) : stored;
        RowData news = row;
        if (kind == RowKind.INSERT || kind == RowKind.UPDATE_AFTER) {
            add(rows, row);
        } else {
            boolean tookNewest = retract(rows, row);
            if (!rows.isEmpty()) {
                news = tookNewest ? rows.get(rows.size() - 1) : null;
                kind = RowKind.UPDATE_AFTER;
            }
        }
        if (rows.isEmpty()) {
            live.clear();
        } else {
            live.update(rows);
        }
        if (news != null) {
            news.setRowKind(kind);
            output.collect(element.replace(news));
        }
    }

    private void add(List<RowData> rows, RowData row) throws ReflectiveOperationException {
        int same = upsertKey == null ? -1 : indexOf(rows, row);
        if (same >= 0) {
            rows.remove(same);
        }
        rows.add(row);
    }

    /** Returns whether it took the newest row. Another upsert key is surely another row. */
    private boolean retract(List<RowData> rows, RowData row) throws ReflectiveOperationException {
        int at = indexOf(rows, row);
        if (at < 0 && (upsertKey != null || rows.isEmpty())) {
            return false;
        }
        rows.remove(Math.max(at, 0));
        return Math.max(at, 0) == rows.size();
    }

    private int indexOf(List<RowData> rows, RowData wanted) throws ReflectiveOperationException {
        for (int at = 0; at < rows.size(); at++) {
            // The generated code compares the kinds too.
            wanted.setRowKind(rows.get(at).getRowKind());
            if ((boolean) equals.invoke(equaliser, compared(wanted), compared(rows.get(at)))) {
                return at;
            }
        }
        return -1;
    }

    private RowData compared(RowData row) {
        return upsertKey == null ? row : ProjectedRowData.from(upsertKey).replaceRow(row);
    }
}
