package dev.flinknative.cloudtasks.table;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.DataType;
import org.junit.jupiter.api.Test;

import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;

class KeyEncoderTest {
    private static final List<DataType> STRINGS = List.of(DataTypes.STRING(), DataTypes.STRING());

    @Test
    void bytesOfEachTypeNeverChange() {
        TimestampData time = TimestampData.fromEpochMillis(1500);
        String key =
                encode(
                        List.of(
                                DataTypes.STRING(),
                                DataTypes.BIGINT(),
                                DataTypes.BOOLEAN(),
                                DataTypes.DECIMAL(5, 2),
                                DataTypes.DOUBLE(),
                                DataTypes.BYTES(),
                                DataTypes.DATE(),
                                DataTypes.TIME(),
                                DataTypes.TIMESTAMP(3),
                                DataTypes.TIMESTAMP_LTZ(3),
                                DataTypes.INT()),
                        StringData.fromString("é"),
                        -7L,
                        true,
                        DecimalData.fromUnscaledLong(150, 5, 2),
                        2.0,
                        new byte[] {9},
                        1,
                        1000,
                        time,
                        time,
                        null);

        assertThat(key)
                .isEqualTo(
                        "01"
                                + "00000002c3a9"
                                + "00000002"
                                + hex("-7")
                                + "00000004"
                                + hex("true")
                                + "00000004"
                                + hex("1.50")
                                + "000000084000000000000000"
                                + "0000000109"
                                + "0000000a"
                                + hex("1970-01-02")
                                + "00000008"
                                + hex("00:00:01")
                                + "00000015"
                                + hex("1970-01-01T00:00:01.5")
                                + "00000016"
                                + hex("1970-01-01T00:00:01.5Z")
                                + "ffffffff");
    }

    @Test
    void movingTextBetweenColumnsChangesTheKey() {
        assertThat(
                        List.of(
                                strings("ab", "c"),
                                strings("a", "bc"),
                                strings("", "abc"),
                                strings(null, "abc")))
                .doesNotHaveDuplicates();
    }

    @Test
    void shapeOfEachTypeNeverChangesAndAllowsWidening() {
        List<DataType> types =
                List.of(
                        DataTypes.CHAR(2),
                        DataTypes.STRING(),
                        DataTypes.INT().notNull(),
                        DataTypes.BIGINT(),
                        DataTypes.DECIMAL(20, 0),
                        DataTypes.DECIMAL(5, 2),
                        DataTypes.BYTES(),
                        DataTypes.DOUBLE(),
                        DataTypes.TIMESTAMP_LTZ(3));

        assertThat(encoder(types).shape())
                .isEqualTo(
                        "PRIMARY KEY (`c0` text, `c1` text, `c2` integer, `c3` integer, `c4`"
                            + " integer, `c5` decimal of scale 2, `c6` binary, `c7` double, `c8`"
                            + " timestamp with local time zone)");
    }

    @Test
    void nestedColumnIsRefusedByName() {
        assertThatThrownBy(() -> encode(List.of(DataTypes.ARRAY(DataTypes.INT()))))
                .hasMessageContaining("PRIMARY KEY cannot hold column `c0` of type ARRAY<INT>");
    }

    private static String strings(String first, String second) {
        return encode(STRINGS, StringData.fromString(first), StringData.fromString(second));
    }

    private static String encode(List<DataType> types, Object... values) {
        return HexFormat.of().formatHex(encoder(types).encode(GenericRowData.of(values)));
    }

    private static KeyEncoder encoder(List<DataType> types) {
        return new KeyEncoder(
                IntStream.range(0, types.size())
                        .mapToObj(i -> new RowColumn("c" + i, types.get(i).getLogicalType(), i))
                        .toList());
    }

    private static String hex(String text) {
        return HexFormat.of().formatHex(text.getBytes(UTF_8));
    }
}
