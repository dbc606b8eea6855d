package dev.flinknative.cloudtasks.internal.element;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.DestinationResolver;
import dev.flinknative.cloudtasks.Extractor;
import dev.flinknative.cloudtasks.QueueDestination;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;
import dev.flinknative.cloudtasks.internal.writer.RecordMapper;
import dev.flinknative.cloudtasks.internal.writer.Unreadable;

import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.jspecify.annotations.Nullable;

import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/** Runs the functions that a builder was given. */
public final class ElementMapper<T> implements RecordMapper<T> {
    private static final long serialVersionUID = 1L;

    /** Runs the serializer. Null skips the element. */
    public interface TaskReader<T> extends Serializable {
        @Nullable TaskRecord read(T element, Unreadable unreadable) throws IOException;
    }

    private final CloudTasksSerializationSchema<? super T> serializer;
    private final TaskReader<T> task;
    private final @Nullable DestinationResolver<? super T> resolver;
    private final List<FieldReader<T, ?>> fields;
    private final @Nullable Extractor<? super T, String> key;
    private final @Nullable Extractor<? super T, Boolean> cancels;

    @SuppressWarnings("NullAway.Init")
    private transient Unreadable unreadable;

    public ElementMapper(
            CloudTasksSerializationSchema<? super T> serializer,
            TaskReader<T> task,
            @Nullable DestinationResolver<? super T> resolver,
            Collection<FieldReader<T, ?>> fields,
            @Nullable Extractor<? super T, String> key,
            @Nullable Extractor<? super T, Boolean> cancels) {
        this.serializer = serializer;
        this.task = task;
        this.resolver = resolver;
        this.fields = new ArrayList<>(fields);
        this.key = key;
        this.cancels = cancels;
    }

    @Override
    public void open(SerializationSchema.InitializationContext context, Unreadable unreadable)
            throws Exception {
        this.unreadable = unreadable;
        serializer.open(context);
    }

    @Override
    public @Nullable TaskRecord map(T element, SinkWriter.Context context) {
        TaskRecord record = readTask(element);
        if (record == null) {
            return null;
        }
        if (resolver != null) {
            try {
                QueueDestination queue = resolver.resolve(element, context);
                record.queue = queue == null ? null : queue.getName();
            } catch (Exception e) {
                unreadable.threw(record, "destinationResolver()", e, () -> element);
            }
        }
        for (FieldReader<T, ?> field : fields) {
            field.read(element, record, unreadable);
        }
        return record;
    }

    /** An element whose key cannot be read has none here, and {@link #map} makes it a bad row. */
    @Override
    public byte @Nullable [] key(T element) {
        try {
            String text = key == null ? null : key.extract(element);
            return text == null ? null : text.getBytes(UTF_8);
        } catch (Exception e) {
            return null;
        }
    }

    @Override
    public @Nullable String keyShape() {
        return key == null ? null : "keyExtractor()";
    }

    private @Nullable TaskRecord readTask(T element) {
        String source = "keyExtractor()";
        try {
            if (key != null && key.extract(element) == null) {
                TaskRecord unread = new TaskRecord();
                unreadable.note(
                        unread,
                        "keyExtractor() returned null; give each element a key",
                        () -> element);
                return unread;
            }
            source = "cancelWhen()";
            if (cancels != null && Boolean.TRUE.equals(cancels.extract(element))) {
                return null;
            }
            source = "serializer()";
            return task.read(element, unreadable);

        } catch (Exception e) {
            TaskRecord unread = new TaskRecord();
            unreadable.threw(unread, source, e, () -> element);
            return unread;
        }
    }
}
