package dev.flinknative.cloudtasks.testing;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Collectors;

/**
 * A task as the emulator stored it, with the service's defaults filled in. As in Google's API, text
 * that does not apply to the task is empty.
 */
public final class RecordedTask {
    /** Where a task stands. The last three are final. */
    public enum State {
        /** Waits for its time, its queue or a retry, or may not be delivered. */
        PENDING,
        DISPATCHING,
        SUCCEEDED,
        /** Ran out of attempts, or reached the age of 31 days. */
        FAILED,
        DELETED
    }

    private final Reply reply;

    RecordedTask(Reply reply) {
        this.reply = reply;
    }

    /** Returns the full name, {@code projects/P/locations/L/queues/Q/tasks/T}. */
    public String name() {
        return reply.string("name");
    }

    /** Returns the last segment of the name. */
    public String id() {
        return lastSegment(name());
    }

    /** Returns whether the caller chose the name. */
    public boolean named() {
        return reply.flag("named");
    }

    /** Returns the queue's full name. */
    public String queue() {
        return reply.string("queue");
    }

    public String queueId() {
        return lastSegment(queue());
    }

    public State state() {
        return State.valueOf(reply.string("state"));
    }

    /** Returns why the emulator will not deliver this task, once it has been due. */
    public String undeliveredReason() {
        return reply.string("undeliveredReason");
    }

    public String method() {
        return reply.string("method");
    }

    /** Returns the URL of an HTTP task. */
    public String url() {
        return reply.string("url");
    }

    /** Returns the path and query of an App Engine task. */
    public String relativeUri() {
        return reply.string("relativeUri");
    }

    public String appEngineService() {
        return reply.string("appEngineRouting.service");
    }

    public String appEngineVersion() {
        return reply.string("appEngineRouting.version");
    }

    public String appEngineInstance() {
        return reply.string("appEngineRouting.instance");
    }

    /**
     * Returns the caller's headers, letter case kept, and those that the service adds on storing.
     */
    public Map<String, String> headers() {
        return reply.map("headers");
    }

    /** Returns a header's value, whatever the letter case of its name. */
    public Optional<String> header(String name) {
        return headers().entrySet().stream()
                .filter(header -> header.getKey().equalsIgnoreCase(name))
                .map(Map.Entry::getValue)
                .findFirst();
    }

    public byte[] body() {
        return Base64.getDecoder().decode(reply.string("bodyBase64"));
    }

    /** Returns the body, read as UTF-8. */
    public String bodyAsString() {
        return new String(body(), StandardCharsets.UTF_8);
    }

    public String oidcServiceAccountEmail() {
        return reply.string("oidcToken.serviceAccountEmail");
    }

    /** Returns the audience as given; when it is empty, the token's audience is the URL. */
    public String oidcAudience() {
        return reply.string("oidcToken.audience");
    }

    public String oauthServiceAccountEmail() {
        return reply.string("oauthToken.serviceAccountEmail");
    }

    /** Returns the scope as given. */
    public String oauthScope() {
        return reply.string("oauthToken.scope");
    }

    public Instant createTime() {
        return Instant.parse(reply.string("createTime"));
    }

    /** Returns when the task was first due: the creation time if none or a past one was given. */
    public Instant scheduleTime() {
        return Instant.parse(reply.string("scheduleTime"));
    }

    /** Returns the schedule time exactly as the caller sent it, even a past one. */
    public Optional<Instant> requestedScheduleTime() {
        return reply.optionalString("requestedScheduleTime").map(Instant::parse);
    }

    public Duration dispatchDeadline() {
        return Duration.ofMillis(reply.count("dispatchDeadlineMillis"));
    }

    /** Returns the attempts that have ended, oldest first; at most the last 100. */
    public List<Attempt> attempts() {
        return reply.list("attempts").stream().map(Attempt::new).collect(Collectors.toList());
    }

    @Override
    public String toString() {
        return name() + " " + state() + " " + method() + " " + url() + relativeUri();
    }

    private static String lastSegment(String name) {
        return name.substring(name.lastIndexOf('/') + 1);
    }

    /** One delivery of a task to its handler. */
    public static final class Attempt {
        private final Reply reply;

        private Attempt(Reply reply) {
            this.reply = reply;
        }

        public Instant scheduleTime() {
            return Instant.parse(reply.string("scheduleTime"));
        }

        public Instant dispatchTime() {
            return Instant.parse(reply.string("dispatchTime"));
        }

        public Instant endTime() {
            return Instant.parse(reply.string("endTime"));
        }

        /** Returns the handler's HTTP status, if it answered. */
        public OptionalInt httpStatus() {
            int status = reply.count("httpStatus");
            return status == 0 ? OptionalInt.empty() : OptionalInt.of(status);
        }

        /** Returns why there was no answer. */
        public String error() {
            return reply.string("error");
        }

        @Override
        public String toString() {
            return reply.toString();
        }
    }
}
