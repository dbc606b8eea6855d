package dev.flinknative.cloudtasks.table;

import static org.apache.flink.table.types.logical.LogicalTypeFamily.BINARY_STRING;
import static org.apache.flink.table.types.logical.LogicalTypeFamily.CHARACTER_STRING;

import dev.flinknative.cloudtasks.internal.bridge.BodyKind;

import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DelegatingConfiguration;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.connector.format.EncodingFormat;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.factories.SerializationFormatFactory;
import org.jspecify.annotations.Nullable;

import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The Flink format that a table names, and the options under its prefix. */
final class BodyFormat {
    private final SerializationFormatFactory factory;
    private final String prefix;
    private final List<ConfigOption<?>> options = new ArrayList<>();

    private BodyFormat(SerializationFormatFactory factory) {
        this.factory = factory;
        prefix = factory.factoryIdentifier() + ".";
        options.addAll(factory.requiredOptions());
        options.addAll(factory.optionalOptions());
    }

    static @Nullable BodyFormat discover(TableOptions options, ClassLoader loader) {
        String name = (String) options.value("format");
        if (name == null) {
            return null;
        }
        try {
            return new BodyFormat(
                    FactoryUtil.discoverFactory(
                            loader, SerializationFormatFactory.class, name.strip()));
        } catch (ValidationException e) {
            throw new ValidationException(
                    String.format(
                            "Invalid value '%s' for 'format': correct it, or add the format's"
                                    + " jar. %s",
                            name, e.getMessage()),
                    e.getCause());
        }
    }

    String name() {
        return factory.factoryIdentifier();
    }

    /** The media type, where the format is ours and so has exactly one. */
    @Nullable String contentType() {
        return factory instanceof FormFormatFactory ? FormFormatFactory.CONTENT_TYPE : null;
    }

    /** Flink has no way to ask a format what it writes, so this goes by the name. */
    BodyKind kind(List<RowColumn> body, Map<String, String> tableOptions) {
        if (name().equals("json") || name().endsWith("-json")) {
            return BodyKind.JSON;
        }
        if (name().equals("csv")) {
            return BodyKind.TEXT;
        }
        String charset = tableOptions.getOrDefault("raw.charset", "UTF-8");
        boolean isVerbatim =
                name().equals("raw")
                        && Charset.isSupported(charset)
                        && Arrays.equals("\n".getBytes(Charset.forName(charset)), new byte[] {'\n'})
                        && body.stream()
                                .allMatch(
                                        column ->
                                                column.type.isAnyOf(
                                                        CHARACTER_STRING, BINARY_STRING));
        return isVerbatim ? BodyKind.ANY_BYTES : BodyKind.UNFRAMABLE;
    }

    List<String> optionKeys() {
        return options.stream().map(option -> prefix + option.key()).collect(Collectors.toList());
    }

    boolean hasOption(String key) {
        return options.stream().anyMatch(option -> covers(option, key));
    }

    EncodingFormat<SerializationSchema<RowData>> create(DynamicTableFactory.Context context) {
        Map<String, String> values = new HashMap<>(context.getCatalogTable().getOptions());
        context.getEnrichmentOptions()
                .forEach(
                        (key, value) -> {
                            if (factory.forwardOptions().stream().anyMatch(o -> covers(o, key))) {
                                values.put(key, value);
                            }
                        });
        return factory.createEncodingFormat(
                context, new DelegatingConfiguration(Configuration.fromMap(values), prefix));
    }

    /** Flink knows an option's older keys, and whether it is a map with keys beneath it. */
    private boolean covers(ConfigOption<?> option, String key) {
        return key.startsWith(prefix)
                && Configuration.fromMap(Map.of(key.substring(prefix.length()), ""))
                        .contains(option);
    }
}
