package dev.flinknative.cloudtasks.tests.support;

import com.fasterxml.jackson.databind.JsonNode;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Reads an audit log as a user's tool would. */
public final class AuditLines {
    private AuditLines() {}

    public static List<JsonNode> in(Path folder) throws IOException {
        return DeadLetters.in(folder).stream()
                .sorted(Comparator.comparing(line -> line.get("time").asText()))
                .toList();
    }

    /** The names of a queue's tasks in the lines of these events. */
    public static Set<String> names(Path folder, String queue, String... events)
            throws IOException {
        return DeadLetters.in(folder).stream()
                .filter(line -> line.get("queue").asText().endsWith("/" + queue))
                .filter(line -> List.of(events).contains(line.get("event").asText()))
                .map(line -> line.get("task").asText())
                .collect(Collectors.toSet());
    }
}
