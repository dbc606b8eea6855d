package dev.flinknative.cloudtasks.table;

import dev.flinknative.cloudtasks.internal.Sinks;
import dev.flinknative.cloudtasks.internal.workaround.JobInserts;
import dev.flinknative.cloudtasks.internal.workaround.MaterializerRepair;
import dev.flinknative.cloudtasks.internal.workaround.PersistedColumns;
import dev.flinknative.cloudtasks.internal.workaround.UpdateBefore;

import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.connector.sink.abilities.SupportsWritingMetadata;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Answers the planner's questions about a table. */
final class CloudTasksTableSink implements DynamicTableSink, SupportsWritingMetadata {
    static final String SUMMARY = "Cloud Tasks";

    private final TableDefinition table;
    private @Nullable ChangelogMode input;

    CloudTasksTableSink(TableDefinition table) {
        this.table = table;
    }

    @Override
    public Map<String, DataType> listWritableMetadata() {
        return table.layout.writableMetadata();
    }

    @Override
    public void applyWritableMetadata(List<String> keys, DataType consumedType) {
        table.layout.arrivesAs(consumedType);
    }

    @Override
    public ChangelogMode getChangelogMode(ChangelogMode requested) {
        input = requested;
        // Flink 2.3 would demand ON CONFLICT for plain appends to an upsert sink.
        if (requested.containsOnly(RowKind.INSERT)) {
            return ChangelogMode.insertOnly();
        }
        if (!table.isKeyed()) {
            return table.formatChanges;
        }
        return "true".equals(table.spec.options.text("sink.schedule.ignore-update-before"))
                ? ChangelogMode.upsert()
                : UpdateBefore.withUpserts();
    }

    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
        Sink<RowData> sink = Sinks.of(table.spec, table.mapper(context));
        return table.spec.leadTime() == null && !table.sendsChanges()
                ? SinkV2Provider.of(sink, table.parallelism)
                : new StreamProvider(sink);
    }

    @Override
    public DynamicTableSink copy() {
        CloudTasksTableSink copy = new CloudTasksTableSink(table);
        copy.input = input;
        return copy;
    }

    @Override
    public String asSummaryString() {
        return SUMMARY;
    }

    /**
     * The planner builds the job from {@link #consumeDataStream}, where operators can have uids. It
     * reads lineage only from {@link #createSink}.
     */
    private final class StreamProvider implements DataStreamSinkProvider, SinkV2Provider {
        private final Sink<RowData> sink;
        private final @Nullable PersistedColumns columns = table.showPersistedColumns(input);

        StreamProvider(Sink<RowData> sink) {
            this.sink = sink;
        }

        @Override
        public DataStreamSink<?> consumeDataStream(
                ProviderContext context, DataStream<RowData> rows) {
            if (columns != null && columns.remove()) {
                MaterializerRepair.keepWholeRows(rows);
            }
            if (table.isKeyed()) {
                MaterializerRepair.passEveryRetraction(rows);
                table.spec.beforeJoining(
                        JobInserts.requireOnlyInsert(
                                table.stateName.toString(), rows.getExecutionEnvironment()));
            }
            DataStreamSink<RowData> end =
                    rows.sinkTo(sink).name(table.nameInDatabase).uid(table.stateName.uid(context));
            end.getTransformation()
                    .setParallelism(
                            getParallelism().orElse(rows.getParallelism()),
                            table.parallelism != null);
            return end;
        }

        @Override
        public Sink<RowData> createSink() {
            return sink;
        }

        @Override
        public Optional<Integer> getParallelism() {
            return Optional.ofNullable(table.parallelism);
        }
    }
}
