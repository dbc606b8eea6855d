package dev.flinknative.cloudtasks;

import static java.util.Objects.requireNonNull;

import dev.flinknative.cloudtasks.internal.bridge.BodyMethods;
import dev.flinknative.cloudtasks.internal.bridge.Description;
import dev.flinknative.cloudtasks.internal.bridge.Detail;
import dev.flinknative.cloudtasks.internal.bridge.Field;
import dev.flinknative.cloudtasks.internal.bridge.Pair;
import dev.flinknative.cloudtasks.internal.bridge.RecordFields;
import dev.flinknative.cloudtasks.internal.bridge.RowField;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;
import dev.flinknative.cloudtasks.internal.element.FieldReader;
import dev.flinknative.cloudtasks.internal.writer.Unreadable;

import org.apache.flink.api.common.serialization.SerializationSchema;
import org.jspecify.annotations.Nullable;

import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * What HTTP and App Engine targets share. A target is immutable: each {@code with} method returns a
 * new one. Where a part is both fixed and read from the element, the element's wins unless it is
 * null.
 *
 * @param <T> the element
 * @param <S> the target's own type
 */
public abstract class Target<T, S extends Target<T, S>>
        implements CloudTasksSerializationSchema<T>, Cloneable {
    private static final long serialVersionUID = 1L;

    private final @Nullable SerializationSchema<T> body;
    private TaskRecord fixed = new TaskRecord();
    private List<FieldReader<T, ?>> fields = new ArrayList<>();
    private Set<String> variables = new LinkedHashSet<>();
    private transient @Nullable BodyMethods methods;

    Target(boolean appEngine, @Nullable String address, @Nullable SerializationSchema<T> body) {
        fixed.appEngine = appEngine;
        fixed.urlTemplate = address;
        this.body = body;
    }

    /** The default is POST. For a method that carries no body, the element is not serialized. */
    public S withMethod(HttpMethod method) {
        return withFixed(record -> record.method = requireNonNull(method, "method").name());
    }

    /** Chooses the method for each element. */
    public S withMethod(Extractor<? super T, HttpMethod> method) {
        return with(Field.METHOD, "withMethod()", method, (r, value) -> r.method = value.name());
    }

    /**
     * Adds a header to every task. For a secret, see {@link CloudTasksSinkBuilder#secretHeader}.
     */
    public S withHeader(String name, String value) {
        return withFixed(record -> record.headers.add(new Pair(name, value)));
    }

    /** Adds each element's headers, which replace fixed ones whose names match in any case. */
    public S withHeaders(Extractor<? super T, Map<String, String>> headers) {
        return with(
                Field.HEADERS,
                "withHeaders()",
                headers,
                (r, map) -> map.forEach((name, value) -> r.headers.add(new Pair(name, value))));
    }

    /**
     * Fills the placeholder {@code {name}}. The value is percent-encoded, so it may be untrusted. A
     * null, and a path segment that comes out empty, {@code .} or {@code ..}, make a bad row.
     */
    public S withUrlVariable(String name, Extractor<? super T, String> value) {
        Set<String> names = new LinkedHashSet<>(variables);
        if (!names.add(requireNonNull(name, "name"))) {
            throw new IllegalArgumentException(
                    "withUrlVariable() was called twice for '" + name + "'. Keep one.");
        }
        S next =
                with(
                        Field.URL_VARIABLE,
                        "withUrlVariable()",
                        value,
                        (r, text) -> r.urlVariables.add(new Pair(name, text)));
        ((Target<T, S>) next).variables = names;
        return next;
    }

    /** When each task is due. Null or a past time means now. */
    public S withScheduleTime(Extractor<? super T, Instant> time) {
        return with(Field.SCHEDULE_TIME, "withScheduleTime()", time, RecordFields::setScheduleTime);
    }

    /** How long Cloud Tasks waits for the handler's answer. */
    public S withDispatchDeadline(Duration deadline) {
        return withFixed(
                record ->
                        record.dispatchDeadlineMillis =
                                RecordFields.millis(requireNonNull(deadline, "deadline")));
    }

    /** Chooses the dispatch deadline for each element. */
    public S withDispatchDeadline(Extractor<? super T, Duration> deadline) {
        return with(
                Field.DISPATCH_DEADLINE,
                "withDispatchDeadline()",
                deadline,
                (r, value) -> r.dispatchDeadlineMillis = RecordFields.millis(value));
    }

    /** How Cloud Tasks retries the handler, in place of the queue's settings. */
    public S withRetry(TaskRetry retry) {
        return withFixed(retry::applyTo);
    }

    /** Chooses the retries for each element. A part that it leaves out is the fixed one. */
    public S withRetry(Extractor<? super T, TaskRetry> retry) {
        return with(Field.RETRY, "withRetry()", retry, (r, value) -> value.applyTo(r));
    }

    @Override
    public void open(SerializationSchema.InitializationContext context) throws Exception {
        if (body != null) {
            body.open(context);
        }
    }

    @Override
    public Task serialize(T element) throws IOException {
        TaskRecord record = read(element, fixed.copy(), new Unreadable(Detail.REASON));
        if (record.problem != null) {
            throw new IOException(record.problem);
        }
        return new Task(record);
    }

    /** Adds the element's own fields to the record, and a problem if one could not be read. */
    TaskRecord read(T element, TaskRecord record, Unreadable unreadable) {
        for (FieldReader<T, ?> field : fields) {
            field.read(element, record, unreadable);
        }
        if (methods == null) {
            methods = new BodyMethods();
        }
        if (body != null
                && methods.carriesBody(record.method == null ? fixed.method : record.method)) {
            try {
                record.body = body.serialize(element);
                if (record.body == null) {
                    unreadable.note(
                            record, "The schema of withBody() returned null", () -> element);
                }
            } catch (Exception e) {
                unreadable.threw(record, "The schema of withBody()", e, () -> element);
            }
        }
        return record;
    }

    /** Tells the checks what is fixed and what elements supply. */
    void describeTo(Description description) {
        description.fixed = fixed;
        description.columns.addAll(variables);
        if (body != null) {
            description.rowFields.add(new RowField(Field.BODY, "withBody()"));
        }
        fields.forEach(field -> description.rowFields.add(field.field));
    }

    S withFixed(Consumer<TaskRecord> change) {
        S next = copy();
        change.accept(((Target<T, S>) next).fixed);
        return next;
    }

    <R> S with(
            Field field,
            String source,
            Extractor<? super T, R> extractor,
            FieldReader.Setter<R> setter) {
        S next = copy();
        ((Target<T, S>) next).fields.add(new FieldReader<>(field, source, extractor, setter));
        return next;
    }

    @SuppressWarnings("unchecked")
    private S copy() {
        try {
            Target<T, S> copy = (Target<T, S>) clone();
            copy.fixed = fixed.copy();
            copy.fields = new ArrayList<>(fields);
            copy.methods = null;
            return (S) copy;
        } catch (CloneNotSupportedException e) {
            throw new AssertionError(e);
        }
    }
}
