package dev.flinknative.cloudtasks;

import static java.util.Objects.requireNonNull;

import dev.flinknative.cloudtasks.internal.bridge.Pair;
import dev.flinknative.cloudtasks.internal.bridge.RecordFields;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;

import org.jspecify.annotations.Nullable;

import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The request that Cloud Tasks is to make, and when. Nothing is checked here: a task that breaks a
 * rule of the service becomes a bad row in the sink.
 */
public final class Task {
    private final TaskRecord record;

    Task(TaskRecord record) {
        this.record = record;
    }

    /** Starts a task for any HTTP endpoint. */
    public static Builder httpBuilder() {
        return new Builder(false);
    }

    /** Starts a task for the App Engine app of the queue's project. */
    public static Builder appEngineBuilder() {
        return new Builder(true);
    }

    /** Starts a task from this one. */
    public Builder toBuilder() {
        return new Builder(toRecord());
    }

    public boolean isAppEngine() {
        return record.appEngine;
    }

    /** The URL or, for App Engine, the relative URI. */
    public @Nullable String getUrl() {
        return record.url;
    }

    public @Nullable String getUrlTemplate() {
        return record.urlTemplate;
    }

    public Map<@Nullable String, @Nullable String> getUrlVariables() {
        return toMap(record.urlVariables);
    }

    public HttpMethod getMethod() {
        return record.method == null ? HttpMethod.POST : HttpMethod.valueOf(record.method);
    }

    /** The headers as given. Of two names that differ only in case, the later is sent. */
    public Map<@Nullable String, @Nullable String> getHeaders() {
        return toMap(record.headers);
    }

    /** A copy of the body, which is empty if there is none. */
    public byte[] getBody() {
        return record.body == null ? new byte[0] : record.body.clone();
    }

    public @Nullable String getOidcServiceAccountEmail() {
        return record.oidcEmail;
    }

    public @Nullable String getOidcAudience() {
        return record.oidcAudience;
    }

    public @Nullable String getOAuthServiceAccountEmail() {
        return record.oauthEmail;
    }

    public @Nullable String getOAuthScope() {
        return record.oauthScope;
    }

    public AppEngineRouting getRouting() {
        return AppEngineRouting.of(record.service, record.version, record.instance);
    }

    public @Nullable Instant getScheduleTime() {
        return RecordFields.scheduleTime(record);
    }

    public @Nullable Duration getDispatchDeadline() {
        return RecordFields.duration(record.dispatchDeadlineMillis);
    }

    public TaskRetry getRetry() {
        return new TaskRetry(record);
    }

    /** A record that the caller may change. */
    TaskRecord toRecord() {
        return record.copy();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Task
                && Arrays.equals(record.toBytes(), ((Task) other).record.toBytes());
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(record.toBytes());
    }

    /** Shows no URL, header or body, since any of them may hold a secret. */
    @Override
    public String toString() {
        return (record.appEngine ? "App Engine " : "HTTP ") + getMethod() + " task";
    }

    private static Map<@Nullable String, @Nullable String> toMap(Iterable<Pair> pairs) {
        Map<@Nullable String, @Nullable String> map = new LinkedHashMap<>();
        for (Pair pair : pairs) {
            map.remove(pair.name);
            map.put(pair.name, pair.value);
        }
        return Collections.unmodifiableMap(map);
    }

    /** Builds a {@link Task}. A null leaves a part unset. */
    public static final class Builder {
        private final TaskRecord record;

        private Builder(boolean appEngine) {
            this(new TaskRecord());
            record.appEngine = appEngine;
        }

        private Builder(TaskRecord record) {
            this.record = record;
        }

        /** The URL or, for App Engine, the relative URI, sent as it is. */
        public Builder url(@Nullable String url) {
            record.url = url;
            return this;
        }

        /**
         * An address with {@code {name}} placeholders, used if there is no {@link #url}. For an
         * HTTP task, one that starts with {@code /} is appended to the URL instead.
         */
        public Builder urlTemplate(@Nullable String template) {
            record.urlTemplate = template;
            return this;
        }

        /** The value of a placeholder. The sink percent-encodes it, so it may be untrusted. */
        public Builder urlVariable(String name, @Nullable String value) {
            record.urlVariables.removeIf(variable -> name.equals(variable.name));
            record.urlVariables.add(new Pair(name, value));
            return this;
        }

        /** The default is POST. */
        public Builder method(HttpMethod method) {
            record.method = requireNonNull(method, "method").name();
            return this;
        }

        /** Replaces an earlier header of this name, in any case. A null makes a bad row. */
        public Builder header(@Nullable String name, @Nullable String value) {
            record.headers.add(new Pair(name, value));
            return this;
        }

        /** The array is not copied, so leave it unchanged while the task is in use. */
        public Builder body(byte @Nullable [] body) {
            record.body = body;
            return this;
        }

        /** For Cloud Run or your own endpoint. The default audience is the task's whole URL. */
        public Builder oidcToken(@Nullable String serviceAccountEmail, @Nullable String audience) {
            record.oidcEmail = serviceAccountEmail;
            record.oidcAudience = audience;
            return this;
        }

        /** For a Google API. The default scope is cloud-platform. */
        public Builder oauthToken(@Nullable String serviceAccountEmail, @Nullable String scope) {
            record.oauthEmail = serviceAccountEmail;
            record.oauthScope = scope;
            return this;
        }

        /** For an App Engine task only. */
        public Builder routing(AppEngineRouting routing) {
            routing.applyTo(record);
            return this;
        }

        /** The default, like any past time, means now. */
        public Builder scheduleTime(@Nullable Instant time) {
            RecordFields.setScheduleTime(record, time);
            return this;
        }

        /** How long Cloud Tasks waits for the handler's answer. */
        public Builder dispatchDeadline(@Nullable Duration deadline) {
            record.dispatchDeadlineMillis = RecordFields.millis(deadline);
            return this;
        }

        /** How Cloud Tasks retries the handler, in place of the queue's settings. */
        public Builder retry(TaskRetry retry) {
            retry.applyTo(record);
            return this;
        }

        public Task build() {
            return new Task(record.copy());
        }
    }
}
