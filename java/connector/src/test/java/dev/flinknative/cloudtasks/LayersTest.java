package dev.flinknative.cloudtasks;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Holds the Rust crates and the Java packages to their layers: each uses only those before it. */
class LayersTest {
    private static final Path ROOT = Path.of(System.getProperty("repository.root"));

    /** The empty name is the API. */
    private static final List<String> PACKAGES =
            List.of(
                    "internal.bridge",
                    "internal.workaround",
                    "internal.files",
                    "internal.failure",
                    "internal.writer",
                    "internal.staged",
                    "internal.dryrun",
                    "internal.held",
                    "internal.element",
                    "internal",
                    "",
                    "table");

    /** The API's values and the interfaces that users implement. */
    private static final Set<String> FOR_EVERY_LAYER_FROM_WRITER =
            Set.of(
                    "CloudTasksSerializationSchema",
                    "DestinationResolver",
                    "Extractor",
                    "FailedTask",
                    "FailureHandler",
                    "QueueDestination",
                    "Task");

    @ParameterizedTest
    @ValueSource(strings = {"native/core/src/lib.rs", "native/emulator/src/main.rs"})
    void rustModuleUsesOnlyThoseDeclaredBeforeIt(String crateRoot) throws IOException {
        Path crate = ROOT.resolve(crateRoot);
        List<String> layers = matches("(?m)^(?:pub )?mod (\\w+);", withoutTests(crate));
        assertThat(layers).hasSizeGreaterThan(5);
        for (Path file : files(crate.getParent())) {
            String path = crate.getParent().relativize(file).toString();
            int layer = layers.indexOf(path.split("[./\\\\]")[0]);
            if (layer >= 0 && path.endsWith(".rs") && !path.matches(".*(tests|simulation).*")) {
                String uses =
                        String.join(" ", matches("crate::(\\w+|\\{[^;]*)", withoutTests(file)));
                assertThat(matches("(?<!::)\\b(\\w+)", uses))
                        .as(path)
                        .allMatch(used -> layers.indexOf(used) <= layer);
            }
        }
    }

    @Test
    void javaPackageImportsOnlyThoseBeforeIt() throws IOException {
        for (Path file : files(ROOT.resolve("java/connector/src/main/java"))) {
            String source = Files.readString(file);
            int layer =
                    PACKAGES.indexOf(
                            matches("package dev.flinknative.cloudtasks\\.?(.*);", source).get(0));
            assertThat(layer).as("the layer of " + file).isNotNegative();
            for (String used :
                    matches("import (?:static )?dev.flinknative.cloudtasks.(.*);", source)) {
                boolean isValue =
                        FOR_EVERY_LAYER_FROM_WRITER.contains(used)
                                && layer >= PACKAGES.indexOf("internal.writer");
                assertThat(
                                isValue
                                        || PACKAGES.indexOf(used.replaceFirst("\\.?[A-Z].*", ""))
                                                <= layer)
                        .as("%s may use %s", file.getFileName(), used)
                        .isTrue();
            }
        }
    }

    private static String withoutTests(Path file) throws IOException {
        return Files.readString(file)
                .split("#\\[cfg\\((any\\()?test.*\\s+(pub )?mod (tests \\{|decoding)")[0];
    }

    private static List<String> matches(String pattern, String text) {
        return Pattern.compile(pattern)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    private static List<Path> files(Path folder) throws IOException {
        try (Stream<Path> all = Files.walk(folder)) {
            return all.filter(Files::isRegularFile).toList();
        }
    }
}
