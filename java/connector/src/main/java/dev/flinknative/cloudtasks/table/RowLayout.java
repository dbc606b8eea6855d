package dev.flinknative.cloudtasks.table;

import static org.apache.flink.table.types.logical.LogicalTypeFamily.CHARACTER_STRING;

import static java.util.Objects.requireNonNull;

import dev.flinknative.cloudtasks.internal.bridge.Description;
import dev.flinknative.cloudtasks.internal.bridge.Field;
import dev.flinknative.cloudtasks.internal.bridge.RowField;

import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.connector.Projection;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.jspecify.annotations.Nullable;

import java.time.ZoneId;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** What the planner hands the sink: the physical columns, and then the metadata columns. */
final class RowLayout {
    private final List<RowColumn> physical = new ArrayList<>();
    private final Map<Metadata, String> names = new EnumMap<>(Metadata.class);

    /** The types that the metadata columns arrive in. */
    private final Map<Metadata, DataType> types = new EnumMap<>(Metadata.class);

    private final TargetType target;
    private final ZoneId sessionZone;

    /** What the format gets. */
    final List<RowColumn> body;

    final List<RowColumn> primaryKey = new ArrayList<>();

    RowLayout(
            ResolvedSchema schema,
            TargetType target,
            @Nullable String excludedColumns,
            ZoneId sessionZone) {
        this.target = target;
        this.sessionZone = sessionZone;
        for (Column column : schema.getColumns()) {
            String name = column.getName();
            if (column.isPhysical()) {
                physical.add(
                        new RowColumn(
                                name, column.getDataType().getLogicalType(), physical.size()));
            } else if (column instanceof Column.MetadataColumn) {
                addMetadata((Column.MetadataColumn) column);
            }
        }
        body = without(physical, excludedColumns == null ? "" : excludedColumns);
        schema.getPrimaryKey().ifPresent(key -> key.getColumns().forEach(this::addToKey));
    }

    Map<String, DataType> writableMetadata() {
        Map<String, DataType> writable = Metadata.writable(target);
        types.forEach((key, type) -> writable.put(key.key, type));
        return writable;
    }

    /** A compiled plan has the casts that the release which compiled it asked for. */
    void arrivesAs(DataType row) {
        Iterator<DataType> arriving = row.getChildren().listIterator(physical.size());
        for (Map.Entry<Metadata, DataType> column : types.entrySet()) {
            DataType type = arriving.next();
            if (isBinary(column.getValue()) && !isBinary(type)) {
                throw new ValidationException(
                        String.format(
                                "This compiled plan casts column `%s` to text, which makes"
                                        + " different values alike. Compile the plan again.",
                                names.get(column.getKey())));
            }
            column.setValue(type);
        }
    }

    Map<Metadata, RowColumn> metadata() {
        Map<Metadata, RowColumn> columns = new EnumMap<>(Metadata.class);
        names.forEach(
                (key, name) -> {
                    LogicalType type = requireNonNull(types.get(key)).getLogicalType();
                    LogicalType usual = key.type.usual.getLogicalType();
                    RowColumn column = new RowColumn(name, type, physical.size() + columns.size());
                    columns.put(
                            key,
                            type.is(CHARACTER_STRING) && !usual.is(CHARACTER_STRING)
                                    ? column.readAs(usual, new TextReader(key.type, sessionZone))
                                    : column);
                });
        return columns;
    }

    DataType bodyType(DataType physicalType) {
        return Projection.of(body.stream().mapToInt(physical::indexOf).toArray())
                .project(physicalType);
    }

    List<Column> metadataAsPhysical() {
        List<Column> all = new ArrayList<>();
        types.forEach((key, type) -> all.add(Column.physical(names.get(key), type)));
        return all;
    }

    void describeTo(Description description) {
        columnsForUrl().forEach(column -> description.columns.add(column.name));
        List<RowField> fields = description.rowFields;
        metadata().forEach((key, column) -> fields.add(new RowField(key.field, column.toString())));
        fields.add(new RowField(Field.URL_VARIABLE, "a column in the URL"));
        fields.add(new RowField(Field.BODY, "the physical columns"));
    }

    /** The columns that the URL may use. Rust decides what is a placeholder. */
    List<RowColumn> urlVariables(@Nullable String template) {
        List<RowColumn> used = new ArrayList<>();
        for (RowColumn column : columnsForUrl()) {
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

    private void addMetadata(Column.MetadataColumn column) {
        String key = column.getMetadataKey().orElse(column.getName());
        if (!column.isVirtual()) {
            Metadata known = Metadata.of(key, column.getName(), target);
            names.put(known, column.getName());
            types.put(known, known.askFor(column));
        } else if (Metadata.writable(target).containsKey(key)
                && !key.equals(Metadata.HEADERS.key)) {
            // Headers, like a key that is not ours, may well come from a source's table, by LIKE.
            throw new ValidationException(
                    String.format(
                            "Column `%s` is VIRTUAL, so it is not written and tasks would get no"
                                    + " '%s'. Remove VIRTUAL.",
                            column.getName(), key));
        }
    }

    /** Those that a URL may name. */
    private List<RowColumn> columnsForUrl() {
        Map<Metadata, RowColumn> metadata = metadata();
        metadata.remove(Metadata.SIGNING_KEY);
        List<RowColumn> all = new ArrayList<>(physical);
        all.addAll(metadata.values());
        return all;
    }

    private void addToKey(String name) {
        physical.stream().filter(column -> column.name.equals(name)).forEach(primaryKey::add);
    }

    private static boolean isBinary(DataType type) {
        return type.getLogicalType().is(LogicalTypeFamily.BINARY_STRING);
    }
}
