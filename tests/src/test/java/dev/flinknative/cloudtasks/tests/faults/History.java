package dev.flinknative.cloudtasks.tests.faults;

import static org.assertj.core.api.Assertions.assertThat;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.staged.Rows;

import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The rows that a test has sent, and what docs/reference/guarantees.md promises about their tasks.
 */
final class History {
    private final CloudTasksEmulator emulator;

    /** The notes of the rows that nothing can replace or cancel. */
    private final List<String> certain = new ArrayList<>();

    private final Map<String, Row> heldByKey = new HashMap<>();
    private final Map<String, @Nullable Instant> scheduleTimes = new HashMap<>();

    /** How many tasks a row had once no restore could send it again. */
    private final Map<String, Long> settled = new HashMap<>();

    private int rowsBeforeLastBarrier;

    History(CloudTasksEmulator emulator) {
        this.emulator = emulator;
    }

    /** A row with a key of its own. */
    Row add(@Nullable Instant scheduleTime) {
        String note = "row-" + certain.size();
        certain.add(note);
        return row(note, note, scheduleTime);
    }

    /** The time must be so far ahead that only the end of the input releases the task. */
    Row hold(String key, Instant scheduleTime) {
        Row row = row(key, "held-" + scheduleTimes.size(), scheduleTime);
        heldByKey.put(key, row);
        return row;
    }

    Row cancel(String key) {
        heldByKey.remove(key);
        return Rows.delete(key);
    }

    void barrierFollows() {
        rowsBeforeLastBarrier = certain.size();
    }

    /** Every row so far must have a task, and may never get another. */
    void settle() {
        Map<String, Long> tasks = tasksByNote();
        assertThat(tasks).containsKeys(certain.toArray(String[]::new));
        certain.forEach(note -> settled.putIfAbsent(note, tasks.get(note)));
    }

    void assertNoTaskIsAheadOfItsBarrier() {
        assertThat(tasksByNote().keySet()).isSubsetOf(certain.subList(0, rowsBeforeLastBarrier));
    }

    void assertNoHeldTaskIsReleased() {
        assertThat(tasksByNote().keySet()).isSubsetOf(certain);
    }

    void assertCompleteAtTheEnd(boolean mayDouble) {
        List<String> expected = new ArrayList<>(certain);
        heldByKey.values().forEach(row -> expected.add(row.getFieldAs(Rows.NOTE)));
        Map<String, Long> tasks = tasksByNote();
        assertThat(tasks).containsOnlyKeys(expected).containsAllEntriesOf(settled);
        if (!mayDouble) {
            assertThat(tasks).allSatisfy((note, count) -> assertThat(count).as(note).isOne());
        }
        for (RecordedTask task : emulator.tasks()) {
            assertThat(task.requestedScheduleTime().orElse(null))
                    .as(note(task))
                    .isEqualTo(scheduleTimes.get(note(task)));
        }
    }

    private Row row(String key, String note, @Nullable Instant scheduleTime) {
        scheduleTimes.put(note, scheduleTime);
        return Rows.row(key, note, scheduleTime);
    }

    private Map<String, Long> tasksByNote() {
        return emulator.tasks().stream().collect(groupingBy(History::note, counting()));
    }

    /** Without the number of the run that sent it. */
    private static String note(RecordedTask task) {
        return Rows.note(task).split("@")[0];
    }
}
