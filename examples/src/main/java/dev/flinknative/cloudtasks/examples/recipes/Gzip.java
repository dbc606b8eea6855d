package dev.flinknative.cloudtasks.examples.recipes;

import org.apache.flink.table.functions.ScalarFunction;
import org.jspecify.annotations.Nullable;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.zip.GZIPOutputStream;

/** A SQL function that compresses a text's UTF-8. */
public final class Gzip extends ScalarFunction {
    private static final long serialVersionUID = 1L;

    public byte @Nullable [] eval(@Nullable String text) throws IOException {
        if (text == null) {
            return null;
        }
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream gzip = new GZIPOutputStream(packed)) {
            gzip.write(text.getBytes(StandardCharsets.UTF_8));
        }
        return packed.toByteArray();
    }
}
