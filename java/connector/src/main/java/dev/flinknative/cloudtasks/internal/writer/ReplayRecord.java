package dev.flinknative.cloudtasks.internal.writer;

import dev.flinknative.cloudtasks.internal.bridge.ReplayNews;
import dev.flinknative.cloudtasks.internal.bridge.Replays;
import dev.flinknative.cloudtasks.internal.workaround.JobMemory;

import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;

/**
 * Keeps on the JobManager that a row has failed the job, and which restarts have sent tasks since.
 * All sinks of a job share it, since a restart replays them all. Rust judges it.
 */
public final class ReplayRecord {
    private static final Logger LOG = LoggerFactory.getLogger(ReplayRecord.class);
    private static final String CAUSE = "cause";

    private final JobMemory memory;

    /** The key of this restart, under which is the time at which it sent. */
    private final String attempt;

    public ReplayRecord(Object context, TaskInfo task) {
        memory = new JobMemory("cloud-tasks-replays", context);
        attempt = String.valueOf(task.getAttemptNumber());
    }

    /** Null unless this is a restart that a row has caused. */
    @Nullable Replays read() {
        Map<String, String> entries = attempt.equals("0") ? new HashMap<>() : update(Map.of());
        String cause = entries.remove(CAUSE);
        if (cause == null) {
            return null;
        }
        entries.remove(attempt);
        Replays replays = new Replays();
        replays.cause = cause;
        replays.count = entries.size();
        replays.latestMillis = entries.values().stream().mapToLong(Long::parseLong).max().orElse(0);
        return replays;
    }

    /** Notes a failure that a restart will meet again. */
    void blameRow(Exception failure) {
        if (ExceptionUtils.findThrowable(failure, InterruptedException.class).isEmpty()) {
            update(Map.of(CAUSE, failure.toString()));
        }
    }

    void note(ReplayNews news) {
        if (news == ReplayNews.MAY_DOUBLE) {
            update(Map.of(attempt, String.valueOf(System.currentTimeMillis())));
        } else if (news == ReplayNews.HARMLESS) {
            update(Map.of(attempt, ""));
        } else if (news == ReplayNews.PASSED) {
            Map<String, String> entries = update(Map.of());
            entries.replaceAll((key, value) -> "");
            update(entries);
        }
    }

    private Map<String, String> update(Map<String, String> entries) {
        try {
            return memory.update(entries);
        } catch (IOException e) {
            if (ExceptionUtils.findThrowable(e, InterruptedException.class).isPresent()) {
                Thread.currentThread().interrupt();
            } else {
                LOG.warn("Cannot count restarts, so each may create its tasks again.", e);
            }
            return new HashMap<>();
        }
    }
}
