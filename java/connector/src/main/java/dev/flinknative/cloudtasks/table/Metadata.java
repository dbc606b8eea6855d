package dev.flinknative.cloudtasks.table;

import static dev.flinknative.cloudtasks.table.MetadataType.INSTANT;
import static dev.flinknative.cloudtasks.table.MetadataType.TEXT;
import static dev.flinknative.cloudtasks.table.MetadataType.TEXT_MAP;
import static dev.flinknative.cloudtasks.table.MetadataType.TEXT_OR_BYTES;
import static dev.flinknative.cloudtasks.table.MetadataType.WHOLE_NUMBER;

import dev.flinknative.cloudtasks.internal.bridge.Field;
import dev.flinknative.cloudtasks.internal.bridge.Pair;
import dev.flinknative.cloudtasks.internal.bridge.RecordFields;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;

import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;

/** Every writable metadata key, and the field of a record that its column fills. */
@SuppressWarnings("ImmutableEnumChecker") // Flink's types and the setters hold no state.
enum Metadata {
    URL("url", Field.URL, TargetType.HTTP, TEXT, (r, v) -> r.url = v.toString()),
    RELATIVE_URI(
            "relative-uri", Field.URL, TargetType.APP_ENGINE, TEXT, (r, v) -> r.url = v.toString()),
    METHOD("http-method", Field.METHOD, null, TEXT, (r, v) -> r.method = v.toString()),
    HEADERS("headers", Field.HEADERS, null, TEXT_MAP, Metadata::addHeaders),
    SERVICE(
            "app-engine-service",
            Field.SERVICE,
            TargetType.APP_ENGINE,
            TEXT,
            (r, v) -> r.service = v.toString()),
    VERSION(
            "app-engine-version",
            Field.VERSION,
            TargetType.APP_ENGINE,
            TEXT,
            (r, v) -> r.version = v.toString()),
    INSTANCE(
            "app-engine-instance",
            Field.INSTANCE,
            TargetType.APP_ENGINE,
            TEXT,
            (r, v) -> r.instance = v.toString()),
    SCHEDULE_TIME(
            "schedule-time",
            Field.SCHEDULE_TIME,
            null,
            INSTANT,
            (r, v) -> RecordFields.setScheduleTime(r, ((TimestampData) v).toInstant())),
    TASK_ID("task-id", Field.TASK_ID, null, TEXT_OR_BYTES, (r, v) -> r.taskId = bytes(v)),
    QUEUE("queue", Field.QUEUE, null, TEXT, (r, v) -> r.queue = v.toString()),
    DISPATCH_DEADLINE(
            "dispatch-deadline-seconds",
            Field.DISPATCH_DEADLINE,
            null,
            WHOLE_NUMBER,
            (r, v) -> r.dispatchDeadlineMillis = (Integer) v * 1000L),
    RETRY_MAX_ATTEMPTS(
            "retry-max-attempts",
            Field.RETRY,
            null,
            WHOLE_NUMBER,
            (r, v) -> r.retryMaxAttempts = ((Integer) v).longValue()),
    RETRY_MAX_DURATION(
            "retry-max-duration-seconds",
            Field.RETRY,
            null,
            WHOLE_NUMBER,
            (r, v) -> r.retryMaxDurationMillis = (Integer) v * 1000L),
    SIGNING_KEY(
            "signing-key",
            Field.SIGNING_KEY,
            TargetType.HTTP,
            TEXT_OR_BYTES,
            (r, v) -> r.signingKey = bytes(v)),
    REPEAT("repeat", Field.REPEAT, null, TEXT, (r, v) -> r.repeat = v.toString()),
    TIME_ZONE("time-zone", Field.TIME_ZONE, null, TEXT, (r, v) -> r.timeZone = v.toString());

    final String key;
    final Field field;
    final MetadataType type;

    /** Takes a value that is not NULL, in Flink's internal form. */
    final BiConsumer<TaskRecord, Object> setter;

    private final @Nullable TargetType onlyFor;

    Metadata(
            String key,
            Field field,
            @Nullable TargetType onlyFor,
            MetadataType type,
            BiConsumer<TaskRecord, Object> setter) {
        this.key = key;
        this.field = field;
        this.onlyFor = onlyFor;
        this.type = type;
        this.setter = setter;
    }

    /** The keys and their types, in the order in which the planner appends them to a row. */
    static Map<String, DataType> writable(TargetType target) {
        Map<String, DataType> types = new LinkedHashMap<>();
        for (Metadata metadata : values()) {
            if (metadata.onlyFor == null || metadata.onlyFor == target) {
                types.put(metadata.key, metadata.type.usual);
            }
        }
        return types;
    }

    static Metadata of(String key, String column, TargetType target) {
        String what = String.format("Metadata key '%s' of column `%s`", key, column);
        for (Metadata metadata : values()) {
            if (metadata.key.equals(key)) {
                if (metadata.onlyFor != null && metadata.onlyFor != target) {
                    throw metadata.onlyFor.notIn(target, what);
                }
                return metadata;
            }
        }
        Set<String> keys = writable(target).keySet();
        String meant = Spelling.nearest(key, keys);
        throw new ValidationException(
                meant == null
                        ? what + " is unknown. The keys are " + String.join(", ", keys) + "."
                        : what + " is unknown. Did you mean METADATA FROM '" + meant + "'?");
    }

    /** The type that a column of this key is to arrive in. */
    DataType askFor(Column column) {
        LogicalType declared = column.getDataType().getLogicalType();
        DataType asked = type.askFor(declared);
        if (asked == null) {
            throw new ValidationException(
                    String.format(
                            "Column `%s` gives '%s' as %s, and Flink's cast of that can change a"
                                    + " value. Declare the column %s, and convert in the query%s.",
                            column.getName(),
                            key,
                            declared.asSummaryString(),
                            type.usual.getLogicalType().asSummaryString(),
                            type == INSTANT ? ", as with TO_TIMESTAMP_LTZ(millis, 3)" : ""));
        }
        return asked;
    }

    /** The code of a bad row whose value is wrong. */
    String badRowCode() {
        return "bad-" + field.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    private static byte[] bytes(Object value) {
        return value instanceof byte[] ? (byte[]) value : ((StringData) value).toBytes();
    }

    private static void addHeaders(TaskRecord record, Object map) {
        ArrayData names = ((MapData) map).keyArray();
        ArrayData values = ((MapData) map).valueArray();
        for (int i = 0; i < names.size(); i++) {
            record.headers.add(new Pair(text(names, i), text(values, i)));
        }
    }

    private static @Nullable String text(ArrayData array, int at) {
        return array.isNullAt(at) ? null : array.getString(at).toString();
    }
}
