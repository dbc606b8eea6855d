package dev.flinknative.cloudtasks.testing;

import java.time.Duration;
import java.util.Map;

/**
 * Something that goes wrong with calls, over gRPC or REST. Unless narrowed, it hits every
 * CreateTask before the task is stored, until {@link CloudTasksEmulator#clearFaults()}. Immutable.
 */
public final class Fault {
    private final Map<String, Object> fields;

    private Fault(Map<String, Object> fields) {
        this.fields = fields;
    }

    /** Answers with this status. */
    public static Fault status(StatusCode code) {
        return new Fault(Map.of("action", "fail", "status", code.name()));
    }

    /** Does not answer until {@link CloudTasksEmulator#releaseReplies()}. */
    public static Fault hold() {
        return new Fault(Map.of("action", "hold"));
    }

    /** Closes the connection that carries the call. */
    public static Fault dropConnection() {
        return new Fault(Map.of("action", "drop"));
    }

    /** Admits this many calls a second, in bursts of as many; the rest get RESOURCE_EXHAUSTED. */
    public static Fault quota(double callsPerSecond) {
        return status(StatusCode.RESOURCE_EXHAUSTED).with("abovePerSecond", callsPerSecond);
    }

    /** Sets the message of the status. */
    public Fault message(String message) {
        return with("message", message);
    }

    /** Adds a {@code google.rpc.RetryInfo} to the status. */
    public Fault retryAfter(Duration delay) {
        return with("retryAfter", delay);
    }

    /** Ends the fault once it has hit this many calls. */
    public Fault times(int calls) {
        return with("times", calls);
    }

    /** Lets this many calls pass first. */
    public Fault skipFirst(int calls) {
        return with("skipFirst", calls);
    }

    /** Hits this share of the calls, from 0 to 1, drawn with this seed. */
    public Fault share(double share, long seed) {
        return with("share", share).with("seed", seed);
    }

    /** Hits only calls about this queue. */
    public Fault onQueue(String queue) {
        return with("queue", CloudTasksEmulator.queueName(queue));
    }

    /** Hits this method, such as {@code "GetQueue"}, instead of CreateTask. */
    public Fault onMethod(String method) {
        return with("method", method);
    }

    /** Lets the call take effect first, so that only its reply is lost or held. */
    public Fault afterStoring() {
        return with("afterStoring", true);
    }

    Map<String, Object> toJson() {
        return fields;
    }

    private Fault with(String name, Object value) {
        return new Fault(Json.with(fields, name, value));
    }

    @Override
    public String toString() {
        return Json.write(fields);
    }
}
