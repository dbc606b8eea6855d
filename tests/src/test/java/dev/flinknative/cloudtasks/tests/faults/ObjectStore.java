package dev.flinknative.cloudtasks.tests.faults;

import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.fs.local.LocalFileSystem;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.util.concurrent.atomic.AtomicLong;

/**
 * {@code objects:///FOLDER} is a local folder that acts as an object store: it cannot sync, and a
 * file exists only once it is closed. In a folder named {@code full}, closing fails, and in {@code
 * torn}, writing. One named {@code read-only} takes no file.
 */
public final class ObjectStore extends LocalFileSystem implements FileSystemFactory {
    static final AtomicLong MOST_OPEN = new AtomicLong();
    private static final AtomicLong OPEN = new AtomicLong();

    @Override
    public String getScheme() {
        return "objects";
    }

    @Override
    public FileSystem create(URI uri) {
        return this;
    }

    @Override
    public FSDataOutputStream create(Path path, WriteMode mode) throws IOException {
        if (path.getParent().getName().equals("read-only")) {
            throw new IOException("Access is denied");
        }
        MOST_OPEN.accumulateAndGet(OPEN.incrementAndGet(), Math::max);
        ByteArrayOutputStream buffer = new ByteArrayOutputStream();
        return new FSDataOutputStream() {
            @Override
            public long getPos() {
                return buffer.size();
            }

            @Override
            public void write(int value) throws IOException {
                if (buffer.size() == 10 && path.getParent().getName().equals("torn")) {
                    throw new IOException("The upload broke");
                }
                buffer.write(value);
            }

            @Override
            public void flush() {}

            @Override
            public void sync() {
                throw new UnsupportedOperationException();
            }

            @Override
            public void close() throws IOException {
                OPEN.decrementAndGet();
                if (buffer.size() > 0 && path.getParent().getName().equals("full")) {
                    throw new IOException("The bucket is full");
                }
                Files.write(pathToFile(path).toPath(), buffer.toByteArray());
            }
        };
    }
}
