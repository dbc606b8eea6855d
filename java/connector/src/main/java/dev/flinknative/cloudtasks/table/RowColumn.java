package dev.flinknative.cloudtasks.table;

import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

import java.io.Serializable;

/** A column of the rows that reach the sink. */
final class RowColumn implements Serializable {
    private static final long serialVersionUID = 1L;

    private static final int SHOWN_LENGTH = 100;

    final String name;

    /** Of {@link #value}. */
    final LogicalType type;

    private final RowData.FieldGetter getter;
    private final @Nullable TextReader reader;

    RowColumn(String name, LogicalType type, int position) {
        this(name, type, RowData.createFieldGetter(type.copy(true), position), null);
    }

    private RowColumn(
            String name,
            LogicalType type,
            RowData.FieldGetter getter,
            @Nullable TextReader reader) {
        this.name = name;
        this.type = type;
        this.getter = getter;
        this.reader = reader;
    }

    /** This column of text, with values of another type. */
    RowColumn readAs(LogicalType other, TextReader reader) {
        return new RowColumn(name, other, getter, reader);
    }

    /** Null also where there is a {@link #problem}. */
    @Nullable Object value(RowData row) {
        Object value = getter.getFieldOrNull(row);
        return value == null || reader == null ? value : reader.read(value.toString());
    }

    /** For a row whose value is null: why, unless the column is NULL. */
    @Nullable String problem(RowData row) {
        Object text = reader == null ? null : getter.getFieldOrNull(row);
        return text == null || reader == null
                ? null
                : String.format(
                        "Bad value from %s: '%." + SHOWN_LENGTH + "s' %s",
                        this,
                        text,
                        reader.rule());
    }

    @Nullable String text(RowData row) {
        Object value = value(row);
        return value == null ? null : ScalarText.of(type.getTypeRoot(), value);
    }

    @Override
    public String toString() {
        return "column `" + name + "`";
    }
}
