package dev.flinknative.cloudtasks.internal.failure;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

import java.io.IOException;
import java.io.Serializable;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.UUID;

/** Ends its file at each flush, since an object store keeps nothing of a file that is open. */
public final class DeadLetterFolder implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("uuuuMMdd'T'HHmmss'Z'").withZone(ZoneOffset.UTC);

    private final Path folder;
    private transient @Nullable OpenFile file;

    public DeadLetterFolder(String folder) {
        if (folder.isBlank()) {
            throw new IllegalArgumentException(
                    "The dead-letter path is empty. Name a folder, such as"
                            + " gs://bucket/dead-letters.");
        }
        this.folder = new Path(folder.strip());
        if (isRelative(this.folder)) {
            throw new IllegalArgumentException(
                    "The dead-letter path '"
                            + folder.strip()
                            + "' is relative, so letters would land in the working folder of each"
                            + " TaskManager, and may go with it. Name a shared folder, such as"
                            + " gs://bucket/dead-letters or file:///mnt/dead-letters.");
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
            new OpenFile(folder).discard();
        } catch (IOException e) {
            throw cannotWrite(e);
        }
    }

    public void write(String line) throws IOException {
        try {
            if (file == null) {
                file = new OpenFile(folder);
            }
            file.stream.write((line + "\n").getBytes(UTF_8));
        } catch (IOException e) {
            // Its last line may be torn, so the file stays hidden.
            IOUtils.closeQuietly(file == null ? null : file.stream);
            file = null;
            throw cannotWrite(e);
        }
    }

    public void flush() throws IOException {
        OpenFile ending = file;
        file = null;
        try {
            if (ending != null) {
                ending.publish();
            }
        } catch (IOException e) {
            throw cannotWrite(e);
        }
    }

    private IOException cannotWrite(IOException cause) {
        return new IOException(
                "Cannot write dead letters to "
                        + folder
                        + ": "
                        + cause.getMessage()
                        + ". Check the path ('sink.dead-letter.path'), the permission to write"
                        + " there, and that Flink has the file system's plugin.",
                cause);
    }

    /** Hidden until it is whole, so that no reader sees half a line. */
    private static final class OpenFile {
        private final FileSystem files;
        private final Path hidden;
        private final Path visible;
        private final FSDataOutputStream stream;

        OpenFile(Path folder) throws IOException {
            String name = TIME.format(Instant.now()) + "-" + UUID.randomUUID();
            files = folder.getFileSystem();
            hidden = new Path(folder, "." + name + ".inprogress");
            visible = new Path(folder, name + ".jsonl");
            stream = files.create(hidden, FileSystem.WriteMode.NO_OVERWRITE);
        }

        void discard() throws IOException {
            stream.close();
            files.delete(hidden, false);
        }

        void publish() throws IOException {
            try (stream) {
                stream.flush();
                sync();
            }
            if (!files.rename(hidden, visible)) {
                throw new IOException(hidden.getName() + " cannot be renamed");
            }
        }

        private void sync() throws IOException {
            try {
                stream.sync();
            } catch (UnsupportedOperationException expected) {
                // An object store may refuse. There, closing is what stores the file.
            }
        }
    }
}
