package dev.flinknative.cloudtasks.tests.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.summingLong;

import dev.flinknative.cloudtasks.tests.cluster.Built;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.Opcodes;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

@Tag("tunedToo")
class JarContentTest {
    private static final String PLATFORM_FILE = ".*/(linux|macos|windows)-[^/]+/[^/]+";

    static List<Path> jars() {
        return List.of(Built.CONNECTOR_JAR, Built.TESTING_JAR);
    }

    @ParameterizedTest
    @MethodSource("jars")
    void everyClassIsOursAndJava11Bytecode(Path path) throws IOException {
        try (ZipFile jar = new ZipFile(path.toFile())) {
            assertThat(files(jar, ".*\\.(class|jar)"))
                    .isNotEmpty()
                    .allSatisfy(
                            entry -> {
                                assertThat(entry.getName())
                                        .startsWith("dev/flinknative/cloudtasks/");
                                ClassReader bytecode = new ClassReader(jar.getInputStream(entry));
                                assertThat(bytecode.readShort(6)).isEqualTo((short) Opcodes.V11);
                            });
        }
    }

    @Test
    @Tag("tuned")
    void everyLibraryComesWithTheLicencesOfItsCrates() throws IOException {
        assertLicences(Built.CONNECTOR_JAR);
    }

    static void assertLicences(Path path) throws IOException {
        try (ZipFile jar = new ZipFile(path.toFile())) {
            assertThat(jar.getEntry("META-INF/LICENSE")).isNotNull();
            assertThat(files(jar, PLATFORM_FILE))
                    .isNotEmpty()
                    .allSatisfy(
                            entry -> {
                                ZipEntry licences =
                                        jar.getEntry(folder(entry) + "/THIRD-PARTY-LICENSES.txt");
                                assertThat(licences).isNotNull();
                                assertThat(
                                                new String(
                                                        jar.getInputStream(licences).readAllBytes(),
                                                        UTF_8))
                                        .containsPattern("\ntokio [0-9.]+: MIT")
                                        .contains("Copyright (c) Tokio Contributors");
                            });
        }
    }

    @Test
    @Tag("tuned")
    void theConnectorStaysUnderSixMegabytesForEachPlatform() throws IOException {
        try (ZipFile jar = new ZipFile(Built.CONNECTOR_JAR.toFile())) {
            Map<String, Long> platforms =
                    files(jar, PLATFORM_FILE).stream()
                            .collect(
                                    groupingBy(
                                            JarContentTest::folder,
                                            summingLong(ZipEntry::getCompressedSize)));
            long shared =
                    Files.size(Built.CONNECTOR_JAR)
                            - platforms.values().stream().mapToLong(size -> size).sum();

            assertThat(platforms)
                    .isNotEmpty()
                    .allSatisfy(
                            (platform, size) ->
                                    assertThat(shared + size).as(platform).isLessThan(6_000_000));
        }
    }

    private static List<ZipEntry> files(ZipFile jar, String pattern) {
        return jar.stream()
                .filter(entry -> entry.getName().matches(pattern))
                .map(ZipEntry.class::cast)
                .toList();
    }

    private static String folder(ZipEntry entry) {
        return entry.getName().substring(0, entry.getName().lastIndexOf('/'));
    }
}
