package dev.flinknative.cloudtasks.internal.element;

import static java.util.Objects.requireNonNull;

import dev.flinknative.cloudtasks.Extractor;
import dev.flinknative.cloudtasks.internal.bridge.Field;
import dev.flinknative.cloudtasks.internal.bridge.RowField;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;
import dev.flinknative.cloudtasks.internal.writer.Unreadable;

import java.io.Serializable;
import java.util.function.BiConsumer;

/** Reads one field of a task from each element, through a user's function. */
public final class FieldReader<T, R> implements Serializable {
    private static final long serialVersionUID = 1L;

    /** Puts a value into the record. */
    public interface Setter<R> extends BiConsumer<TaskRecord, R>, Serializable {}

    public final RowField field;
    private final Extractor<? super T, R> extractor;
    private final Setter<R> setter;

    /** The source is what messages call the function. */
    public FieldReader(
            Field field, String source, Extractor<? super T, R> extractor, Setter<R> setter) {
        this.field = new RowField(field, source);
        this.extractor = requireNonNull(extractor, source);
        this.setter = setter;
    }

    /** Leaves the record as it is for a null. Never throws, so that the other fields are read. */
    public void read(T element, TaskRecord record, Unreadable unreadable) {
        try {
            R value = extractor.extract(element);
            if (value != null) {
                setter.accept(record, value);
            }
        } catch (Exception e) {
            unreadable.threw(record, field.source, e, () -> element);
        }
    }
}
