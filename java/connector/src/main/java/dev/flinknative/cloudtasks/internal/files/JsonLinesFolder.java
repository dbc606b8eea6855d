package dev.flinknative.cloudtasks.internal.files;

import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.jspecify.annotations.Nullable;

import java.io.IOException;
import java.io.Serializable;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.UUID;
import java.util.concurrent.Semaphore;

/**
 * Gathers lines on the local disk, and stores them as one file at each flush. An object store keeps
 * nothing of a file that is open, and on {@code gs://} such a file takes 73 MiB of heap.
 */
public final class JsonLinesFolder implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("uuuuMMdd'T'HHmmss'Z'").withZone(ZoneOffset.UTC);

    /** The temp folder may be in memory. */
    private static final long LARGEST_FILE = 16 << 20;

    /** One open file for each 512 MiB of heap. */
    private static final Semaphore OPEN_FILES =
            new Semaphore(
                    (int) Math.min(64, Math.max(1, Runtime.getRuntime().maxMemory() >> 29)), true);

    private final Path folder;
    private final String contents;
    private final String option;
    private transient @Nullable Spool spool;

    public static JsonLinesFolder ofDeadLetters(String folder) {
        return new JsonLinesFolder(folder, "dead-letter", "dead letters", "dead-letters");
    }

    public static JsonLinesFolder ofAuditLog(String folder) {
        return new JsonLinesFolder(folder, "audit", "the audit log", "audit");
    }

    private JsonLinesFolder(String folder, String kind, String contents, String example) {
        if (folder.isBlank()) {
            throw new IllegalArgumentException(
                    String.format(
                            "The %s path is empty. Name a folder, such as gs://bucket/%s.",
                            kind, example));
        }
        this.folder = new Path(folder.strip());
        this.contents = contents;
        option = "sink." + kind + ".path";
        if (isRelative(this.folder)) {
            throw new IllegalArgumentException(
                    String.format(
                            "The %s path '%s' is relative, so %s would land in the working folder"
                                + " of each TaskManager, and may go with it. Name a shared folder,"
                                + " such as gs://bucket/%4$s or file:///mnt/%4$s.",
                            kind, folder.strip(), contents, example));
        }
    }

    /** In {@code file://letters/today}, Flink takes the first folder for a host and ignores it. */
    private static boolean isRelative(Path path) {
        String host = path.toUri().getAuthority();
        if (host == null || host.equals("localhost")) {
            return !path.isAbsolute();
        }
        return "file".equalsIgnoreCase(path.toUri().getScheme());
    }

    /** Writes a file, since that a folder exists does not show that it can be written. */
    public void open() throws IOException {
        try {
            folder.getFileSystem().mkdirs(folder);
            folder.getFileSystem().delete(storeHidden(newName(), null), false);
        } catch (IOException e) {
            throw cannotWrite(e);
        }
    }

    public void write(byte[] wholeLines) throws IOException {
        if (spool == null) {
            spool = new Spool();
        }
        spool.add(wholeLines);
        if (spool.size() >= LARGEST_FILE) {
            flush();
        }
    }

    public void flush() throws IOException {
        if (spool == null) {
            return;
        }
        try (Spool ending = spool) {
            spool = null;
            String name = newName();
            Path hidden = storeHidden(name, ending);
            if (!folder.getFileSystem().rename(hidden, new Path(folder, name + ".jsonl"))) {
                throw new IOException(hidden.getName() + " cannot be renamed");
            }
        } catch (IOException e) {
            throw cannotWrite(e);
        }
    }

    private static String newName() {
        return TIME.format(Instant.now()) + "-" + UUID.randomUUID();
    }

    /** Hidden until it is whole, so that no reader sees half a line. */
    private Path storeHidden(String name, @Nullable Spool content) throws IOException {
        Path hidden = new Path(folder, "." + name + ".inprogress");
        try {
            OPEN_FILES.acquire();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IOException("Interrupted while other subtasks stored theirs", e);
        }
        try (FSDataOutputStream file =
                folder.getFileSystem().create(hidden, FileSystem.WriteMode.NO_OVERWRITE)) {
            if (content != null) {
                content.copyTo(file);
                file.flush();
                sync(file);
            }
        } finally {
            OPEN_FILES.release();
        }
        return hidden;
    }

    private static void sync(FSDataOutputStream file) throws IOException {
        try {
            file.sync();
        } catch (UnsupportedOperationException expected) {
            // An object store may refuse. There, closing is what stores the file.
        }
    }

    private IOException cannotWrite(IOException cause) {
        return new IOException(
                String.format(
                        "Cannot write %s to %s: %s. Check the path ('%s'), the permission to write"
                                + " there, and that Flink has the file system's plugin.",
                        contents, folder, cause.getMessage(), option),
                cause);
    }
}
