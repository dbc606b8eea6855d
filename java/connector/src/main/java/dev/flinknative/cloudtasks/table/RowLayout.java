package dev.flinknative.cloudtasks.table;

import dev.flinknative.cloudtasks.internal.bridge.Description;
import dev.flinknative.cloudtasks.internal.bridge.Field;
import dev.flinknative.cloudtasks.internal.bridge.RowField;

import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.connector.Projection;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** What the planner hands the sink: the physical columns, and then the metadata columns. */
final class RowLayout {
    private static final Logger LOG = LoggerFactory.getLogger(RowLayout.class);

    private final List<RowColumn> columns = new ArrayList<>();

    /** What the format gets. */
    final List<RowColumn> body;

    final Map<Metadata, RowColumn> metadata = new EnumMap<>(Metadata.class);
    final List<RowColumn> primaryKey = new ArrayList<>();

    RowLayout(ResolvedSchema schema, TargetType target, @Nullable String excludedColumns) {
        Map<Metadata, String> names = new EnumMap<>(Metadata.class);
        for (Column column : schema.getColumns()) {
            String name = column.getName();
            if (column.isPhysical()) {
                columns.add(
                        new RowColumn(name, column.getDataType().getLogicalType(), columns.size()));
            } else if (column.isPersisted()) {
                String key = ((Column.MetadataColumn) column).getMetadataKey().orElse(name);
                Metadata known = Metadata.of(key, name, target);
                names.put(known, name);
                if (known == Metadata.SCHEDULE_TIME
                        && column.getDataType()
                                .getLogicalType()
                                .is(LogicalTypeFamily.CHARACTER_STRING)) {
                    LOG.warn(
                            "Column `{}` gives 'schedule-time' as a string. Flink casts it before"
                                + " the sink, so a value that it cannot read, such as"
                                + " 2026-12-28T12:00:00Z, ends the job under any"
                                + " 'sink.failure-policy'. Declare the column TIMESTAMP_LTZ(6), and"
                                + " convert in the query with TRY_CAST.",
                            name);
                }
            } else if (column instanceof Column.MetadataColumn) {
                warnIfMeantForTheTask((Column.MetadataColumn) column);
            }
        }
        body = without(columns, excludedColumns == null ? "" : excludedColumns);
        names.forEach(
                (key, name) -> {
                    RowColumn column =
                            new RowColumn(name, key.type.getLogicalType(), columns.size());
                    columns.add(column);
                    metadata.put(key, column);
                });
        schema.getPrimaryKey().ifPresent(key -> key.getColumns().forEach(this::addToKey));
    }

    DataType bodyType(DataType physicalType) {
        return Projection.of(body.stream().mapToInt(columns::indexOf).toArray())
                .project(physicalType);
    }

    List<Column> metadataAsPhysical() {
        List<Column> all = new ArrayList<>();
        metadata.forEach((key, column) -> all.add(Column.physical(column.name, key.type)));
        return all;
    }

    void describeTo(Description description) {
        columns.stream()
                .filter(column -> !column.equals(metadata.get(Metadata.SIGNING_KEY)))
                .forEach(column -> description.columns.add(column.name));
        List<RowField> fields = description.rowFields;
        metadata.forEach((key, column) -> fields.add(new RowField(key.field, column.toString())));
        fields.add(new RowField(Field.URL_VARIABLE, "a column in the URL"));
        fields.add(new RowField(Field.BODY, "the physical columns"));
    }

    /** The columns that the URL may use. Rust decides what is a placeholder. */
    List<RowColumn> urlVariables(@Nullable String template) {
        List<RowColumn> used = new ArrayList<>();
        for (RowColumn column : columns) {
            if (template == null || !template.contains("{" + column.name + "}")) {
                continue;
            }
            if (!ScalarText.supports(column.type)) {
                throw new ValidationException(
                        String.format(
                                "The URL cannot hold %s of type %s. Make it %s.",
                                column, column.type.asSummaryString(), ScalarText.TYPES));
            }
            used.add(column);
        }
        return used;
    }

    private static List<RowColumn> without(List<RowColumn> physical, String excluded) {
        List<String> names =
                physical.stream().map(column -> column.name).collect(Collectors.toList());
        List<RowColumn> kept = new ArrayList<>(physical);
        for (String typed : excluded.split("[,;]", -1)) {
            String name = typed.strip().replaceFirst("^`(.*)`$", "$1");
            if (!name.isEmpty() && !names.contains(name)) {
                throw new ValidationException(
                        String.format(
                                "'body.exclude-columns' names `%s`, which is no physical column."
                                        + " Those are %s; the format never gets any other.",
                                name, names));
            }
            kept.removeIf(column -> column.name.equals(name));
        }
        return kept;
    }

    /** Other keys may well come from a source's table, by LIKE. */
    private static void warnIfMeantForTheTask(Column.MetadataColumn virtual) {
        String key = virtual.getMetadataKey().orElse(virtual.getName());
        if (key.equals(Metadata.SCHEDULE_TIME.key) || key.equals(Metadata.TASK_ID.key)) {
            LOG.warn(
                    "Column `{}` is VIRTUAL, so it is not written and tasks get no '{}'. Remove"
                            + " VIRTUAL.",
                    virtual.getName(),
                    key);
        }
    }

    private void addToKey(String name) {
        columns.stream().filter(column -> column.name.equals(name)).forEach(primaryKey::add);
    }
}
