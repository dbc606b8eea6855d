package dev.flinknative.cloudtasks;

import static java.util.Objects.requireNonNull;

import dev.flinknative.cloudtasks.internal.bridge.Field;

import org.apache.flink.api.common.serialization.SerializationSchema;
import org.jspecify.annotations.Nullable;

/** Tasks for an HTTP endpoint, from {@link CloudTasksSerializationSchema#httpTarget}. */
public final class HttpTarget<T> extends Target<T, HttpTarget<T>> {
    private static final long serialVersionUID = 1L;

    private HttpTarget(@Nullable String url, @Nullable SerializationSchema<T> body) {
        super(false, url, body);
    }

    /**
     * Gives each element its own URL, which is sent as it is. Put untrusted values in through
     * {@link #withUrlVariable}, and see {@link CloudTasksSinkBuilder#allowedHosts}.
     */
    public HttpTarget<T> withUrl(Extractor<? super T, String> url) {
        return with(Field.URL, "withUrl()", url, (record, value) -> record.url = value);
    }

    /** Has Cloud Tasks add an ID token whose audience is the task's URL without its query. */
    public HttpTarget<T> withOidcToken(String serviceAccountEmail) {
        return withOidcToken(serviceAccountEmail, null);
    }

    /** Has Cloud Tasks add an ID token. For Cloud Run, the audience is the service's root URL. */
    public HttpTarget<T> withOidcToken(String serviceAccountEmail, @Nullable String audience) {
        return withFixed(
                record -> {
                    record.oidcEmail = requireNonNull(serviceAccountEmail, "serviceAccountEmail");
                    record.oidcAudience = audience;
                });
    }

    /** Has Cloud Tasks add an access token for a Google API, with the cloud-platform scope. */
    public HttpTarget<T> withOAuthToken(String serviceAccountEmail) {
        return withOAuthToken(serviceAccountEmail, null);
    }

    /** Has Cloud Tasks add an access token for a Google API. */
    public HttpTarget<T> withOAuthToken(String serviceAccountEmail, @Nullable String scope) {
        return withFixed(
                record -> {
                    record.oauthEmail = requireNonNull(serviceAccountEmail, "serviceAccountEmail");
                    record.oauthScope = scope;
                });
    }

    /** The first step, which settles the body and so the element's type. */
    public static final class Start {
        private final @Nullable String url;

        Start(@Nullable String url) {
            this.url = url;
        }

        /** Serializes each element as the body. Give its Content-Type in a header. */
        public <T> HttpTarget<T> withBody(SerializationSchema<T> body) {
            return new HttpTarget<>(url, requireNonNull(body, "body"));
        }

        /** Sends no body, whatever the method. */
        public <T> HttpTarget<T> withoutBody() {
            return new HttpTarget<>(url, null);
        }
    }
}
