package dev.flinknative.cloudtasks.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.tests.support.AuditLines;

import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class InspectionTest extends SqlTestBase {
    @Test
    void dryRunInTheCatalogCompletesAPlanAndDoesNotPassOneThatSaysOtherwise() throws Exception {
        table("silent", "body STRING");
        table("loud", "body STRING", "sink.dry-run=false");
        for (String name : new String[] {"silent", "loud"}) {
            sql.executeSql(
                    "COMPILE PLAN '%s' FOR INSERT INTO %s VALUES ('a')"
                            .formatted(folder.resolve(name), name));
            sql.executeSql("ALTER TABLE %s SET ('sink.dry-run' = 'true')".formatted(name));
        }

        job(sql.executeSql("EXECUTE PLAN '%s'".formatted(folder.resolve("silent"))))
                .awaitFinished();

        assertThat(refusal("EXECUTE PLAN '%s'".formatted(folder.resolve("loud"))))
                .contains("Compile the plan again");
        assertThat(EMULATOR.taskCount()).isZero();
    }

    @ParameterizedTest
    @EnumSource(names = {"STREAMING", "BATCH"})
    void auditLogTellsOfEachRowThatMadeNoTask(RuntimeExecutionMode mode) throws Exception {
        sql = StreamTableEnvironment.create(env.setRuntimeMode(mode));
        view(
                "bookings",
                Row.of("moved", "2"),
                Row.of("moved", "3"),
                Row.of("gone", "2"),
                Row.of("gone", null),
                Row.of("old", "-2"));
        auditedReminders();

        run(
                "INSERT INTO reminders SELECT f0, TIMESTAMPADD(DAY, CAST(f1 AS INT),"
                        + " CURRENT_TIMESTAMP) FROM bookings");

        assertThat(AuditLines.in(folder))
                .extracting(line -> line.get("event").asText() + " " + line.get("key").asText())
                .filteredOn(line -> !line.startsWith("held"))
                .containsExactlyInAnyOrder(
                        "replaced moved", "created moved", "cancelled gone", "skipped old");
    }

    @Test
    void rowThatLeavesAFilterJustBeforeTheEndIsLoggedAsCancelled() throws Exception {
        view("visits", Row.of("ada"), Row.of("ada"));
        auditedReminders();

        run(
                "INSERT INTO reminders SELECT f0, CURRENT_TIMESTAMP + INTERVAL '2' DAY FROM visits"
                        + " GROUP BY f0 HAVING COUNT(*) = 1");

        assertThat(AuditLines.in(folder))
                .extracting(line -> line.get("event").asText())
                .containsExactly("held", "cancelled");
    }

    @Test
    void heldTaskBeyondThirtyDaysSaysThatTheEndOfTheInputReleasedIt() throws Exception {
        auditedReminders();

        String failure =
                start("INSERT INTO reminders SELECT 'far', CURRENT_TIMESTAMP + INTERVAL '60' DAY")
                        .awaitFailure();

        assertThat(failure).contains("more than 30 days ahead", "held until the input ended");
        assertThat(AuditLines.in(folder))
                .extracting(line -> line.get("event").asText())
                .containsExactly("held", "refused");
    }

    private void auditedReminders() {
        table(
                "reminders",
                "id STRING PRIMARY KEY NOT ENFORCED, due TIMESTAMP_LTZ(6) METADATA FROM"
                        + " 'schedule-time'",
                "sink.schedule.lead-time=1 h",
                "sink.schedule.max-lateness=1 h",
                "sink.audit.path=" + folder.toUri());
    }
}
