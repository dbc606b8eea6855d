package dev.flinknative.cloudtasks.internal.writer;

import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.Task;
import dev.flinknative.cloudtasks.internal.bridge.Description;
import dev.flinknative.cloudtasks.internal.bridge.Options;
import dev.flinknative.cloudtasks.internal.bridge.Plan;
import dev.flinknative.cloudtasks.internal.bridge.Planned;
import dev.flinknative.cloudtasks.internal.bridge.Replays;
import dev.flinknative.cloudtasks.internal.bridge.Subtask;
import dev.flinknative.cloudtasks.internal.failure.KeepsBadRows;
import dev.flinknative.cloudtasks.internal.failure.UsesDetail;
import dev.flinknative.cloudtasks.internal.files.JsonLinesFolder;

import org.apache.flink.api.common.JobInfo;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.jspecify.annotations.Nullable;

import java.io.Serializable;
import java.time.Duration;
import java.util.UUID;

/** All that a builder or a table says about its sink, but for how it reads an element. */
public final class SinkSpec implements Serializable {
    private static final long serialVersionUID = 1L;

    public final Options options;
    public final Description description;

    /** Null where the machine that plans the job cannot load the library. */
    public final @Nullable Planned planned;

    final FailureHandler failureHandler;

    /** Null for a table, whose handlers never ask for a {@link Task}. */
    final ReportedTask.@Nullable ToTask toTask;

    private final String id = UUID.randomUUID().toString();
    private @Nullable String checkpointFolder;
    private transient @Nullable Runnable beforeJoining;

    /** Completes the description, and checks it. */
    public SinkSpec(
            Options options,
            Description description,
            FailureHandler failureHandler,
            ReportedTask.@Nullable ToTask toTask) {
        this.options = options;
        this.description = description;
        // A dry run prints its bad rows, and must not so much as open a store for real ones.
        this.failureHandler = isDryRun() ? FailureHandler.logAndDrop() : failureHandler;
        this.toTask = toTask;
        options.addTo(description);
        description.detail = UsesDetail.of(this.failureHandler);
        description.keepsBadRows = failureHandler instanceof KeepsBadRows;
        var unused = newAuditLog();
        planned = Plan.check(description);
    }

    public boolean isDryRun() {
        return "true".equals(options.text("sink.dry-run"));
    }

    /** Whether the writer is to hear what happens to held tasks. */
    public boolean wantsHoldNews() {
        return isDryRun() || options.text("sink.audit.path") != null;
    }

    /** Checks the path in a dry run too, which writes no log. */
    @Nullable JsonLinesFolder newAuditLog() {
        String path = options.text("sink.audit.path");
        JsonLinesFolder log = path == null ? null : JsonLinesFolder.ofAuditLog(path);
        return isDryRun() ? null : log;
    }

    public boolean isExactlyOnce() {
        return "exactly-once".equals(options.text("sink.delivery-guarantee"));
    }

    /** Null means that no task is held. */
    public @Nullable Duration leadTime() {
        return options.duration("sink.schedule.lead-time");
    }

    /** Adds a check that {@link #join} makes first. */
    public void beforeJoining(Runnable check) {
        beforeJoining = check;
    }

    /** Notes how the job runs and checkpoints, and checks the sink against that. */
    public void join(DataStream<?> input) {
        if (beforeJoining != null) {
            beforeJoining.run();
        }
        description.job = JobFacts.of(input);
        checkpointFolder =
                input.getExecutionEnvironment()
                        .getConfiguration()
                        .get(CheckpointingOptions.CHECKPOINTS_DIRECTORY);
        Plan.check(description);
    }

    /** Null if the job keeps its checkpoints in the JobManager's memory. */
    public @Nullable String checkpointFolder() {
        return checkpointFolder;
    }

    /** The description for one subtask's writer or committer. */
    public Description describe(
            JobInfo job, TaskInfo task, MetricGroup operator, @Nullable Replays replays) {
        Description running = description.copy();
        Subtask subtask = new Subtask();
        subtask.id =
                id + job.getJobId() + task.getIndexOfThisSubtask() + "#" + task.getAttemptNumber();
        subtask.index = task.getIndexOfThisSubtask();
        subtask.parallelism = task.getNumberOfParallelSubtasks();
        subtask.heapBytes = Runtime.getRuntime().maxMemory();
        subtask.replays = replays;
        running.subtask = subtask;
        String operatorName = operator.getAllVariables().get("<operator_name>");
        if (running.name == null && operatorName != null) {
            running.name = operatorName.replaceFirst(": (Writer|Committer)$", "");
        }
        return running;
    }
}
