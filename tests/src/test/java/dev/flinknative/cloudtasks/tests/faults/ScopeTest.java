package dev.flinknative.cloudtasks.tests.faults;

import static dev.flinknative.cloudtasks.testing.StatusCode.INVALID_ARGUMENT;
import static dev.flinknative.cloudtasks.testing.StatusCode.NOT_FOUND;
import static dev.flinknative.cloudtasks.testing.StatusCode.PERMISSION_DENIED;
import static dev.flinknative.cloudtasks.tests.support.Strings.QUEUE;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.QueueSettings;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.staged.Api;
import dev.flinknative.cloudtasks.tests.staged.Rows;
import dev.flinknative.cloudtasks.tests.staged.Scenario;
import dev.flinknative.cloudtasks.tests.staged.ScenarioTest;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.Job;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.NullSource;
import org.junit.jupiter.params.provider.ValueSource;

import java.time.Instant;
import java.util.List;

/** Whom a refusal costs: its row, its queue's rows, or the job. The texts are the service's. */
class ScopeTest extends ScenarioTest {
    private static final String GRACE = "sink.recovery.queue-grace";
    private static final String CIRCUIT_BREAKER = "sink.recovery.max-consecutive-refusals";
    private static final String BAD_ROWS = "numRecordsSendErrors";
    private static final String ELSEWHERE = "projects/test-project/locations/us-central/queues/a";
    private static final Fault DENIED =
            Fault.status(PERMISSION_DENIED)
                    .message(
                            "The principal lacks IAM permission \"cloudtasks.tasks.create\" (or the"
                                    + " resource may not exist).");

    @ParameterizedTest
    @NullSource
    @ValueSource(strings = "other")
    void misspeltLocationFailsTheJobAndDropsNoRow(String chosenQueue) throws Exception {
        Scenario scenario =
                dropping(Api.SQL).option("location", "us-central").option("queue", QUEUE);
        scenario.feed.sendAll(Rows.toQueue(chosenQueue, Rows.numbered("row", 50))).end();

        Job job = scenario.start();

        assertThat(job.awaitFailure())
                .contains("is not a valid location", "'location' = 'us-central'");
        assertThat(job.metric(BAD_ROWS)).isZero();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    PERMISSION_DENIED | lacks IAM permission "iam.serviceAccounts.actAs" | -email' = 'invoker@
                    PERMISSION_DENIED | Permission denied on resource project test-project. | 'project' = 'test-project'
                    INVALID_ARGUMENT | Invalid resource field value in the request. | 'project' = 'test-project'
                    INVALID_ARGUMENT | Request contains an invalid argument. | -email' = 'invoker@
                    """)
    void faultOfTheSinkFailsTheJobAtOnceThoughTheRowChoseItsQueue(
            StatusCode code, String text, String option) throws Exception {
        EMULATOR.inject(Fault.status(code).message(text));
        Scenario scenario = dropping(Api.SQL).option(Api.ACCOUNT, ACCOUNT);
        scenario.feed.send(Rows.toQueue("other", "row"));

        assertThat(scenario.start().awaitFailure()).contains(text.replaceAll("\\.$", ""), option);
        assertThat(EMULATOR.stats().createTaskCalls()).isOne();
    }

    @Test
    void queueThatIsMissingAtFirstLosesNoRow() throws Exception {
        Scenario scenario = dropping(Api.SQL);
        scenario.feed.sendAll(Rows.inTurns(300, "new")).end();
        Job job = scenario.start();
        job.await("it is missed", () -> EMULATOR.stats().createTaskCalls(NOT_FOUND) > 0);
        Instant pastThreeAttempts = Instant.now().plusSeconds(2);
        job.await("it stays missing", () -> Instant.now().isAfter(pastThreeAttempts));

        EMULATOR.createQueue("new", QueueSettings.defaults().paused());

        job.awaitFinished();
        assertOneTaskEach(Rows.numbered("new", 300));
    }

    @ParameterizedTest
    @CsvSource({
        "SQL, at-least-once, PERMISSION_DENIED, queue-denied",
        "SQL, exactly-once, FAILED_PRECONDITION, queue-unavailable",
        "DATASTREAM, at-least-once, NOT_FOUND, queue-not-found",
        "DATASTREAM, exactly-once, PERMISSION_DENIED, queue-denied"
    })
    void oneTenantsRefusalCostsOnlyItsRows(
            Api api, String guarantee, StatusCode status, String code) throws Exception {
        EMULATOR.inject(Fault.status(status).onQueue("other"));
        Scenario scenario =
                scenario(api)
                        .guarantee(guarantee)
                        .failurePolicy("dead-letter")
                        .option(GRACE, "100 ms");
        scenario.feed.sendAll(Rows.inTurns(150, "other", QUEUE)).end();

        scenario.start().awaitFinished();

        assertOneTaskEach(Rows.numbered(QUEUE, 150));
        assertThat(DeadLetters.in(scenario.deadLetters()))
                .hasSize(150)
                .allMatch(letter -> letter.get("queue").asText().endsWith("/other"))
                .allMatch(letter -> letter.get("code").asText().equals(code));
    }

    @ParameterizedTest
    @CsvSource({
        "SQL, at-least-once, RESOURCE_EXHAUSTED",
        "DATASTREAM, at-least-once, UNAVAILABLE",
        "SQL, exactly-once, UNAVAILABLE"
    })
    void oneTenantsOutageCostsOnlyItsRowsWhereTheyAreKept(
            Api api, String guarantee, StatusCode status) throws Exception {
        EMULATOR.inject(Fault.status(status).onQueue("other"));
        Scenario scenario = withAShortTimeout(api).guarantee(guarantee);

        scenario.start().awaitFinished();

        assertOneTaskEach(Rows.numbered(QUEUE, 50));
        assertThat(DeadLetters.in(scenario.deadLetters()))
                .hasSize(50)
                .allMatch(letter -> letter.get("queue").asText().endsWith("/other"))
                .allMatch(letter -> letter.get("code").asText().equals("queue-unavailable"));
    }

    @Test
    void outageFailsTheJobUnderDropOrIfNoQueueWorks() throws Exception {
        EMULATOR.inject(Fault.status(StatusCode.UNAVAILABLE).onQueue("other"));
        Job dropping =
                withAShortTimeout(Api.SQL)
                        .failurePolicy("drop")
                        .option("sink.dead-letter.path", null)
                        .start();
        assertThat(dropping.awaitFailure()).contains("Gave up after 500 ms");

        EMULATOR.inject(Fault.status(StatusCode.UNAVAILABLE));
        Job keeping = withAShortTimeout(Api.SQL).start();
        assertThat(keeping.awaitFailure()).contains("Gave up after 500 ms");
        assertThat(dropping.metric(BAD_ROWS) + keeping.metric(BAD_ROWS)).isZero();
    }

    @Test
    void badLocationInOneRowsFullNameGetsNoGraceButInEveryRowsFailsTheJob() throws Exception {
        Scenario one = dropping(Api.DATASTREAM).option(GRACE, "5 min");
        one.feed.sendAll(Rows.inTurns(1, ELSEWHERE, QUEUE)).end();
        assertThat(one.start().awaitFinished().metric(BAD_ROWS)).isOne();

        Scenario all = dropping(Api.DATASTREAM);
        all.feed.sendAll(Rows.inTurns(500, ELSEWHERE)).end();
        assertThat(all.start().awaitFailure()).contains("not a valid location", "100 times");
    }

    @Test
    void graceThatIsNotSetEndsBeforeACheckpointWouldExpire() throws Exception {
        Scenario scenario =
                dropping(Api.DATASTREAM).config("execution.checkpointing.timeout", "6 s");
        scenario.feed.sendAll(Rows.inTurns(1, "gone", QUEUE));
        Job job = scenario.start();

        scenario.checkpoint(job);

        assertThat(job.metric(BAD_ROWS)).isOne();
    }

    @Test
    void textThatWeDoNotKnowFailsTheJobUntilTheCircuitBreakerIsLifted() throws Exception {
        EMULATOR.inject(Fault.status(INVALID_ARGUMENT).message("Something new"));
        Scenario scenario = dropping(Api.SQL);
        scenario.feed.sendAll(Rows.inTurns(1000, QUEUE)).end();

        Job stopped = scenario.start();
        assertThat(stopped.awaitFailure()).contains("Something new", "100 times", CIRCUIT_BREAKER);
        assertThat(stopped.metric(BAD_ROWS)).isLessThan(100);

        Job lifted = scenario.option(CIRCUIT_BREAKER, 0).start().awaitFinished();
        assertThat(lifted.metric(BAD_ROWS)).isEqualTo(1000);
    }

    @Test
    void roleThatIsRevokedInMidRunFailsTheJobThoughAnEarlierCallSucceedsLate() throws Exception {
        Scenario scenario = dropping(Api.DATASTREAM).option(GRACE, "500 ms");
        scenario.feed.sendAll(Rows.inTurns(1, QUEUE, "other"));
        Job job = scenario.start();
        scenario.checkpoint(job);
        EMULATOR.inject(Fault.hold().afterStoring().times(1));
        scenario.feed.send(Rows.toQueue("other", "late"));
        EMULATOR.awaitHeldReplies(1);

        EMULATOR.inject(DENIED);
        scenario.feed.send(Rows.toQueue(QUEUE, "denied"));
        job.await("a call is denied", () -> job.metric("errorClass.PERMISSION_DENIED.errors") > 0);
        EMULATOR.releaseReplies();
        job.await("the late reply is in", () -> job.metric("inFlightTasks") <= 1);
        scenario.feed.sendAll(Rows.inTurns(200, "other", QUEUE)).end();

        assertThat(job.awaitFailure()).contains("100 times", "roles/cloudtasks.enqueuer");
    }

    /** As after the restart that follows a revoked role. */
    @Test
    void jobThatIsDeniedItsOnlyQueueFromTheStartFails() throws Exception {
        EMULATOR.inject(DENIED);
        Scenario scenario = dropping(Api.DATASTREAM).option(GRACE, "100 ms");
        scenario.feed.sendAll(Rows.inTurns(500, QUEUE)).end();

        assertThat(scenario.start().awaitFailure()).contains("100 times");
    }

    @Test
    void burstIntoAQueueThatIsGoneCostsOnlyItsRowsAndTheQueueComesBackByItself() throws Exception {
        Scenario scenario = dropping(Api.DATASTREAM).option(GRACE, "100 ms");
        scenario.feed.sendAll(Rows.inTurns(1, QUEUE, "other"));
        Job job = scenario.start();
        scenario.checkpoint(job);
        EMULATOR.deleteQueue("other");
        scenario.feed.send(Rows.toQueue("other", "first"));
        job.awaitMetric(BAD_ROWS, 1);
        int calls = EMULATOR.stats().createTaskCalls();

        scenario.feed.sendAll(Rows.inTurns(2000, "other"));
        scenario.checkpoint(job);
        assertThat(job.metric(BAD_ROWS)).isEqualTo(2001);
        assertThat(EMULATOR.stats().createTaskCalls()).isLessThan(calls + 10);

        EMULATOR.createQueue("other", QueueSettings.defaults().paused());
        job.await(
                "a row reaches the repaired queue",
                () -> {
                    scenario.feed.send(Rows.toQueue("other", "again"));
                    return notes("other").contains("again");
                });
    }

    @Test
    void rowsThatOurOwnChecksRefuseNeverTripTheCircuitBreaker() throws Exception {
        Scenario scenario = dropping(Api.DATASTREAM);
        scenario.feed.sendAll(Rows.inTurns(200, "no_underscores", "no spaces"));
        scenario.feed.sendAll(Rows.of(List.of("good"))).end();

        assertThat(scenario.start().awaitFinished().metric(BAD_ROWS)).isEqualTo(400);
        assertOneTaskEach(List.of("good"));
    }

    private Scenario withAShortTimeout(Api api) {
        Scenario scenario =
                scenario(api)
                        .failurePolicy("dead-letter")
                        .option("sink.recovery.timeout", "500 ms");
        scenario.feed.sendAll(Rows.inTurns(50, "other", QUEUE)).end();
        return scenario.config("parallelism.default", 1);
    }

    private Scenario dropping(Api api) {
        return scenario(api).failurePolicy("drop").config("parallelism.default", 1);
    }
}
