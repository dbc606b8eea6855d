package dev.flinknative.cloudtasks.benchmark;

import static java.nio.charset.StandardCharsets.US_ASCII;

import org.apache.flink.api.common.serialization.SerializationSchema;

/** Makes 256 bytes of JSON for each record, at about the cost of one of {@link Bodies}. */
final class JsonRows implements SerializationSchema<Long> {
    private static final long serialVersionUID = 1;

    private static final String START = "{\"id\":";
    private static final byte[] ROW =
            "%-254.254s\"}"
                    .formatted(
                            START
                                    + "         "
                                    + " ,\"customer\":\"customer-417\",\"items\":3,\"paid\":true,\"note\":\""
                                    + "Leave it at the door. ".repeat(12))
                    .getBytes(US_ASCII);

    @Override
    public byte[] serialize(Long number) {
        byte[] row = ROW.clone();
        byte[] digits = Integer.toString(Math.toIntExact(number)).getBytes(US_ASCII);
        System.arraycopy(digits, 0, row, START.length(), digits.length);
        return row;
    }
}
