package dev.flinknative.cloudtasks.tests.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.tests.cluster.Built;

import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

class ManualTest {
    private static final Pattern SOURCE =
            Pattern.compile("<!-- from: (\\S+) -->\\s*(?:```\\w*\\n(.*?)```)?", Pattern.DOTALL);
    private static final Pattern RELATIVE_LINK =
            Pattern.compile("]\\((?!https?:)([^)#\\s]*)(?:#([^)]*))?\\)");

    @TestFactory
    List<DynamicTest> everySnippetIsQuotedFromItsExample() throws IOException {
        return forEachMatch(
                SOURCE,
                (page, snippet) -> {
                    assertThat(snippet.group(2)).as("the block after the marker").isNotBlank();
                    String example = Files.readString(Built.REPOSITORY.resolve(snippet.group(1)));
                    assertThat(lines(example)).containsSubsequence(lines(snippet.group(2)));
                });
    }

    @TestFactory
    List<DynamicTest> everyRelativeLinkLeadsToItsFileAndHeading() throws IOException {
        return forEachMatch(
                RELATIVE_LINK,
                (page, link) -> {
                    Path target =
                            link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
                    assertThat(target).exists();
                    if (link.group(2) != null) {
                        assertThat(anchors(target)).contains(link.group(2));
                    }
                });
    }

    @Test
    void changelogAndStarterHaveTheBuildsVersion() {
        String version = System.getProperty("project.version");
        assertThat(Built.REPOSITORY.resolve("CHANGELOG.md"))
                .content()
                .contains("\n## " + version + "\n");
        assertThat(Built.REPOSITORY.resolve("examples/starter/pom.xml"))
                .content()
                .contains("<cloud-tasks.version>" + version + "<");
    }

    /** As GitHub makes them. */
    private static List<String> anchors(Path page) throws IOException {
        return Files.readAllLines(page).stream()
                .filter(line -> line.startsWith("#"))
                .map(
                        line ->
                                line.toLowerCase(Locale.ROOT)
                                        .replaceAll("^#+ |[^\\w -]", "")
                                        .replace(' ', '-'))
                .toList();
    }

    private interface Check {
        void run(Path page, MatchResult match) throws IOException;
    }

    private static List<DynamicTest> forEachMatch(Pattern pattern, Check check) throws IOException {
        List<DynamicTest> tests = new ArrayList<>();
        try (Stream<Path> docs = Files.walk(Built.REPOSITORY.resolve("docs"))) {
            Stream<Path> pages = docs.filter(file -> file.toString().endsWith(".md"));
            for (Path page :
                    Stream.concat(
                                    Stream.of("README.md", "CHANGELOG.md")
                                            .map(Built.REPOSITORY::resolve),
                                    pages)
                            .toList()) {
                for (MatchResult match :
                        pattern.matcher(Files.readString(page)).results().toList()) {
                    tests.add(
                            DynamicTest.dynamicTest(
                                    page.getFileName() + ": " + match.group(1),
                                    () -> check.run(page, match)));
                }
            }
        }
        assertThat(tests).isNotEmpty();
        return tests;
    }

    private static List<String> lines(String text) {
        return text.lines().map(String::strip).filter(line -> !line.isEmpty()).toList();
    }
}
