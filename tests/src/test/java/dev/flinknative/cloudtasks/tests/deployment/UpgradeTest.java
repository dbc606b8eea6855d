package dev.flinknative.cloudtasks.tests.deployment;

import static dev.flinknative.cloudtasks.tests.deployment.LocalDeployment.change;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import static java.time.temporal.ChronoUnit.DAYS;
import static java.time.temporal.ChronoUnit.MINUTES;
import static java.time.temporal.ChronoUnit.SECONDS;

import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import java.nio.file.Path;
import java.time.Instant;

@Tag(FlinkCluster.TAG)
class UpgradeTest {
    private static final String BOOKINGS = "https://shop.example.com/bookings/";

    private final Instant now = Instant.now().truncatedTo(SECONDS);

    @Test
    void remindersOutlastAStopARefusedUpgradeAndAGoodOne(@TempDir Path folder) throws Exception {
        Instant soon = now.plus(30, MINUTES);
        Instant later = now.plus(5, DAYS);
        Instant latest = now.plus(9, DAYS);
        try (LocalDeployment deployment = new LocalDeployment(folder)) {
            deployment.upload(
                    booked("sent", 1, soon),
                    booked("kept", 2, later),
                    booked("moved", 1, later),
                    booked("cancelled", 1, later),
                    booked("too-long-for-a-url".repeat(200), 1, later));
            deployment.deploy(Example.script());
            deployment.awaitMetric("heldRows", 3);
            deployment.awaitMetric("rowsSendErrors", 1);
            deployment.emulator.awaitTasks(1);

            String savepoint = deployment.stop();
            assertThat(savepoint).contains(deployment.bucket + "/reminders/savepoints/");
            assertThat(deployment.emulator.tasks()).hasSize(1);

            deployment.upload(
                    change("kept", 1, "cancelled", later),
                    booked("moved", 2, latest),
                    change("cancelled", 2, "cancelled", later),
                    booked("new", 1, later),
                    booked("sent", 2, soon));
            deployment.restore(withAFilterInTheView(Example.script()), savepoint);
            assertThat(deployment.awaitFailure()).contains("Cannot map checkpoint/savepoint state");

            deployment.restore(withAnotherNameUrlAndBody(Example.script()), savepoint);
            deployment.awaitMetric("skippedRepeatedRows", 1);
            assertThat(deployment.scrape().named(Scrape.OPERATOR + "numRecordsOut"))
                    .filteredOn(sample -> sample.labels().get("operator_name").startsWith("Source"))
                    .as("the rows that each subtask read: only the new file's")
                    .extracting(Scrape.Sample::value)
                    .containsExactlyInAnyOrder(0.0, 5.0);
            deployment.drain();

            assertThat(deployment.emulator.tasks())
                    .extracting(
                            RecordedTask::url,
                            RecordedTask::scheduleTime,
                            task -> task.bodyAsString().contains("\"channel\":\"sms\""))
                    .containsExactlyInAnyOrder(
                            tuple(BOOKINGS + "sent/remind", soon, false),
                            tuple(BOOKINGS + "kept/remind", later, false),
                            tuple(BOOKINGS + "moved/notify", latest, true),
                            tuple(BOOKINGS + "new/notify", later, true));
            assertThat(deployment.emulator.stats().createTaskCalls(StatusCode.ALREADY_EXISTS))
                    .as("tasks that were sent again")
                    .isZero();
            assertThat(DeadLetters.in(deployment.bucket.resolve("reminders/dead-letters")))
                    .extracting(letter -> letter.get("code").asText())
                    .containsExactly("bad-url");
        }
    }

    private static String booked(String booking, int revision, Instant reminder) {
        return change(booking, revision, "booked", reminder.plus(1, DAYS));
    }

    private static String withAFilterInTheView(String script) {
        return edit(script, "FROM booking_changes", "FROM booking_changes WHERE revision > 0");
    }

    private static String withAnotherNameUrlAndBody(String script) {
        script = edit(script, "TABLE reminders (", "TABLE notices (channel STRING,");
        script = edit(script, "INTO reminders\nSELECT", "INTO notices\nSELECT 'sms',");
        return edit(script, "/remind'", "/notify'");
    }

    private static String edit(String script, String from, String to) {
        assertThat(script).containsOnlyOnce(from);
        return script.replace(from, to);
    }
}
