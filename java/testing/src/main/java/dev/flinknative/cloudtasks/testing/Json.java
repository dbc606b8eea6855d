package dev.flinknative.cloudtasks.testing;

import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Collectors;

/** Writes the bodies of the control API's requests. */
final class Json {
    private Json() {}

    static Map<String, Object> with(Map<String, Object> members, String name, Object value) {
        Map<String, Object> copy = new LinkedHashMap<>(members);
        copy.put(name, value);
        return copy;
    }

    static String write(Object value) {
        if (value instanceof Map) {
            Map<?, ?> members = (Map<?, ?>) value;
            return members.entrySet().stream()
                    .map(member -> write(member.getKey()) + ":" + write(member.getValue()))
                    .collect(Collectors.joining(",", "{", "}"));
        }
        if (value instanceof Duration) {
            Duration duration = (Duration) value;
            if (duration.isNegative()) {
                throw new IllegalArgumentException("A duration cannot be negative: " + duration);
            }
            return quote(duration.getSeconds() + "s " + duration.getNano() + "ns");
        }
        return value instanceof String ? quote((String) value) : value.toString();
    }

    private static String quote(String text) {
        StringBuilder quoted = new StringBuilder("\"");
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c < ' ' || c > '~' || c == '"' || c == '\\') {
                quoted.append(String.format("\\u%04x", (int) c));
            } else {
                quoted.append(c);
            }
        }
        return quoted.append('"').toString();
    }
}
