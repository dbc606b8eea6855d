package dev.flinknative.cloudtasks;

import static java.util.Objects.requireNonNull;

import dev.flinknative.cloudtasks.internal.bridge.Field;

import org.apache.flink.api.common.serialization.SerializationSchema;
import org.jspecify.annotations.Nullable;

/** Tasks for App Engine, from {@link CloudTasksSerializationSchema#appEngineTarget}. */
public final class AppEngineTarget<T> extends Target<T, AppEngineTarget<T>> {
    private static final long serialVersionUID = 1L;

    private AppEngineTarget(String relativeUri, @Nullable SerializationSchema<T> body) {
        super(true, relativeUri, body);
    }

    /** Gives each element its own path and query, which are sent as they are. */
    public AppEngineTarget<T> withRelativeUri(Extractor<? super T, String> uri) {
        return with(Field.URL, "withRelativeUri()", uri, (record, value) -> record.url = value);
    }

    /** Sends every task to this service, version or instance. */
    public AppEngineTarget<T> withRouting(AppEngineRouting routing) {
        return withFixed(routing::applyTo);
    }

    /** Chooses the routing for each element. */
    public AppEngineTarget<T> withRouting(Extractor<? super T, AppEngineRouting> routing) {
        return with(Field.ROUTING, "withRouting()", routing, (record, to) -> to.applyTo(record));
    }

    /** Returns this target, which is a schema already. */
    public CloudTasksSerializationSchema<T> build() {
        return this;
    }

    /** The first step, which settles the body and so the element's type. */
    public static final class Start {
        private final String relativeUri;

        Start(String relativeUri) {
            this.relativeUri = relativeUri;
        }

        /** Serializes each element as the body. Give its Content-Type in a header. */
        public <T> AppEngineTarget<T> withBody(SerializationSchema<T> body) {
            return new AppEngineTarget<>(relativeUri, requireNonNull(body, "body"));
        }

        /** Sends no body, whatever the method. */
        public <T> AppEngineTarget<T> withoutBody() {
            return new AppEngineTarget<>(relativeUri, null);
        }
    }
}
