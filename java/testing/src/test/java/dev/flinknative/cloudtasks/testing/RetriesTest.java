package dev.flinknative.cloudtasks.testing;

import static dev.flinknative.cloudtasks.testing.RecordedTask.State.FAILED;
import static dev.flinknative.cloudtasks.testing.RecordedTask.State.SUCCEEDED;
import static dev.flinknative.cloudtasks.testing.StatusCode.NOT_FOUND;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.cloud.tasks.v2.Task;
import com.google.rpc.Code;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

class RetriesTest extends OverBothProtocols {
    private static final QueueSettings MINUTES =
            QueueSettings.defaults()
                    .minBackoff(Duration.ofMinutes(10))
                    .maxBackoff(Duration.ofMinutes(300))
                    .maxDoublings(3);

    @Test
    void theWaitDoublesThenGrowsLinearlyUpToItsCapAndTheLastAttemptEndsTheTask() {
        String queue = EMULATOR.createQueue("retrying", MINUTES.maxAttempts(9));
        handler.answer(500, 404, 400, 500, 500, 500, 500, 500, 500);
        Task task = create(queue, task());

        List<Long> waits = new ArrayList<>();
        for (int attempt = 1; attempt < 9; attempt++) {
            Duration wait = waitAfter(task, attempt);
            waits.add(wait.toMinutes());
            EMULATOR.advanceClock(wait);
        }

        assertThat(waits).containsExactly(10L, 20L, 40L, 80L, 160L, 240L, 300L, 300L);
        awaitAttempts(task, 9);
        assertThat(recorded(task).state()).isEqualTo(FAILED);
        assertThat(statusOf(() -> client.getTask(task.getName()))).isEqualTo(NOT_FOUND);
    }

    @Test
    void aTaskOutlivesItsAttemptsUntilTheRetryDurationHasPassedToo() {
        String queue =
                EMULATOR.createQueue(
                        "retrying",
                        MINUTES.maxAttempts(1).maxRetryDuration(Duration.ofMinutes(25)));
        handler.answer(500, 500, 500);
        Task task = create(queue, task());

        EMULATOR.advanceClock(waitAfter(task, 1));
        EMULATOR.advanceClock(waitAfter(task, 2));

        awaitAttempts(task, 3);
        assertThat(recorded(task).state()).isEqualTo(FAILED);
    }

    @Test
    void withUnlimitedAttemptsTheDurationAloneEndsATask() {
        QueueSettings unlimited = MINUTES.maxAttempts(-1);
        handler.answer(500, 500, 500, 500);
        Task task =
                create(
                        EMULATOR.createQueue(
                                "timed", unlimited.maxRetryDuration(Duration.ofMinutes(25))),
                        task());

        EMULATOR.runClock(Duration.ofDays(1));

        assertThat(recorded(task).attempts()).hasSize(3);
        assertThat(recorded(task).state()).isEqualTo(FAILED);
    }

    @Test
    void runningTheClockMakesEveryAttemptWithinThatTimeAndAJumpOnlyOne() {
        handler.answer(500, 500, 500, 500, 500, 500);
        Task task = create(EMULATOR.createQueue("retrying", MINUTES), task());

        EMULATOR.runClock(Duration.ofMinutes(149));

        Instant start = instant(task.getScheduleTime());
        assertThat(recorded(task).attempts())
                .extracting(attempt -> Duration.between(start, attempt.dispatchTime()).toMinutes())
                .containsExactly(0L, 10L, 30L, 70L);
        assertThat(EMULATOR.now()).isAfter(start.plus(Duration.ofMinutes(149)));
        EMULATOR.advanceClock(Duration.ofDays(9));
        EMULATOR.runClock(Duration.ZERO);
        assertThat(recorded(task).attempts()).hasSize(5);
    }

    @ParameterizedTest
    @ValueSource(ints = {429, 503, 500})
    void retryAfterLengthensTheWaitOfAnOverloadedHandler(int status) {
        handler.answer(status, "Retry-After", "7200");
        Task task = create(EMULATOR.createQueue("retrying", MINUTES), task());

        assertThat(waitAfter(task, 1)).isEqualTo(Duration.ofMinutes(status == 500 ? 10 : 120));
    }

    @Test
    void anHttpRetryCountsAnswersOtherThan5xx() {
        handler.answer(500, 404, 299);
        Task task = create(RUNNING, task());

        assertThat(handler.awaitRequests(3))
                .extracting(request -> request.history("X-CloudTasks-"))
                .containsExactly("0 0 null null", "1 0 500 ", "2 1 404 ");
        awaitAttempts(task, 3);
        assertThat(recorded(task).state()).isEqualTo(SUCCEEDED);
    }

    @Test
    void anAppEngineRetryCountsEveryAnswer() {
        EMULATOR.setAppEngineBaseUrl(handler.url(""));
        handler.answer(500, 404);
        create(RUNNING, appEngine(to -> to));

        assertThat(handler.awaitRequests(3))
                .extracting(request -> request.history("X-AppEngine-"))
                .containsExactly("0 0 null null", "1 1 500 App Error", "2 2 404 App Error");
    }

    @Test
    void aHandlerThatHangsUpCostsAnAttempt() throws IOException {
        try (ServerSocket rude = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            Task task =
                    create(
                            EMULATOR.createQueue("retrying", MINUTES),
                            task("http://localhost:" + rude.getLocalPort()));
            rude.setSoTimeout(60_000);
            rude.accept().close();

            assertThat(waitAfter(task, 1)).isEqualTo(Duration.ofMinutes(10));
            assertThat(recorded(task).attempts().get(0).httpStatus()).isEmpty();
            assertThat(
                            client.getTask(task.getName())
                                    .getLastAttempt()
                                    .getResponseStatus()
                                    .getCode())
                    .isEqualTo(Code.UNKNOWN_VALUE);
            assertThat(recorded(task).attempts().get(0).error()).containsIgnoringCase("connection");
        }
    }

    private Duration waitAfter(Task task, int attempt) {
        Instant end = awaitAttempts(task, attempt).get(attempt - 1).endTime();
        return Duration.between(end, instant(client.getTask(task.getName()).getScheduleTime()));
    }
}
