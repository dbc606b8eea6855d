package dev.flinknative.cloudtasks.tests.staged;

import static org.assertj.core.api.Assertions.assertThat;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.Job;

import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Base64;
import java.util.List;

/**
 * Restores a savepoint of the first formats, which pins them with the uids and state names. Never
 * replace it: for a new format, add one that {@link #takeSavepoint} made.
 */
class StoredStateTest extends ScenarioTest {
    private static final Path VERSION_1 =
            Built.REPOSITORY.resolve("tests/src/test/resources/savepoints/v1");
    private static final Instant FAR = Instant.parse("2200-01-01T00:00:00Z");
    private static final List<Row> ROWS =
            List.of(
                    Rows.row("a", "staged", Rows.inDays(0)),
                    Rows.row("b", "held", FAR),
                    Rows.row("c", "cancelled later", FAR));

    @Test
    void savepointOfTheFirstReleaseIsRestored() throws Exception {
        assertRestores(VERSION_1);
    }

    @Test
    void savepointOfTheFirstReleaseIsRestoredIntoAJobThatCarriesTasks() throws Exception {
        EMULATOR.inject(Fault.status(StatusCode.UNAVAILABLE));
        Scenario scenario =
                scenario()
                        .guarantee("at-least-once")
                        .option("sink.staged.expired-envelope-policy", null)
                        .option("sink.flush.max-wait", "10 ms")
                        // That of the committer, which this job does not have.
                        .config("execution.state-recovery.ignore-unclaimed-state", true);
        scenario.restoreFrom(VERSION_1.toString());
        scenario.feed.send(Rows.row("d", "carried", Rows.inDays(0)));
        scenario.abandonAtSavepoint(scenario.start());
        EMULATOR.clearFaults();

        Job job = scenario.config("execution.state-recovery.ignore-unclaimed-state", null).start();

        awaitTasks(job, 1);
        assertOneTaskEach(List.of("carried"));
        job.awaitMetric("heldRows", 2);
    }

    @Test
    void savepointOfThisReleaseIsRestored() throws Exception {
        assertRestores(takeSavepoint());
    }

    @ParameterizedTest
    @CsvSource({
        "'\"staged\"', 1, its checksum is wrong",
        "projects/, -22, the envelope has version 3",
        "projects/, -27, they have serializer version 3",
        "'\"held\"', 1, Cannot read a held task from Flink's state: it is damaged",
        "queues/rows*, -55, it has version 3"
    })
    void damagedOrNewerStateGivesAClearError(String near, int offset, String error)
            throws Exception {
        byte[] bytes = Files.readAllBytes(VERSION_1.resolve("_metadata"));
        bytes[new String(bytes, ISO_8859_1).indexOf(near) + offset] += 2;
        Path damaged = Files.createDirectory(folder.resolve("damaged"));
        Files.write(damaged.resolve("_metadata"), bytes);
        Scenario scenario = scenario();
        scenario.restoreFrom(damaged.toString());
        scenario.feed.end();

        assertThat(scenario.start().awaitFailure()).contains(error);
    }

    private Path takeSavepoint() throws Exception {
        Scenario scenario = scenario();
        return scenario.abandonAtSavepoint(scenario.start());
    }

    private void assertRestores(Path savepoint) throws Exception {
        Scenario scenario = scenario();
        scenario.restoreFrom(savepoint.toString());
        Job job = scenario.start().awaitRunning();
        assertThat(job.metric("heldRows")).isEqualTo(2);
        assertOneTaskEach(List.of("staged"));

        scenario.feed.send(Rows.delete("c")).end();
        job.awaitFinished();

        // No service takes a task so far ahead, so its dead letter shows what was held.
        assertThat(DeadLetters.in(scenario.deadLetters()))
                .singleElement()
                .asString()
                .contains("2200-01-01T00:00:00", "http://127.0.0.1:1/hook", "queues/rows")
                .contains(
                        Base64.getEncoder().encodeToString(Rows.json(ROWS.get(1)).getBytes(UTF_8)));
    }

    private Scenario scenario() {
        Scenario scenario =
                exactlyOnce(Api.DATASTREAM)
                        .keyed()
                        .option("sink.schedule.lead-time", "1 h")
                        .option("sink.staged.expired-envelope-policy", "create-anyway")
                        .failurePolicy("dead-letter")
                        .config("parallelism.default", 1);
        scenario.feed.sendAll(ROWS);
        return scenario;
    }
}
