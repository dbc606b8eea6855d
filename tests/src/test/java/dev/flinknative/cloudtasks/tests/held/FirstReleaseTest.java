package dev.flinknative.cloudtasks.tests.held;

import static dev.flinknative.cloudtasks.tests.staged.Rows.row;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.staged.Api;
import dev.flinknative.cloudtasks.tests.staged.Rows;
import dev.flinknative.cloudtasks.tests.staged.Scenario;
import dev.flinknative.cloudtasks.tests.staged.ScenarioTest;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.Job;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import java.time.Instant;

/** The first release's savepoint has staged key a for 2020, and holds b and c for 2200. */
class FirstReleaseTest extends ScenarioTest {
    // Worked out from docs/maintainers/formats.md.
    private static final String ID_OF_A =
            "8409adcd3a51be21b8783d1d781b11903491855160c371ceb24a8023282e87f5";
    private static final String ID_OF_B =
            "7ccff56262245dfe90480f9342b2e9959806a06a7839de747bcaded997efc964";

    @ParameterizedTest
    @ValueSource(strings = {"hashmap", "rocksdb"})
    void itsTasksKeepTheirNamesAndCanBeCancelledUnderMaxLateness(String backend) throws Exception {
        Scenario scenario =
                exactlyOnce(Api.DATASTREAM)
                        .keyed()
                        .option("sink.schedule.lead-time", "1 h")
                        .option("sink.schedule.max-lateness", "1 d")
                        .option("sink.staged.expired-envelope-policy", "create-anyway")
                        .failurePolicy("dead-letter")
                        .config("state.backend.type", backend);
        scenario.restoreFrom(
                Built.REPOSITORY.resolve("tests/src/test/resources/savepoints/v1").toString());
        Rows.numbered("read before", 3).forEach(key -> scenario.feed.send(row(key, "", null)));
        scenario.feed.send(row("c", "late", Instant.EPOCH));
        Job upgraded = scenario.config("parallelism.default", 1).start();
        scenario.stop(upgraded);
        assertThat(upgraded.metric("cancelledRows")).isOne();

        scenario.drain(scenario.start());

        assertThat(EMULATOR.tasks()).extracting(RecordedTask::id).containsExactly(ID_OF_A);
        // No service takes a task so far ahead, so its dead letter shows the name.
        assertThat(DeadLetters.in(scenario.deadLetters()))
                .singleElement()
                .asString()
                .contains("/tasks/" + ID_OF_B);
    }
}
