package dev.flinknative.cloudtasks.table;

import static org.apache.flink.table.api.DataTypes.INT;
import static org.apache.flink.table.api.DataTypes.MAP;
import static org.apache.flink.table.api.DataTypes.STRING;
import static org.apache.flink.table.api.DataTypes.TIMESTAMP_LTZ;

import dev.flinknative.cloudtasks.internal.bridge.Field;
import dev.flinknative.cloudtasks.internal.bridge.Pair;
import dev.flinknative.cloudtasks.internal.bridge.RecordFields;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;

import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.DataType;
import org.jspecify.annotations.Nullable;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.BiConsumer;

/** Every writable metadata key, and the field of a record that its column fills. */
@SuppressWarnings("ImmutableEnumChecker") // Flink's types and the setters hold no state.
enum Metadata {
    URL("url", Field.URL, TargetType.HTTP, STRING(), (r, v) -> r.url = v.toString()),
    RELATIVE_URI(
            "relative-uri",
            Field.URL,
            TargetType.APP_ENGINE,
            STRING(),
            (r, v) -> r.url = v.toString()),
    METHOD("http-method", Field.METHOD, null, STRING(), (r, v) -> r.method = v.toString()),
    HEADERS("headers", Field.HEADERS, null, MAP(STRING(), STRING()), Metadata::addHeaders),
    SERVICE(
            "app-engine-service",
            Field.SERVICE,
            TargetType.APP_ENGINE,
            STRING(),
            (r, v) -> r.service = v.toString()),
    VERSION(
            "app-engine-version",
            Field.VERSION,
            TargetType.APP_ENGINE,
            STRING(),
            (r, v) -> r.version = v.toString()),
    INSTANCE(
            "app-engine-instance",
            Field.INSTANCE,
            TargetType.APP_ENGINE,
            STRING(),
            (r, v) -> r.instance = v.toString()),
    SCHEDULE_TIME(
            "schedule-time",
            Field.SCHEDULE_TIME,
            null,
            TIMESTAMP_LTZ(6),
            (r, v) -> RecordFields.setScheduleTime(r, ((TimestampData) v).toInstant())),
    TASK_ID("task-id", Field.TASK_ID, null, STRING(), (r, v) -> r.taskId = v.toString()),
    QUEUE("queue", Field.QUEUE, null, STRING(), (r, v) -> r.queue = v.toString()),
    DISPATCH_DEADLINE(
            "dispatch-deadline-seconds",
            Field.DISPATCH_DEADLINE,
            null,
            INT(),
            (r, v) -> r.dispatchDeadlineMillis = (Integer) v * 1000L),
    RETRY_MAX_ATTEMPTS(
            "retry-max-attempts",
            Field.RETRY,
            null,
            INT(),
            (r, v) -> r.retryMaxAttempts = ((Integer) v).longValue()),
    RETRY_MAX_DURATION(
            "retry-max-duration-seconds",
            Field.RETRY,
            null,
            INT(),
            (r, v) -> r.retryMaxDurationMillis = (Integer) v * 1000L),
    SIGNING_KEY(
            "signing-key",
            Field.SIGNING_KEY,
            TargetType.HTTP,
            STRING(),
            (r, v) -> r.signingKey = v.toString());

    final String key;
    final Field field;
    final DataType type;

    /** Takes a value that is not NULL, in Flink's internal form. */
    final BiConsumer<TaskRecord, Object> setter;

    private final @Nullable TargetType onlyFor;

    Metadata(
            String key,
            Field field,
            @Nullable TargetType onlyFor,
            DataType type,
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
                types.put(metadata.key, metadata.type);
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
        throw new ValidationException(
                String.format(
                        "%s is unknown. Did you mean METADATA FROM '%s'?",
                        what, Spelling.nearest(key, writable(target).keySet())));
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
