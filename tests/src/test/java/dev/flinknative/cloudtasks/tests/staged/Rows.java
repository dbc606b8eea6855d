package dev.flinknative.cloudtasks.tests.staged;

import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Rows of a key, a note by which a test knows the task, a schedule time and a queue. */
public final class Rows {
    public static final int KEY = 0;
    public static final int NOTE = 1;
    public static final int DUE = 2;
    public static final int QUEUE = 3;
    public static final TypeInformation<Row> TYPE =
            Types.ROW_NAMED(
                    new String[] {"k", "note", "due", "queue"},
                    Types.STRING,
                    Types.STRING,
                    Types.INSTANT,
                    Types.STRING);

    private Rows() {}

    public static Row row(String key, String note, Instant due) {
        return Row.of(key, note, due, Strings.QUEUE);
    }

    public static Row toQueue(String queue, String note) {
        return Row.of(String.valueOf(note.hashCode()), note, null, queue);
    }

    public static Row delete(String key) {
        return Row.ofKind(RowKind.DELETE, key, null, null, Strings.QUEUE);
    }

    /** A row without a schedule time for each note. */
    public static List<Row> of(List<String> notes) {
        return toQueue(Strings.QUEUE, notes);
    }

    /** With a null queue, they go to the sink's own. */
    public static List<Row> toQueue(String queue, List<String> notes) {
        return notes.stream().map(note -> toQueue(queue, note)).toList();
    }

    /** So many rows for each queue, in turns. Their notes are {@link #numbered} after the queue. */
    public static List<Row> inTurns(int each, String... queues) {
        return IntStream.range(0, each)
                .boxed()
                .flatMap(i -> Stream.of(queues).map(queue -> toQueue(queue, queue + "-" + i)))
                .toList();
    }

    /** {@code prefix-0}, {@code prefix-1} and so on. */
    public static List<String> numbered(String prefix, int count) {
        return IntStream.range(0, count).mapToObj(i -> prefix + "-" + i).toList();
    }

    public static Instant inDays(int days) {
        return Instant.now().truncatedTo(ChronoUnit.SECONDS).plus(Duration.ofDays(days));
    }

    public static List<String> notes(List<RecordedTask> tasks) {
        return tasks.stream().map(Rows::note).toList();
    }

    public static String note(RecordedTask task) {
        return task.bodyAsString().split("\"")[7];
    }

    /** What follows an {@code @} in the note, where a DataStream sink repeats. */
    static String cron(Row row) {
        String[] parts = row.<String>getFieldAs(NOTE).split("@");
        return parts.length > 1 ? parts[1] : null;
    }

    static String json(Row row) {
        return "{\"k\":\"%s\",\"note\":\"%s\"}".formatted(row.getField(KEY), row.getField(NOTE));
    }
}
