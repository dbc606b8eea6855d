package dev.flinknative.cloudtasks.internal.writer;

import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;

import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.jspecify.annotations.Nullable;

import java.io.Serializable;

/** Reads a task out of a stream's element. DataStream and SQL differ in nothing else. */
public interface RecordMapper<T> extends Serializable {
    void open(SerializationSchema.InitializationContext context, Unreadable unreadable)
            throws Exception;

    /**
     * Returns null to skip the element. An exception from a user's code or a format comes back as a
     * record with a {@link TaskRecord#problem}.
     */
    @Nullable TaskRecord map(T element, SinkWriter.Context context);

    /**
     * The key of a held task, in bytes that are the same in every release. Null means that the
     * element has none. With a key, a null from {@link #map} cancels the key's task.
     */
    default byte @Nullable [] key(T element) throws Exception {
        return null;
    }

    /**
     * What keys are made of, or null if elements have none. State keeps this text, and is refused
     * under another, so it is the same in every release.
     */
    default @Nullable String keyShape() {
        return null;
    }

    /** What tells these keys from another sink's in a task's name. Null leaves that to the uid. */
    default @Nullable String keyOwner() {
        return null;
    }
}
