package dev.flinknative.cloudtasks.internal.bridge;

import static java.util.Objects.requireNonNull;

import org.apache.flink.configuration.MemorySize;
import org.jspecify.annotations.Nullable;

import java.io.Serializable;
import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** Options by their keys in {@code schema/options.txt}, unchecked, in the form that Rust reads. */
public final class Options implements Serializable {
    private static final long serialVersionUID = 1L;

    private final Map<String, String> values = new TreeMap<>();

    public Options set(String key, Object value) {
        requireNonNull(value, () -> "The value for '" + key + "' is null.");
        if (value instanceof Duration) {
            return set(key, TimeUnit.MILLISECONDS.convert((Duration) value));
        }
        if (value instanceof Duration[]) {
            return set(
                    key,
                    Arrays.stream((Duration[]) value)
                            .map(each -> String.valueOf(TimeUnit.MILLISECONDS.convert(each)))
                            .collect(Collectors.joining(",")));
        }
        if (value instanceof MemorySize) {
            return set(key, ((MemorySize) value).getBytes());
        }
        if (value instanceof Enum) {
            return set(key, ((Enum<?>) value).name().toLowerCase(Locale.ROOT).replace('_', '-'));
        }
        values.put(key, value.toString());
        return this;
    }

    public Options setAll(Options others) {
        values.putAll(others.values);
        return this;
    }

    public @Nullable String text(String key) {
        return values.get(key);
    }

    public @Nullable Duration duration(String key) {
        String millis = values.get(key);
        return millis == null ? null : Duration.ofMillis(Long.parseLong(millis));
    }

    public void addTo(Description description) {
        values.forEach((key, value) -> description.options.add(new Pair(key, value)));
    }

    @Override
    public String toString() {
        return values.toString();
    }
}
