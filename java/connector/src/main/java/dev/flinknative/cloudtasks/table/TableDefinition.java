package dev.flinknative.cloudtasks.table;

import dev.flinknative.cloudtasks.DeadLetterQueue;
import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.internal.bridge.Description;
import dev.flinknative.cloudtasks.internal.bridge.Field;
import dev.flinknative.cloudtasks.internal.bridge.Options;
import dev.flinknative.cloudtasks.internal.bridge.Pair;
import dev.flinknative.cloudtasks.internal.bridge.RowField;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;
import dev.flinknative.cloudtasks.internal.workaround.PersistedColumns;
import dev.flinknative.cloudtasks.internal.writer.SinkSpec;

import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.api.config.TableConfigOptions;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.format.EncodingFormat;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

import java.time.ZoneId;
import java.util.List;

/** A table whose columns and options have been checked. */
final class TableDefinition {
    final String name;
    final String nameInDatabase;
    final StateName stateName;
    private final TargetType target;
    final @Nullable Integer parallelism;
    final SinkSpec spec;
    final RowLayout layout;

    /** The kinds of row that the format can write. */
    final ChangelogMode formatChanges;

    private final ResolvedSchema schema;
    private final DataType bodyType;
    private final @Nullable BodyFormat format;
    private final @Nullable EncodingFormat<SerializationSchema<RowData>> encoding;
    private final @Nullable KeyEncoder key;

    TableDefinition(DynamicTableFactory.Context context) {
        name = context.getObjectIdentifier().asSummaryString();
        nameInDatabase = context.getObjectIdentifier().getObjectName();
        TableOptions typed = new TableOptions(context);
        target = typed.target();
        format = BodyFormat.discover(typed, context.getClassLoader());
        typed.checkKeys(format);
        Options options = typed.parse();
        stateName = new StateName(name, options.text("sink.schedule.state-name"));
        parallelism = (Integer) typed.value("sink.parallelism");
        encoding = format == null ? null : format.create(context);
        schema = context.getCatalogTable().getResolvedSchema();
        layout =
                new RowLayout(
                        schema, target, options.text("body.exclude-columns"), sessionZone(context));
        bodyType = layout.bodyType(context.getPhysicalRowDataType());
        formatChanges = encoding == null ? ChangelogMode.insertOnly() : encoding.getChangelogMode();
        if (sendsChanges() && options.text("sink.schedule.lead-time") != null) {
            throw new ValidationException(
                    String.format(
                            "'sink.schedule.lead-time' cannot go with 'format' = '%s': the format"
                                + " makes a task for each change, and a lead time keeps only a"
                                + " key's latest. Remove the lead time, or choose a format such as"
                                + " 'json'.",
                            options.text("format")));
        }
        spec = new SinkSpec(options, describe(context), failureHandler(typed), null);
        key =
                spec.leadTime() == null || layout.primaryKey.isEmpty()
                        ? null
                        : new KeyEncoder(layout.primaryKey);
    }

    /** Whether a later row replaces or cancels an earlier one's task. */
    boolean isKeyed() {
        return key != null;
    }

    /** Whether each change is a task, a retraction too. */
    boolean sendsChanges() {
        return !formatChanges.containsOnly(RowKind.INSERT);
    }

    @Nullable PersistedColumns showPersistedColumns(@Nullable ChangelogMode input) {
        return PersistedColumns.installIfNeeded(schema, layout.metadataAsPhysical(), input);
    }

    RowMapper mapper(DynamicTableSink.Context context) {
        List<RowColumn> urlVariables = layout.urlVariables(spec.options.text(target.addressKey));
        BodyWriter body =
                format == null || encoding == null
                        ? null
                        : new BodyWriter(format.name(), encoding, layout.body, bodyType, context);
        return new RowMapper(
                layout,
                spec.options.text(target.word + ".method"),
                urlVariables,
                body,
                key,
                stateName.keyOwner());
    }

    private static ZoneId sessionZone(DynamicTableFactory.Context context) {
        String zone = context.getConfiguration().get(TableConfigOptions.LOCAL_TIME_ZONE);
        return zone.equals(TableConfigOptions.LOCAL_TIME_ZONE.defaultValue())
                ? ZoneId.systemDefault()
                : ZoneId.of(zone);
    }

    private Description describe(DynamicTableFactory.Context context) {
        Description description = new Description();
        description.name = name;
        description.formatMissing = format == null;
        description.fixed = new TaskRecord();
        if (format != null && format.contentType() != null) {
            description.fixed.headers.add(new Pair("Content-Type", format.contentType()));
        }
        if (format != null) {
            description.bodyKind = format.kind(layout.body, context.getCatalogTable().getOptions());
        }
        layout.describeTo(description);
        if (!layout.primaryKey.isEmpty() && !sendsChanges()) {
            description.rowFields.add(new RowField(Field.KEY, "the PRIMARY KEY"));
        }
        return description;
    }

    private static FailureHandler failureHandler(TableOptions options) {
        Object policy = options.value("sink.failure-policy");
        if (!"dead-letter".equals(policy)) {
            return "drop".equals(policy) ? FailureHandler.logAndDrop() : FailureHandler.failJob();
        }
        String path = (String) options.value("sink.dead-letter.path");
        if (path == null) {
            throw options.invalid(
                    "sink.failure-policy",
                    "set 'sink.dead-letter.path' too, such as gs://BUCKET/dead-letters");
        }
        try {
            return FailureHandler.sendToDeadLetterQueue(DeadLetterQueue.files(path));
        } catch (IllegalArgumentException e) {
            throw options.invalid(
                    "sink.dead-letter.path",
                    "give a folder by its whole path, such as gs://BUCKET/dead-letters or"
                            + " file:///var/tasks");
        }
    }
}
