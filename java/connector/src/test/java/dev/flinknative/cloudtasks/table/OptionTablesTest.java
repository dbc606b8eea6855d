package dev.flinknative.cloudtasks.table;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Holds docs/reference/options.md against the table of options, and against the metadata keys. */
class OptionTablesTest {
    @Test
    void manualListsEveryOptionWithItsTypeAndDefault() throws IOException {
        // A default in plain words, such as "none", says that the table has none.
        assertThat(
                        rows("## Options", "## Bodies")
                                .map(
                                        cells ->
                                                cells.get(0).replace("`", "")
                                                        + " "
                                                        + cells.get(1)
                                                        + " "
                                                        + cells.get(2)
                                                                .replaceFirst("^[^`].*", "")
                                                                .replace("`", "")))
                .containsExactlyInAnyOrderElementsOf(
                        Option.ALL.stream().map(OptionTablesTest::describe).toList());
    }

    @Test
    void everyKeyThatTheJavaCodeSpellsIsInTheTable() throws IOException {
        Pattern key = Pattern.compile("\"((?:sink|http|app-engine|task|body)\\.[a-z.-]+)\"");
        List<String> spelt = new ArrayList<>();
        try (Stream<Path> files = Files.walk(Path.of("src/main/java"))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                key.matcher(Files.readString(file))
                        .results()
                        .forEach(match -> spelt.add(match.group(1)));
            }
        }
        assertThat(spelt)
                .contains("sink.flush.max-wait")
                .allMatch(each -> Option.find(each) != null);
    }

    @Test
    void manualListsEveryMetadataKeyWithItsTypeAndTarget() throws IOException {
        for (TargetType target : TargetType.values()) {
            Map<String, String> actual = new HashMap<>();
            Metadata.writable(target).forEach((key, type) -> actual.put(key, type.toString()));

            assertThat(
                            rows("## Metadata columns", "A column may also have")
                                    .filter(
                                            cells ->
                                                    List.of("both", target.word)
                                                            .contains(cells.get(2)))
                                    .collect(
                                            Collectors.toMap(
                                                    cells -> cells.get(0).replace("`", ""),
                                                    cells -> cells.get(1).replace("`", ""))))
                    .isEqualTo(actual);
        }
    }

    private static String describe(Option option) {
        String suffix = option.type == Option.Type.MAP ? ".NAME " : " ";
        return option.key
                + suffix
                + option.type.name().toLowerCase(Locale.ROOT)
                + " "
                + option.defaultValue;
    }

    private static Stream<List<String>> rows(String from, String to) throws IOException {
        String manual =
                Files.readString(
                        Path.of(
                                System.getProperty("repository.root"),
                                "docs/reference/options.md"));
        return manual.substring(manual.indexOf(from), manual.indexOf(to))
                .lines()
                .filter(line -> line.startsWith("| `"))
                .map(
                        line ->
                                Arrays.stream(line.substring(1).split("\\|"))
                                        .map(String::strip)
                                        .toList());
    }
}
