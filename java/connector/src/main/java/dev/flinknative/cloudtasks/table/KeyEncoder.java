package dev.flinknative.cloudtasks.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.jspecify.annotations.Nullable;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/**
 * Encodes a PRIMARY KEY: a version byte, then each column behind its length as four big-endian
 * bytes (-1 for NULL). State and task names depend on these bytes, so they never change.
 */
final class KeyEncoder implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final byte VERSION = 1;

    private final List<RowColumn> columns;

    KeyEncoder(List<RowColumn> columns) {
        for (RowColumn column : columns) {
            if (!ScalarText.supports(column.type)
                    && !column.type.is(LogicalTypeFamily.BINARY_STRING)) {
                throw new ValidationException(
                        String.format(
                                "The PRIMARY KEY cannot hold %s of type %s. Make it binary, or %s.",
                                column, column.type.asSummaryString(), ScalarText.TYPES));
            }
        }
        this.columns = columns;
    }

    /** Changes with whatever would change a key's bytes or their meaning. */
    String shape() {
        return columns.stream()
                .map(column -> "`" + column.name + "` " + kind(column.type))
                .collect(Collectors.joining(", ", "PRIMARY KEY (", ")"));
    }

    byte[] encode(RowData row) {
        byte[] @Nullable [] parts = new byte[columns.size()][];
        int length = 1;
        for (int i = 0; i < parts.length; i++) {
            parts[i] = bytes(columns.get(i), row);
            length += Integer.BYTES + (parts[i] == null ? 0 : parts[i].length);
        }
        ByteBuffer key = ByteBuffer.allocate(length).put(VERSION);
        for (byte[] part : parts) {
            if (part == null) {
                key.putInt(-1);
            } else {
                key.putInt(part.length).put(part);
            }
        }
        return key.array();
    }

    /** A type may be widened within its kind, and its values keep their bytes. */
    private static String kind(LogicalType type) {
        switch (type.getTypeRoot()) {
            case CHAR:
            case VARCHAR:
                return "text";
            case BINARY:
            case VARBINARY:
                return "binary";
            case TINYINT:
            case SMALLINT:
            case INTEGER:
            case BIGINT:
                return "integer";
            case DECIMAL:
                int scale = ((DecimalType) type).getScale();
                return scale == 0 ? "integer" : "decimal of scale " + scale;
            default:
                return type.getTypeRoot().name().toLowerCase(Locale.ROOT).replace('_', ' ');
        }
    }

    private static byte @Nullable [] bytes(RowColumn column, RowData row) {
        Object value = column.value(row);
        if (value == null || value instanceof byte[]) {
            return (byte[]) value;
        }
        if (value instanceof Float || value instanceof Double) {
            // Their text differs between JDKs.
            long bits = Double.doubleToLongBits(((Number) value).doubleValue());
            return ByteBuffer.allocate(Long.BYTES).putLong(bits).array();
        }
        return ScalarText.of(column.type.getTypeRoot(), value).getBytes(UTF_8);
    }
}
