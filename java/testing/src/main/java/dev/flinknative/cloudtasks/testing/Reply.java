package dev.flinknative.cloudtasks.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A reply of the control API or a part of one, whose fields have paths such as {@code
 * tasks.0.state}. An absent field reads as empty, zero or false.
 */
final class Reply {
    static final String MEDIA_TYPE = "application/x-www-form-urlencoded";

    private final Map<String, String> fields = new LinkedHashMap<>();

    private Reply() {}

    static Reply decode(String form) {
        Reply reply = new Reply();
        for (String field : form.split("&", -1)) {
            String[] sides = field.split("=", 2);
            if (sides.length == 2) {
                reply.fields.put(
                        URLDecoder.decode(sides[0], UTF_8), URLDecoder.decode(sides[1], UTF_8));
            }
        }
        return reply;
    }

    String string(String path) {
        return optionalString(path).orElse("");
    }

    Optional<String> optionalString(String path) {
        return Optional.ofNullable(fields.get(path));
    }

    int count(String path) {
        return optionalString(path).map(Integer::parseInt).orElse(0);
    }

    boolean flag(String path) {
        return Boolean.parseBoolean(fields.get(path));
    }

    /** Returns the fields below a path, by the rest of their own. */
    Map<String, String> map(String path) {
        Map<String, String> below = new LinkedHashMap<>();
        String prefix = path + ".";
        fields.forEach(
                (name, value) -> {
                    if (name.startsWith(prefix)) {
                        below.put(name.substring(prefix.length()), value);
                    }
                });
        return below;
    }

    List<Reply> list(String path) {
        Map<String, Reply> byIndex = new LinkedHashMap<>();
        for (Map.Entry<String, String> field : map(path).entrySet()) {
            String[] indexAndRest = field.getKey().split("\\.", 2);
            Reply item = byIndex.computeIfAbsent(indexAndRest[0], index -> new Reply());
            item.fields.put(indexAndRest[1], field.getValue());
        }
        return new ArrayList<>(byIndex.values());
    }

    @Override
    public String toString() {
        return fields.toString();
    }
}
