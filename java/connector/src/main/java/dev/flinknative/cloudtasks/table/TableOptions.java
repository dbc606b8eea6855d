package dev.flinknative.cloudtasks.table;

import static java.util.Objects.requireNonNull;

import dev.flinknative.cloudtasks.internal.bridge.Options;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.util.TimeUtils;
import org.jspecify.annotations.Nullable;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * A table's options as its author typed them. Flink's factory helper is not used: it keeps spaces
 * round a value, prints a header's value in errors, and offers no correction for a key.
 */
final class TableOptions {
    private static final Set<String> FLINKS_OWN = Set.of("connector", "property-version");
    private static final Pattern BINARY_UNIT = Pattern.compile("(?i)([kmgt])ib$");

    private final Map<String, String> typed;
    private final TargetType target;

    TableOptions(DynamicTableFactory.Context context) {
        typed = new TreeMap<>(context.getCatalogTable().getOptions());
        context.getEnrichmentOptions()
                .forEach(
                        (key, value) -> {
                            Option option = Option.find(key);
                            if (key.equals("sink.dry-run")
                                    && !typed.getOrDefault(key, value)
                                            .strip()
                                            .equalsIgnoreCase(value.strip())) {
                                throw invalid(
                                        key,
                                        "that is the compiled plan's, and the catalog's table has"
                                            + " the opposite. Compile the plan again, or make the"
                                            + " two agree");
                            }
                            if (option != null && option.tuning) {
                                typed.put(key, value);
                            } else if (option != null && option.completes) {
                                typed.putIfAbsent(key, value);
                            }
                        });
        target =
                TargetType.APP_ENGINE.word.equals(value("target.type"))
                        ? TargetType.APP_ENGINE
                        : TargetType.HTTP;
    }

    TargetType target() {
        return target;
    }

    /** Refuses unknown keys, and those of the other target. */
    void checkKeys(@Nullable BodyFormat format) {
        List<String> mistakes = new ArrayList<>();
        for (String key : typed.keySet()) {
            Option option = Option.find(key);
            TargetType owner = option == null ? null : option.target();
            if (owner != null && owner != target) {
                throw owner.notIn(target, "Option '" + key + "'");
            }
            if (option == null
                    && !FLINKS_OWN.contains(key)
                    && (format == null || !format.hasOption(key))) {
                String meant = correct(key, format);
                mistakes.add(
                        String.format(
                                "Unknown option '%s'. %s",
                                key,
                                meant == null
                                        ? "Remove it, or look it up in the manual's options."
                                        : "Did you mean '" + meant + "'?"));
            }
        }
        if (!mistakes.isEmpty()) {
            throw new ValidationException(String.join("\n", mistakes));
        }
    }

    /** Every option that is set. A map's entries may be one option each, or all in one. */
    Options parse() {
        Options options = new Options();
        for (String key : typed.keySet()) {
            Object value = Option.find(key) == null ? null : value(key);
            if (value instanceof Map) {
                ((Map<?, ?>) value).forEach((name, entry) -> options.set(key + "." + name, entry));
            } else if (value != null) {
                options.set(key, value);
            }
        }
        return options;
    }

    /**
     * The value in the Java type that Flink gives it, or null if the option is not set. Only its
     * spelling is read here: Rust says which values are valid, and trims a text.
     */
    @Nullable Object value(String key) {
        Option option = requireNonNull(Option.find(key), key);
        String text = typed.get(key);
        if (text == null
                || !option.key.equals(key)
                || option.type == Option.Type.TEXT
                || option.type == Option.Type.VERBATIM) {
            return text;
        }
        text = text.strip();
        if (option.type == Option.Type.CHOICE) {
            text = text.toLowerCase(Locale.ROOT).replace('_', '-');
        } else if (option.type == Option.Type.SIZE) {
            text = BINARY_UNIT.matcher(text).replaceFirst("$1b");
        }
        try {
            if (option.type == Option.Type.DURATIONS) {
                return Arrays.stream(text.split("[,;]"))
                        .map(TimeUtils::parseDuration)
                        .toArray(Duration[]::new);
            }
            return Configuration.fromMap(Map.of(key, text)).get(option.toConfigOption());
        } catch (IllegalArgumentException e) {
            throw invalid(key, "write " + option.type.form);
        }
    }

    ValidationException invalid(String key, String fix) {
        String value = isMap(key) ? "(not shown)" : "'" + typed.getOrDefault(key, "").strip() + "'";
        return new ValidationException(
                String.format("Invalid value %s for '%s': %s.", value, key, fix));
    }

    private @Nullable String correct(String unknown, @Nullable BodyFormat format) {
        List<String> keys = new ArrayList<>(format == null ? List.of() : format.optionKeys());
        for (Option option : Option.ALL) {
            if (option.target() == null || option.target() == target) {
                keys.add(option.key);
            }
        }
        int dot = unknown.lastIndexOf('.');
        if (dot >= 0) {
            String parent = Spelling.nearest(unknown.substring(0, dot), keys);
            if (parent != null && isMap(parent)) {
                keys.add(parent + unknown.substring(dot));
            }
        }
        String nearest = Spelling.nearest(unknown, keys);
        return nearest != null && isMap(nearest) ? nearest + ".NAME" : nearest;
    }

    private static boolean isMap(String key) {
        Option option = Option.find(key);
        return option != null && option.type == Option.Type.MAP && option.key.equals(key);
    }
}
