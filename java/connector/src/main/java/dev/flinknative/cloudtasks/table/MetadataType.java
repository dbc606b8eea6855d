package dev.flinknative.cloudtasks.table;

import static org.apache.flink.table.types.logical.LogicalTypeFamily.BINARY_STRING;
import static org.apache.flink.table.types.logical.LogicalTypeFamily.CHARACTER_STRING;

import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.jspecify.annotations.Nullable;

/**
 * What a metadata key takes. Flink casts a column to the type that the sink asks for, so the sink
 * asks only for a cast that keeps every value.
 */
@SuppressWarnings("ImmutableEnumChecker") // Flink's types hold no state.
enum MetadataType {
    TEXT(DataTypes.STRING()),
    TEXT_OR_BYTES(DataTypes.STRING()),
    TEXT_MAP(DataTypes.MAP(DataTypes.STRING(), DataTypes.STRING())),
    WHOLE_NUMBER(DataTypes.INT()),
    INSTANT(DataTypes.TIMESTAMP_LTZ(6));

    /**
     * A cast to this changes no value, yet is a cast. With none, the plan could lose an operator,
     * and Flink would give the later ones other ids than savepoints have. Bytes have no such type:
     * Flink 1.20 pads them to the length of any VARBINARY but the longest.
     */
    private static final DataType SAME_TEXT = DataTypes.VARCHAR(Integer.MAX_VALUE - 1);

    final DataType usual;

    MetadataType(DataType usual) {
        this.usual = usual;
    }

    /** The type to ask for, or null if no cast of such a column keeps its values. */
    @Nullable DataType askFor(LogicalType declared) {
        switch (this) {
            case TEXT:
                return hasOwnText(declared) ? usual : null;
            case TEXT_OR_BYTES:
                return declared.is(BINARY_STRING) ? DataTypes.BYTES() : TEXT.askFor(declared);
            case TEXT_MAP:
                return declared.is(LogicalTypeRoot.MAP)
                                && declared.getChildren().stream()
                                        .allMatch(MetadataType::hasOwnText)
                        ? usual
                        : null;
            case WHOLE_NUMBER:
                if (declared.isAnyOf(
                        LogicalTypeRoot.TINYINT,
                        LogicalTypeRoot.SMALLINT,
                        LogicalTypeRoot.INTEGER)) {
                    return usual;
                }
                return declared.is(CHARACTER_STRING) || isWhole(declared) ? SAME_TEXT : null;
            default:
                if (declared.is(CHARACTER_STRING)) {
                    return SAME_TEXT;
                }
                return declared.is(LogicalTypeFamily.TIMESTAMP) || declared.is(LogicalTypeRoot.DATE)
                        ? usual
                        : null;
        }
    }

    /** Whether no two values have the same text. Two instants do, where clocks go back. */
    private static boolean hasOwnText(LogicalType type) {
        return type.isAnyOf(CHARACTER_STRING, LogicalTypeFamily.NUMERIC)
                || type.isAnyOf(
                        LogicalTypeRoot.BOOLEAN,
                        LogicalTypeRoot.DATE,
                        LogicalTypeRoot.TIMESTAMP_WITHOUT_TIME_ZONE);
    }

    private static boolean isWhole(LogicalType type) {
        return type.is(LogicalTypeRoot.BIGINT)
                || (type instanceof DecimalType && ((DecimalType) type).getScale() == 0);
    }
}
