package dev.flinknative.cloudtasks.table;

import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsWritingMetadata;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.types.DataType;

import java.util.List;
import java.util.Map;

/**
 * Reports a mistake in a table at the planner's first question. If the factory threw it, Flink
 * would add every option to the message, header values and URL queries included.
 */
final class RefusedTableSink implements DynamicTableSink, SupportsWritingMetadata {
    private final String table;
    private final RuntimeException mistake;

    RefusedTableSink(DynamicTableFactory.Context context, RuntimeException mistake) {
        String name = "'" + context.getObjectIdentifier().asSummaryString() + "'";
        // Only a compiled plan has the catalog's options beside its own.
        table =
                context.getEnrichmentOptions().isEmpty()
                        ? name
                        : name + " as the compiled plan has it";
        this.mistake = mistake;
    }

    @Override
    public Map<String, DataType> listWritableMetadata() {
        throw refusal();
    }

    @Override
    public void applyWritableMetadata(List<String> keys, DataType consumedType) {
        throw refusal();
    }

    @Override
    public ChangelogMode getChangelogMode(ChangelogMode requested) {
        throw refusal();
    }

    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
        throw refusal();
    }

    @Override
    public DynamicTableSink copy() {
        return this;
    }

    @Override
    public String asSummaryString() {
        return CloudTasksTableSink.SUMMARY;
    }

    private ValidationException refusal() {
        return new ValidationException(
                "Cannot write to table " + table + ". " + mistake.getMessage(), mistake);
    }
}
