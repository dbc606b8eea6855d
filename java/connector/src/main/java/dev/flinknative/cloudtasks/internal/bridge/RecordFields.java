package dev.flinknative.cloudtasks.internal.bridge;

import org.jspecify.annotations.Nullable;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.TimeUnit;

/** Puts Java's values into a {@link TaskRecord}, and takes them out. */
public final class RecordFields {
    private RecordFields() {}

    public static void setScheduleTime(TaskRecord record, @Nullable Instant time) {
        record.scheduleSeconds = time == null ? null : time.getEpochSecond();
        record.scheduleNanos = time == null ? 0 : time.getNano();
    }

    public static @Nullable Instant scheduleTime(TaskRecord record) {
        Long seconds = record.scheduleSeconds;
        return seconds == null ? null : Instant.ofEpochSecond(seconds, record.scheduleNanos);
    }

    /** Saturates, so that a huge duration meets the range check and its message. */
    public static @Nullable Long millis(@Nullable Duration duration) {
        return duration == null ? null : TimeUnit.MILLISECONDS.convert(duration);
    }

    public static @Nullable Duration duration(@Nullable Long millis) {
        return millis == null ? null : Duration.ofMillis(millis);
    }

    /** Rust copies the body from its own array, and only as much of it as it needs. */
    static void writeAllButBody(TaskRecord record, ProtoWriter out) {
        byte[] body = record.body;
        record.body = null;
        out.clear();
        record.write(out);
        record.body = body;
    }
}
