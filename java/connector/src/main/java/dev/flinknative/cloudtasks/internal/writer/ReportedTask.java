package dev.flinknative.cloudtasks.internal.writer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.flinknative.cloudtasks.FailedTask;
import dev.flinknative.cloudtasks.Task;
import dev.flinknative.cloudtasks.internal.bridge.BadRow;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;

import org.jspecify.annotations.Nullable;

import java.io.Serializable;
import java.util.function.Function;

/** A bad row of Rust's, in the types of the public API. */
public final class ReportedTask implements FailedTask {
    /** The constructor of {@link Task}, which only the API can reach. */
    public interface ToTask extends Function<TaskRecord, Task>, Serializable {}

    private final BadRow row;
    private final @Nullable ToTask toTask;

    ReportedTask(BadRow row, @Nullable ToTask toTask) {
        this.row = row;
        this.toTask = toTask;
    }

    @Override
    public String getErrorMessage() {
        return row.reason;
    }

    @Override
    public String getCode() {
        return row.code;
    }

    @Override
    public String getQueue() {
        return row.queue;
    }

    @Override
    public @Nullable String getTaskId() {
        byte[] id = requireNonNull(row.record).taskId;
        return id == null ? null : new String(id, UTF_8);
    }

    @Override
    public Task getTask() {
        TaskRecord task = requireNonNull(row.record).copy();
        task.queue = null;
        task.taskId = null;
        task.key = null;
        task.keyOwner = null;
        task.problemDetail = null;
        task.wholeBodyBytes = null;
        task.batchRows = 0;
        task.checked = false;
        return requireNonNull(toTask).apply(task);
    }

    @Override
    public String toJson() {
        return row.deadLetter;
    }

    @Override
    public String toString() {
        return row.reason;
    }
}
