package dev.flinknative.cloudtasks.tests.deployment;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;

import dev.flinknative.cloudtasks.tests.cluster.Built;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Reads the files under {@code examples}. */
final class Example {
    static final ObjectMapper YAML =
            new YAMLMapper().enable(JsonParser.Feature.STRICT_DUPLICATE_DETECTION);

    private Example() {}

    static Path file(String name) {
        return Built.REPOSITORY.resolve("examples").resolve(name);
    }

    static String text(String name) throws IOException {
        return Files.readString(file(name));
    }

    static JsonNode yaml(String name) throws IOException {
        return YAML.readTree(text(name));
    }

    static List<JsonNode> yamlDocuments(String name) throws IOException {
        return YAML.readerFor(JsonNode.class).<JsonNode>readValues(text(name)).readAll();
    }

    static JsonNode manifest() throws IOException {
        return yaml("kubernetes/deployment.yaml");
    }

    static Map<String, String> flinkConfiguration() throws IOException {
        Map<String, String> config = new TreeMap<>();
        manifest()
                .at("/spec/flinkConfiguration")
                .forEachEntry((key, value) -> config.put(key, value.asText()));
        return config;
    }

    static String script() throws IOException {
        return text("kubernetes/reminders.sql");
    }
}
