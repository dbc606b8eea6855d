package dev.flinknative.cloudtasks.testing;

import static dev.flinknative.cloudtasks.testing.StatusCode.CANCELLED;
import static dev.flinknative.cloudtasks.testing.StatusCode.INTERNAL;
import static dev.flinknative.cloudtasks.testing.StatusCode.OK;
import static dev.flinknative.cloudtasks.testing.StatusCode.PERMISSION_DENIED;
import static dev.flinknative.cloudtasks.testing.StatusCode.RESOURCE_EXHAUSTED;
import static dev.flinknative.cloudtasks.testing.StatusCode.UNAVAILABLE;
import static dev.flinknative.cloudtasks.testing.StatusCode.UNKNOWN;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.api.core.ApiFuture;
import com.google.api.gax.rpc.ApiException;
import com.google.api.gax.rpc.ApiExceptions;
import com.google.cloud.tasks.v2.Queue;
import com.google.cloud.tasks.v2.Task;

import org.junit.jupiter.api.Test;

import java.time.Duration;
import java.time.Instant;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Scripted faults. */
class CallsTest extends OverBothProtocols {
    @Test
    void aStatusHitsTheScriptedCallsAndStoresNothing() {
        EMULATOR.inject(Fault.status(UNAVAILABLE).skipFirst(1).times(2));
        EMULATOR.inject(Fault.status(INTERNAL).onQueue("pause"));

        assertThat(outcomes(4)).containsExactly(OK, UNAVAILABLE, UNAVAILABLE, OK);
        assertThat(EMULATOR.taskCount()).isEqualTo(2);
        assertThat(EMULATOR.stats().createTaskCalls()).isEqualTo(4);
        assertThat(EMULATOR.stats().createTaskCalls(UNAVAILABLE)).isEqualTo(2);
    }

    @Test
    void aStatusAfterStoringLosesOnlyTheReply() {
        EMULATOR.inject(Fault.status(INTERNAL).afterStoring().onQueue("paused"));

        assertThat(outcomes(1)).containsExactly(INTERNAL);
        assertThat(EMULATOR.taskCount()).isEqualTo(1);
    }

    @Test
    void aStatusCarriesItsMessageAndRetryInfoToTheChosenMethod() {
        EMULATOR.inject(
                Fault.status(PERMISSION_DENIED)
                        .onMethod("GetQueue")
                        .message("nie wolno: żółw")
                        .retryAfter(Duration.ofMillis(1500)));

        ApiException failure =
                assertFails(PERMISSION_DENIED, "nie wolno: żółw", () -> client.getQueue(PAUSED));

        assertThat(failure.getErrorDetails().getRetryInfo().getRetryDelay())
                .isEqualTo(span(Duration.ofMillis(1500)));
        assertThat(outcomes(1)).containsExactly(OK);
        assertThat(EMULATOR.stats().getQueueCalls()).isEqualTo(1);
    }

    @Test
    void aShareHitsTheSameCallsForTheSameSeed() {
        Fault quarter = Fault.status(UNAVAILABLE).share(0.25, -7);
        EMULATOR.inject(quarter);
        List<StatusCode> first = outcomes(100);
        EMULATOR.clearFaults();
        EMULATOR.inject(quarter);

        assertThat(outcomes(100))
                .isEqualTo(first)
                .filteredOn(UNAVAILABLE::equals)
                .hasSizeBetween(15, 35);
    }

    @Test
    void aQuotaRefusesCallsUntilTheClockRefillsIt() {
        EMULATOR.inject(Fault.quota(0.001));

        assertThat(outcomes(2)).containsExactly(OK, RESOURCE_EXHAUSTED);
        EMULATOR.advanceClock(Duration.ofSeconds(1000));
        assertThat(outcomes(2)).containsExactly(OK, RESOURCE_EXHAUSTED);
    }

    @Test
    void aQuotaOnOneQueueCountsOnlyThatQueuesCalls() {
        EMULATOR.inject(Fault.quota(0.001).onQueue(PAUSED));
        String similar = EMULATOR.createQueue(PAUSED + "-too", QueueSettings.defaults().paused());
        create(similar, task());

        assertThat(outcomes(2)).containsExactly(OK, RESOURCE_EXHAUSTED);
        create(similar, task());
    }

    @Test
    void everyStatusReachesTheClient() {
        for (StatusCode status : EnumSet.complementOf(EnumSet.of(OK))) {
            EMULATOR.inject(Fault.status(status).times(1));

            assertThat(outcomes(1)).containsExactly(status);
        }
    }

    @Test
    void aDroppedConnectionFailsItsCallAndTheClientReconnects() {
        EMULATOR.inject(Fault.dropConnection().afterStoring().times(1));

        assertThat(outcomes(1)).containsExactly(lostConnection());
        assertThat(EMULATOR.taskCount()).isEqualTo(1);
        eventually(() -> assertThat(outcomes(1)).containsExactly(OK));
        assertThat(EMULATOR.stats().totalConnections()).isPositive();
    }

    @Test
    void droppingAllConnectionsEndsHeldCallsBeforeTheyStore() {
        EMULATOR.inject(Fault.hold());
        ApiFuture<Task> reply = createLater();
        EMULATOR.awaitHeldReplies(1);

        EMULATOR.dropConnections();

        assertThat(statusOf(() -> ApiExceptions.callAndTranslateApiException(reply)))
                .isEqualTo(lostConnection());
        eventually(() -> assertThat(EMULATOR.stats().createTaskCalls(CANCELLED)).isEqualTo(1));
        assertThat(EMULATOR.stats().heldReplies()).isZero();
        assertThat(EMULATOR.stats().openConnections()).isZero();
        assertThat(EMULATOR.taskCount()).isZero();
    }

    @Test
    void latencyDelaysTheReplyButNotTheStoring() {
        EMULATOR.setLatency(Duration.ofHours(1));
        ApiFuture<Task> slow = createLater();
        EMULATOR.awaitTasks(1);

        EMULATOR.setLatency(Duration.ofMillis(1));

        assertThat(outcomes(1)).containsExactly(OK);
        assertThat(slow.isDone()).isFalse();
    }

    @Test
    void aResetRestoresTheStartAndKeepsOutCallsFromBeforeIt() {
        create(PAUSED, named(PAUSED, "a"));
        EMULATOR.createQueue("extra");
        EMULATOR.deleteQueue(RUNNING);
        EMULATOR.advanceClock(Duration.ofDays(2));
        EMULATOR.inject(Fault.hold());
        ApiFuture<Task> held = createLater();
        EMULATOR.awaitHeldReplies(1);

        EMULATOR.reset();

        assertFails(UNAVAILABLE, "reset", () -> ApiExceptions.callAndTranslateApiException(held));
        assertThat(EMULATOR.tasks()).isEmpty();
        assertThat(EMULATOR.stats().createTaskCalls(UNAVAILABLE)).isZero();
        assertThat(EMULATOR.now()).isBeforeOrEqualTo(Instant.now());
        assertThat(client.listQueues(LOCATION).iterateAll())
                .extracting(Queue::getName)
                .containsExactly(PAUSED, RUNNING);
        create(PAUSED, named(PAUSED, "a"));
    }

    @Test
    void aMistakenCommandIsRefusedWithItsCause() {
        Map<String, Runnable> mistakes =
                Map.of(
                        "from 0 to 1", () -> EMULATOR.inject(Fault.hold().share(25, 1)),
                        "not a gRPC error", () -> EMULATOR.inject(Fault.status(OK)),
                        "is not one of CreateTask",
                                () -> EMULATOR.inject(Fault.hold().onMethod("createTask")),
                        "100 years", () -> EMULATOR.advanceClock(Duration.ofDays(99_999)),
                        "such as http://localhost:8080",
                                () -> EMULATOR.setAppEngineBaseUrl("localhost:" + handler.port()),
                        "1 hour to 9 days",
                                () ->
                                        EMULATOR.createQueue(
                                                "q",
                                                QueueSettings.defaults()
                                                        .tombstoneTtl(Duration.ofMinutes(1))));

        mistakes.forEach(
                (cause, command) ->
                        assertThatThrownBy(command::run)
                                .isInstanceOf(IllegalArgumentException.class)
                                .hasMessageContaining(cause));
    }

    private StatusCode lostConnection() {
        return protocol == Protocol.GRPC ? UNAVAILABLE : UNKNOWN;
    }

    private List<StatusCode> outcomes(int calls) {
        return Stream.generate(() -> statusOf(() -> client.createTask(createRequest())))
                .limit(calls)
                .toList();
    }
}
