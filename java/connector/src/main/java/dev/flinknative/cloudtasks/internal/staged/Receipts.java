package dev.flinknative.cloudtasks.internal.staged;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import java.io.IOException;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.UUID;

/**
 * Files beside the checkpoints, each saying that all that one writer staged was committed. Flink
 * takes a stop's savepoint before the last commit, so the savepoint cannot say it. Without its
 * receipt a task is sent again or is in doubt, so trouble with one never fails the job.
 */
public final class Receipts {
    private static final Logger LOG = LoggerFactory.getLogger(Receipts.class);

    private final Map<String, Boolean> found = new HashMap<>();
    private final Set<String> withheld = new HashSet<>();

    /** A path that no other writer has. It is empty for a job that has no checkpoint folder. */
    static String newPath(@Nullable String checkpointFolder) {
        return checkpointFolder == null
                ? ""
                : new Path(checkpointFolder, "cloud-tasks-receipts/" + UUID.randomUUID())
                        .toString();
    }

    /** Whether it has tasks that may not exist yet. */
    public boolean leavesTasks(Staged staged) {
        return !staged.isEndMark() && !exists(staged.receipt);
    }

    private boolean exists(String receipt) {
        return !receipt.isEmpty() && found.computeIfAbsent(receipt, Receipts::lookFor);
    }

    /** For a writer of whose tasks some were left out. */
    void withhold(String receipt) {
        withheld.add(receipt);
    }

    void write(String receipt) {
        if (withheld.contains(receipt) || exists(receipt)) {
            return;
        }
        Path path = new Path(receipt);
        try (OutputStream file =
                path.getFileSystem().create(path, FileSystem.WriteMode.OVERWRITE)) {
            file.write("{\"version\":1}\n".getBytes(UTF_8));
        } catch (IOException | RuntimeException e) {
            LOG.warn(
                    "All staged tasks exist, but their receipt {} cannot be written. If a restore"
                            + " finds them in doubt, use 'assume-committed'.",
                    receipt,
                    e);
        }
    }

    private static boolean lookFor(String receipt) {
        try {
            Path path = new Path(receipt);
            return path.getFileSystem().exists(path);
        } catch (IOException | RuntimeException e) {
            LOG.warn("Cannot look for the receipt {}, so its tasks are sent again.", receipt, e);
            return false;
        }
    }
}
