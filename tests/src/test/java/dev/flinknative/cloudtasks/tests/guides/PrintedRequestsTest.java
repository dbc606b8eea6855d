package dev.flinknative.cloudtasks.tests.guides;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.cluster.Child;
import dev.flinknative.cloudtasks.tests.cluster.Distribution;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** The README's command, with nothing but Flink and the jar. */
@Tag(FlinkCluster.TAG)
class PrintedRequestsTest {
    @ParameterizedTest
    @EnumSource
    void eachGuidePrintsTheRequestsThatItShows(Distribution flink, @TempDir Path folder)
            throws Exception {
        StringBuilder scripts = new StringBuilder();
        for (String name : Guides.NAMES) {
            scripts.append(Guides.dryRun(name, folder));
        }
        ProcessBuilder client =
                new ProcessBuilder(
                        flink.home().resolve("bin/sql-client.sh").toString(),
                        "-Dexecution.target=local",
                        "-Dtable.dml-sync=true",
                        "-j",
                        Built.CONNECTOR_JAR.toString(),
                        "-f",
                        Files.writeString(folder.resolve("guides.sql"), scripts).toString(),
                        "-hist",
                        folder.resolve("history").toString());
        client.environment().put("FLINK_LOG_DIR", folder.toString());
        client.environment().put("JAVA_HOME", System.getProperty("java.home"));
        client.environment().put("JVM_ARGS", "-XX:+UseSerialGC -XX:TieredStopAtLevel=1");

        String output = Child.run(client, folder.resolve("output"), Duration.ofMinutes(4));

        String printed =
                output.replaceAll("due 2[^,]*Z,", "due TIME,")
                        .replaceAll(
                                "(QueueName: reminders\nX-CloudTasks-TaskName:) \\w+", "$1 NAME");
        assertThat(printed).doesNotContain("[ERROR]", "A real run would fail");
        for (String name : Guides.NAMES) {
            assertThat(printed).contains(Guides.read(name + ".out").split("\n(?=-- )"));
        }
        assertThat(printed.lines().filter(line -> line.startsWith("POST "))).hasSize(7);
    }
}
