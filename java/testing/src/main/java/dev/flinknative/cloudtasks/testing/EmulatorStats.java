package dev.flinknative.cloudtasks.testing;

/** The emulator's counters at one moment, since its start or last reset. */
public final class EmulatorStats {
    private final Reply reply;

    EmulatorStats(Reply reply) {
        this.reply = reply;
    }

    /** Returns how many CreateTask calls arrived, answered or not. */
    public int createTaskCalls() {
        return calls("CreateTask");
    }

    /** Returns how many CreateTask calls ended so; CANCELLED counts those that got no answer. */
    public int createTaskCalls(StatusCode status) {
        return reply.count("outcomes.CreateTask." + status.name());
    }

    /** Returns how many GetQueue calls arrived, v2 and v2beta3 together. */
    public int getQueueCalls() {
        return calls("GetQueue");
    }

    /** Returns how many calls of a method, such as {@code "DeleteTask"}, arrived. */
    public int calls(String method) {
        return reply.count("calls." + method);
    }

    /** Returns how many calls are being held now. */
    public int heldReplies() {
        return reply.count("heldReplies");
    }

    /** Returns how many gRPC connections are open now. */
    public int openConnections() {
        return reply.count("openConnections");
    }

    /** Returns how many gRPC connections were accepted. */
    public int totalConnections() {
        return reply.count("totalConnections");
    }

    @Override
    public String toString() {
        return reply.toString();
    }
}
