package dev.flinknative.cloudtasks.internal.files;

import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;

/** Lines in a private temporary file. It is no channel, which an interrupt would close. */
final class Spool implements Closeable {
    private final File path;
    private final RandomAccessFile file;

    /** That of the whole lines. A write that failed may have left part of one behind them. */
    private long size;

    Spool() throws IOException {
        path = Files.createTempFile("flink-cloud-tasks-", ".jsonl").toFile();
        file = new RandomAccessFile(path, "rw");
        // Where an open file can be deleted, not even a kill leaves the rows behind.
        var unused = path.delete();
    }

    void add(byte[] lines) throws IOException {
        file.write(lines);
        size += lines.length;
    }

    long size() {
        return size;
    }

    void copyTo(OutputStream out) throws IOException {
        byte[] chunk = new byte[64 << 10];
        file.seek(0);
        for (long left = size; left > 0; left -= chunk.length) {
            int length = (int) Math.min(left, chunk.length);
            file.readFully(chunk, 0, length);
            out.write(chunk, 0, length);
        }
    }

    @Override
    public void close() throws IOException {
        file.close();
        Files.deleteIfExists(path.toPath());
    }
}
