package dev.flinknative.cloudtasks.tests.staged;

import static dev.flinknative.cloudtasks.tests.support.Strings.QUEUE;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.Job;

import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

import java.util.List;

/** A restore with other options than those that the stored tasks were made with. */
class CorrectedOptionTest extends ScenarioTest {
    private static final String NO_ACCOUNT = "invokr@test-project.iam.gserviceaccount.com";

    @ParameterizedTest
    @CsvSource({
        "SQL, queue, emials",
        "DATASTREAM, queue, emials",
        "SQL, " + Api.ACCOUNT + ", " + NO_ACCOUNT,
        "DATASTREAM, " + Api.ACCOUNT + ", " + NO_ACCOUNT
    })
    void stagedTasksWithAMisspeltSettingAreBadRowsOnlyOnceItIsCorrected(
            Api api, String option, String misspelt) throws Exception {
        Scenario scenario = correct(exactlyOnce(api)).option(option, misspelt);
        scenario.feed.sendAll(Rows.toQueue(null, Rows.numbered("staged", 600)));
        scenario.abandonAtSavepoint(scenario.start());

        Job wrong = scenario.failurePolicy("dead-letter").start();
        assertThat(wrong.awaitFailure()).contains(misspelt + "'");
        assertThat(DeadLetters.in(scenario.deadLetters())).isEmpty();

        correct(scenario).failurePolicy("fail").option("sink.dead-letter.path", null);
        assertThat(scenario.start().awaitFailure()).contains("no longer has", "'dead-letter'");

        scenario.feed.send(Rows.toQueue(null, "later")).end();
        scenario.failurePolicy("dead-letter").start().awaitFinished();
        assertOneTaskEach(List.of("later"));
        assertThat(DeadLetters.in(scenario.deadLetters()))
                .hasSize(600)
                .allMatch(letter -> letter.get("request").toString().contains(misspelt))
                .allMatch(letter -> letter.get("code").asText().equals("former-setting"));
    }

    @Test
    void stagedTaskStaysWithItsQueueWhereThatExists() throws Exception {
        Scenario scenario = exactlyOnce(Api.DATASTREAM).option("queue", "other");
        scenario.feed.send(Rows.toQueue(null, "staged"));
        scenario.abandonAtSavepoint(scenario.start());

        scenario.feed.send(Rows.toQueue(null, "later")).end();
        scenario.option("queue", QUEUE).start().awaitFinished();

        assertThat(notes("other")).containsExactly("staged");
        assertThat(notes(QUEUE)).containsExactly("later");
    }

    @ParameterizedTest
    @EnumSource
    void heldTasksTakeThePresentQueueAndAccountAndNeedNoIdThatWasAddedSince(Api api)
            throws Exception {
        Scenario scenario =
                scenario(api)
                        .option("sink.schedule.lead-time", "1 h")
                        .option("queue", "emials")
                        .option(Api.ACCOUNT, NO_ACCOUNT);
        scenario.feed.send(
                Row.of("a", "fixed", Rows.inDays(2), null),
                Row.of("b", "chosen", Rows.inDays(2), "other"));
        scenario.stop(scenario.start());
        assertNothingWasSent();

        scenario.feed.end();
        correct(scenario).withTaskIds().start().awaitFinished();

        assertThat(notes(QUEUE)).containsExactly("fixed");
        assertThat(notes("other")).containsExactly("chosen");
        assertThat(EMULATOR.tasks())
                .extracting(RecordedTask::oidcServiceAccountEmail)
                .containsOnly(ACCOUNT);
    }

    private static Scenario correct(Scenario scenario) {
        return scenario.option("queue", QUEUE)
                .option(Api.ACCOUNT, ACCOUNT)
                .option("sink.recovery.not-found.max-backoff", "1 ms");
    }
}
