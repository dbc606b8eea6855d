package dev.flinknative.cloudtasks.tests.faults;

import static dev.flinknative.cloudtasks.testing.StatusCode.ABORTED;
import static dev.flinknative.cloudtasks.testing.StatusCode.DEADLINE_EXCEEDED;
import static dev.flinknative.cloudtasks.testing.StatusCode.INTERNAL;
import static dev.flinknative.cloudtasks.testing.StatusCode.NOT_FOUND;
import static dev.flinknative.cloudtasks.testing.StatusCode.PERMISSION_DENIED;
import static dev.flinknative.cloudtasks.testing.StatusCode.RESOURCE_EXHAUSTED;
import static dev.flinknative.cloudtasks.testing.StatusCode.UNAUTHENTICATED;
import static dev.flinknative.cloudtasks.testing.StatusCode.UNAVAILABLE;
import static dev.flinknative.cloudtasks.testing.StatusCode.UNKNOWN;
import static dev.flinknative.cloudtasks.tests.support.Strings.QUEUE;
import static dev.flinknative.cloudtasks.tests.support.Strings.queue;
import static dev.flinknative.cloudtasks.tests.support.Strings.rows;
import static dev.flinknative.cloudtasks.tests.support.Strings.target;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.CloudTasksWriterOptions;
import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.QueueSettings;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.StringJobs;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** The sinks here drop bad rows, so a job that fails shows that no policy applies. */
class ServiceFaultTest extends StringJobs {
    private static final String ACCOUNT = "invoker@test-project.iam.gserviceaccount.com";
    private static final String QUEUE_NAME = CloudTasksEmulator.queueName(QUEUE);

    @Test
    void eachTransientStatusIsRetriedWithNoFurtherRowOrCheckpoint() throws Exception {
        List<StatusCode> codes =
                List.of(
                        UNAVAILABLE,
                        DEADLINE_EXCEEDED,
                        RESOURCE_EXHAUSTED,
                        INTERNAL,
                        UNKNOWN,
                        ABORTED,
                        UNAUTHENTICATED);
        codes.forEach(code -> EMULATOR.inject(Fault.status(code).times(1)));
        Job job = start(dropping());

        feed.send("row");

        job.await("the task exists", () -> bodies().equals(List.of("row")));
        codes.forEach(code -> job.awaitMetric("errorClass." + code + ".errors", 1));
        assertThat(EMULATOR.stats().createTaskCalls()).isEqualTo(codes.size() + 1);
    }

    @Test
    void retryWaitsAsLongAsTheServiceAsks() throws Exception {
        EMULATOR.inject(
                Fault.status(RESOURCE_EXHAUSTED).retryAfter(Duration.ofSeconds(1)).times(1));
        start(dropping()).awaitCheckpoint();
        Instant sent = EMULATOR.now();

        feed.send("row");

        assertThat(EMULATOR.awaitTasks(1).get(0).createTime()).isAfter(sent.plusSeconds(1));
    }

    @Test
    void resetsAndLostRepliesLoseNoRowAndDoubleNoNamedTask() throws Exception {
        EMULATOR.inject(Fault.dropConnection().afterStoring().skipFirst(100).times(1));
        EMULATOR.inject(Fault.dropConnection().skipFirst(400).times(1));
        EMULATOR.inject(Fault.status(INTERNAL).afterStoring().share(0.2, 7));

        Job job =
                run(dropping(quick().maxInFlightTasks(20)).taskIdExtractor(row -> row), rows(500));

        assertThat(bodies()).containsExactlyInAnyOrderElementsOf(rows(500));
        assertThat(job.metric("tasksDeduplicated")).isPositive();
        assertThat(EMULATOR.stats().totalConnections()).isGreaterThanOrEqualTo(3);
    }

    @Test
    void checkpointWaitsOutAnOutageWithoutARestart() throws Exception {
        EMULATOR.inject(Fault.status(UNAVAILABLE));
        Job job = start(dropping(quick().recoveryMaxBackoff(Duration.ofMillis(200))));
        feed.sendAll(rows(3)).awaitEmitted();
        var checkpoint = job.checkpoint();

        job.await("retries go on", () -> job.metric("errorClass.UNAVAILABLE.errors") >= 15);
        job.await("a task is in backoff", () -> job.metric("parkedTasks") > 0);
        assertThat(checkpoint).isNotDone();
        EMULATOR.clearFaults();

        checkpoint.get();
        assertThat(bodies()).containsExactlyInAnyOrderElementsOf(rows(3));
    }

    @Test
    void idleJobFailsWhenRetriesRunOutAndNamesTheLimit() throws Exception {
        EMULATOR.inject(Fault.status(UNAVAILABLE).message("try later"));

        assertThat(failureOf(dropping(quick().recoveryMaxAttempts(3)), "row"))
                .contains("UNAVAILABLE: try later", "3 attempts; raise recoveryMaxAttempts()");
        assertThat(EMULATOR.stats().createTaskCalls()).isEqualTo(3);
        assertThat(failureOf(dropping(quick().recoveryTimeout(Duration.ofMillis(200)))))
                .contains("raise recoveryTimeout()");
    }

    @Test
    void missingFixedQueueFailsTheJobAndIsNeverCreated() throws Exception {
        assertThat(failureOf(dropping().queue(queue("emials")), "row"))
                .contains("queues/emials", "NOT_FOUND", "not found (3 attempts)", "queue()");
        assertThat(EMULATOR.stats().calls("CreateQueue")).isZero();
    }

    @Test
    void checkpointFailsWhenTheQueueIsDeletedDuringIt() throws Exception {
        EMULATOR.inject(Fault.hold());
        Job job = start(dropping());
        feed.send("row");
        EMULATOR.awaitHeldReplies(1);
        var checkpoint = job.checkpoint();

        EMULATOR.deleteQueue(QUEUE);
        EMULATOR.releaseReplies();

        assertThat(job.awaitFailure()).contains(QUEUE_NAME, "The queue was not found");
        assertThat(checkpoint.handle((id, failure) -> failure).get()).isNotNull();
    }

    @Test
    void queueThatAppearsWithinItsAttemptsGetsTheTask() throws Exception {
        Job job = start(dropping(quick().notFoundRecoveryMaxAttempts(100_000)).queue(queue("new")));
        feed.send("row");
        job.await("the queue is missed", () -> job.metric("errorClass.NOT_FOUND.errors") > 3);

        EMULATOR.createQueue("new", QueueSettings.defaults().paused());

        assertThat(Strings.bodies(EMULATOR.awaitTasks("new", 1))).containsExactly("row");
    }

    @Test
    void missingQueueThatARowChoseIsOnlyThatRowsFault() throws Exception {
        var sink = dropping(quick().queueGrace(Duration.ofMillis(100)));
        Job job = run(sink.destinationResolver((row, context) -> queue(row)), "gone", QUEUE);

        assertThat(bodies()).containsExactly(QUEUE);
        assertThat(job.metric("numRecordsSendErrors")).isOne();
        assertThat(logs.containing("Dropped a bad row"))
                .singleElement()
                .asString()
                .contains("queues/gone", "destinationResolver()");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    FAILED_PRECONDITION | Queue does not exist | Create the queue
                    PERMISSION_DENIED | lacks cloudtasks.tasks.create | roles/cloudtasks.enqueuer
                    PERMISSION_DENIED | lacks iam.serviceAccounts.actAs | actAs on invoker@test-project
                    INVALID_ARGUMENT | Missing x-goog-request-params | no failure policy applies
                    INVALID_ARGUMENT | The deadline cannot be more than 30s away | no failure policy applies
                    UNAUTHENTICATED | Bad token | New tokens were refused too
                    UNIMPLEMENTED | No such method | serves the Cloud Tasks v2 API
                    """)
    void refusalThatIsNotTheRowsFaultFailsTheJobWithTheServicesTextAndAFix(
            StatusCode code, String text, String fix) throws Exception {
        EMULATOR.inject(Fault.status(code).message(text));

        assertThat(failureOf(dropping().serializer(target().withOidcToken(ACCOUNT)), "row"))
                .contains(QUEUE_NAME, code + ": " + text, fix);
    }

    @Test
    void missingOidcAccountFailsTheJobEvenIfTheRowChoseTheQueue() throws Exception {
        EMULATOR.inject(Fault.status(NOT_FOUND).message("Requested entity was not found."));
        var sink =
                dropping()
                        .serializer(target().withOidcToken(ACCOUNT))
                        .destinationResolver((row, context) -> queue("chosen"));

        assertThat(failureOf(sink, "row")).contains("missing service account", ACCOUNT);
    }

    @Test
    void restartReplaysWhatNoCheckpointCoveredAndNothingElse() throws Exception {
        StreamExecutionEnvironment env = FLINK.envWithRestarts(1).enableCheckpointing(3_600_000);
        feed.send("before").in(env).sinkTo(dropping().build());
        Job job = FLINK.start(env);
        feed.awaitEmitted();
        job.awaitCheckpoint();
        EMULATOR.inject(Fault.status(PERMISSION_DENIED).times(1));

        feed.send("after").end();

        job.awaitFinished();
        assertThat(bodies()).containsExactly("before", "after");
        assertThat(EMULATOR.stats().createTaskCalls(PERMISSION_DENIED)).isOne();
        assertThat(job.metric("numRecordsSend")).as("sent since the restart").isOne();
    }

    private static CloudTasksWriterOptions.Builder quick() {
        Duration brief = Duration.ofMillis(10);
        return CloudTasksWriterOptions.builder()
                .recoveryInitialBackoff(brief)
                .recoveryMaxBackoff(brief)
                .notFoundRecoveryInitialBackoff(brief)
                .notFoundRecoveryMaxBackoff(brief);
    }

    private static CloudTasksSinkBuilder<String> dropping() {
        return dropping(quick());
    }

    private static CloudTasksSinkBuilder<String> dropping(CloudTasksWriterOptions.Builder options) {
        return sink().writerOptions(options.build()).failedTaskHandler(FailureHandler.logAndDrop());
    }
}
