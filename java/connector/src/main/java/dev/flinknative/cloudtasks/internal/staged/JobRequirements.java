package dev.flinknative.cloudtasks.internal.staged;

import dev.flinknative.cloudtasks.internal.writer.RuntimeMode;

import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.streaming.api.environment.CheckpointConfig;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

import java.util.regex.Pattern;

/** What exactly-once needs of the job around it. */
public final class JobRequirements {
    private static final Pattern FAULTY_RELEASES =
            Pattern.compile("(1\\.20\\.[01]|2\\.0\\.0)(\\D.*)?");

    private JobRequirements() {}

    public static void requireSoundCommitter() {
        String release = EnvironmentInformation.getVersion();
        require(
                !FAULTY_RELEASES.matcher(release).matches(),
                "cannot run on Flink "
                        + release
                        + ", whose committer can lose or refuse staged tasks on a restore. Use"
                        + " Flink 1.20.2, 2.0.1 or a later release, or at-least-once with"
                        + " task ids.");
    }

    public static void requireCheckpoints(StreamExecutionEnvironment job) {
        CheckpointConfig checkpoints = job.getCheckpointConfig();
        require(
                !RuntimeMode.isBatch(job),
                "cannot run in batch mode, where a writer that runs again would give its tasks new"
                        + " names. Use at-least-once with task ids ('task-id' metadata or"
                        + " taskIdExtractor), or set 'execution.runtime-mode' to STREAMING.");
        require(
                checkpoints.isCheckpointingEnabled(),
                "needs checkpointing, since tasks are created when a checkpoint completes. Set"
                        + " 'execution.checkpointing.interval'.");
        require(
                checkpoints.getCheckpointingConsistencyMode() == CheckpointingMode.EXACTLY_ONCE,
                "needs exactly-once checkpoints, or a restore would stage some records twice. Set"
                        + " 'execution.checkpointing.mode' to EXACTLY_ONCE.");
        require(
                job.getConfiguration()
                        .get(CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH),
                "needs a checkpoint after the last record, or that record's task is never created."
                        + " Set '"
                        + CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH.key()
                        + "' to true.");
        require(
                checkpoints.getCheckpointIntervalDuringBacklog() != Long.MAX_VALUE,
                "needs checkpoints during a backlog too, or staged tasks pile up and expire. Remove"
                        + " '"
                        + CheckpointingOptions.CHECKPOINTING_INTERVAL_DURING_BACKLOG.key()
                        + "', or set it above zero.");
    }

    private static void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new IllegalArgumentException("An exactly-once Cloud Tasks sink " + otherwise);
        }
    }
}
