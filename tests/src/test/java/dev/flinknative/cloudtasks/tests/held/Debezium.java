package dev.flinknative.cloudtasks.tests.held;

/** Lines of {@code debezium-json}. */
final class Debezium {
    private Debezium() {}

    static String json(String id, String note, Object millis) {
        return "{\"id\":\"%s\",\"note\":\"%s\",\"millis\":%s}".formatted(id, note, millis);
    }

    static String change(String before, String after) {
        String operation = before == null ? "c" : after == null ? "d" : "u";
        return "{\"op\":\"%s\",\"before\":%s,\"after\":%s}".formatted(operation, before, after);
    }
}
