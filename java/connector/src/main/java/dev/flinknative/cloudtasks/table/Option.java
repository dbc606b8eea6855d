package dev.flinknative.cloudtasks.table;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.jspecify.annotations.Nullable;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** One line of {@code schema/options.txt}, as far as Flink needs it. Rust checks the values. */
final class Option {
    static final List<Option> ALL = readAll();

    /** How a value is written. */
    enum Type {
        TEXT("text"),
        VERBATIM("text"),
        CHOICE("a word"),
        INTEGER("a whole number, such as 4"),
        NUMBER("a number, such as 50 or 0.5"),
        FLAG("true or false"),
        DURATION("a duration, such as 500 ms, 30 s, 5 min or 29 d"),
        DURATIONS("durations between commas, such as 24 h, 1 h"),
        SIZE("a size, such as 512 KiB or 32 MiB"),
        MAP("one option for each header, with the header's name at the end of its key");

        final String form;

        Type(String form) {
            this.form = form;
        }
    }

    final String key;
    final Type type;
    final String defaultValue;

    /** Whether the catalog's value beats a compiled plan's. */
    final boolean tuning;

    /** Whether the catalog's value counts where a compiled plan has none. */
    final boolean completes;

    private final String meaning;

    private Option(String line) {
        String[] cells = line.split(" *\\| *", -1);
        key = cells[0];
        type = Type.valueOf(cells[1].toUpperCase(Locale.ROOT));
        defaultValue = cells[2];
        tuning = cells[5].startsWith("tuning");
        completes = cells[5].startsWith("completes");
        meaning = cells[6];
    }

    /** The option with this key, or the map that the key lies under. */
    static @Nullable Option find(String key) {
        return ALL.stream()
                .filter(
                        option ->
                                key.equals(option.key)
                                        || (option.type == Type.MAP
                                                && key.startsWith(option.key + ".")))
                .findAny()
                .orElse(null);
    }

    /** The only target that has this option, if there is one. */
    @Nullable TargetType target() {
        for (TargetType target : TargetType.values()) {
            if (key.startsWith(target.word + ".")) {
                return target;
            }
        }
        return null;
    }

    ConfigOption<?> toConfigOption() {
        return typed(ConfigOptions.key(key)).withDescription(meaning + ".");
    }

    private ConfigOption<?> typed(ConfigOptions.OptionBuilder builder) {
        switch (type) {
            case INTEGER:
                return builder.intType().noDefaultValue();
            case NUMBER:
                return builder.doubleType().noDefaultValue();
            case FLAG:
                return builder.booleanType().noDefaultValue();
            case DURATION:
                return builder.durationType().noDefaultValue();
            case SIZE:
                return builder.memoryType().noDefaultValue();
            case MAP:
                return builder.mapType().noDefaultValue();
            default:
                return builder.stringType().noDefaultValue();
        }
    }

    private static List<Option> readAll() {
        try (InputStream table = requireNonNull(Option.class.getResourceAsStream("options.txt"))) {
            return new String(table.readAllBytes(), UTF_8)
                    .lines()
                    .filter(line -> !line.isEmpty() && !line.startsWith("#"))
                    .map(Option::new)
                    .collect(Collectors.toUnmodifiableList());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
