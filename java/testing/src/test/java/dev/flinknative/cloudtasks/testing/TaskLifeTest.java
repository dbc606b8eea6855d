package dev.flinknative.cloudtasks.testing;

import static dev.flinknative.cloudtasks.testing.RecordedTask.State.DELETED;
import static dev.flinknative.cloudtasks.testing.RecordedTask.State.DISPATCHING;
import static dev.flinknative.cloudtasks.testing.RecordedTask.State.FAILED;
import static dev.flinknative.cloudtasks.testing.StatusCode.ALREADY_EXISTS;
import static dev.flinknative.cloudtasks.testing.StatusCode.INVALID_ARGUMENT;
import static dev.flinknative.cloudtasks.testing.StatusCode.NOT_FOUND;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.cloud.tasks.v2.ListTasksRequest;
import com.google.cloud.tasks.v2.Task;
import com.google.protobuf.Timestamp;

import org.junit.jupiter.api.Test;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

class TaskLifeTest extends OverBothProtocols {
    @Test
    void aLiveTaskHoldsItsNameWhateverTheContents() {
        create(PAUSED, named(PAUSED, "a"));
        EMULATOR.advanceClock(Duration.ofDays(2));

        assertFails(
                ALREADY_EXISTS,
                "already exists",
                () -> create(PAUSED, named(PAUSED, "a").setDispatchDeadline(seconds(20))));
        create(RUNNING, named(RUNNING, "a"));
    }

    @Test
    void theNameOfARunOrDeletedTaskIsTakenForAnHour() {
        Task ran = create(RUNNING, named(RUNNING, "ran"));
        awaitAttempts(ran, 1);
        Task deleted = create(PAUSED, named(PAUSED, "deleted"));
        client.deleteTask(deleted.getName());

        EMULATOR.advanceClock(Duration.ofMinutes(55));
        assertFails(ALREADY_EXISTS, "too recently", () -> create(RUNNING, named(RUNNING, "ran")));
        assertFails(ALREADY_EXISTS, "too recently", () -> create(PAUSED, named(PAUSED, "deleted")));
        for (Task gone : List.of(ran, deleted)) {
            assertFails(NOT_FOUND, "existed recently", () -> client.getTask(gone.getName()));
            assertFails(NOT_FOUND, "was not found", () -> client.deleteTask(gone.getName()));
            assertFails(NOT_FOUND, "was not found", () -> client.runTask(gone.getName()));
        }
        for (String never : List.of(PAUSED + "/tasks/never", PAUSED + "-not/tasks/t")) {
            assertFails(NOT_FOUND, "was not found", () -> client.getTask(never));
            assertFails(NOT_FOUND, "was not found", () -> client.deleteTask(never));
            assertFails(NOT_FOUND, "was not found", () -> client.runTask(never));
        }
        assertFails(INVALID_ARGUMENT, "Task ID", () -> client.getTask(PAUSED + "/tasks/a b"));

        EMULATOR.advanceClock(Duration.ofMinutes(5));
        create(RUNNING, named(RUNNING, "ran"));
        create(PAUSED, named(PAUSED, "deleted"));
    }

    @Test
    void aTaskDueInTwentyDaysRunsOnceTheClockIsAdvancedAndADeletedOneDoesNot() {
        Timestamp due = in(Duration.ofDays(20));
        Task deleted = create(RUNNING, task(handler.url("/deleted")).setScheduleTime(due));
        Task kept = create(RUNNING, task(handler.url("/kept")).setScheduleTime(due));
        client.deleteTask(deleted.getName());

        EMULATOR.advanceClock(Duration.ofDays(20).minusHours(1));
        awaitDispatcher();
        assertThat(client.getTask(kept.getName()).getDispatchCount()).isZero();

        EMULATOR.advanceClock(Duration.ofHours(1));
        assertThat(awaitAttempts(kept, 1).get(0).dispatchTime()).isAfterOrEqualTo(instant(due));
        assertThat(handler.requests).extracting(Handler.Request::uri).containsExactly("/kept");
        assertThat(recorded(deleted).state()).isEqualTo(DELETED);
    }

    @Test
    void aTaskDueShortlyRunsAtItsTimeWithoutAnAdvance() {
        Timestamp due = in(Duration.ofMillis(300));

        assertThat(
                        awaitAttempts(create(RUNNING, task().setScheduleTime(due)), 1)
                                .get(0)
                                .dispatchTime())
                .isAfterOrEqualTo(instant(due));
    }

    @Test
    void aTaskIsDeletedAt31DaysUnlessTheClockJumpedOverItsTurn() {
        Task neverRun = create(PAUSED, task());
        Task jumpedOver = create(RUNNING, task().setScheduleTime(in(Duration.ofDays(20))));

        EMULATOR.advanceClock(Duration.ofDays(31));

        assertThat(statusOf(() -> client.getTask(neverRun.getName()))).isEqualTo(NOT_FOUND);
        assertThat(recorded(neverRun).state()).isEqualTo(FAILED);
        assertThat(awaitAttempts(jumpedOver, 1).get(0).httpStatus()).hasValue(200);
    }

    @Test
    void aTaskThatTheClockJumpedOverGetsOneAttemptAndNoRetry() {
        handler.answer(500);
        Task task = create(RUNNING, task().setScheduleTime(in(Duration.ofDays(20))));
        Task outside =
                create(
                        RUNNING,
                        task(handler.outsideUrl("/")).setScheduleTime(task.getScheduleTime()));

        EMULATOR.advanceClock(Duration.ofDays(32));

        assertThat(EMULATOR.awaitTasks(FAILED, 2))
                .extracting(RecordedTask::name)
                .containsExactly(task.getName(), outside.getName());
        assertThat(handler.requests).hasSize(1);
    }

    @Test
    void aTaskDeletedWhileDispatchedIsNotRetried() {
        handler.answer(500);
        Task task = create(RUNNING, task(handler.url("/held")));
        handler.awaitRequests(1);
        assertThat(recorded(task).state()).isEqualTo(DISPATCHING);

        client.deleteTask(task.getName());
        handler.release(1);
        awaitAttempts(task, 1);
        EMULATOR.advanceClock(Duration.ofMinutes(1));
        awaitDispatcher();

        assertThat(recorded(task).state()).isEqualTo(DELETED);
        assertThat(handler.requests).hasSize(1);
    }

    @Test
    void runTaskIgnoresTheScheduleAndThePauseAndRecordsTheAttempt() {
        handler.answer(404);
        Task task = create(PAUSED, task().setScheduleTime(in(Duration.ofDays(3))));

        Task started = client.runTask(task.getName());
        awaitAttempts(task, 1);
        Task failed = client.getTask(task.getName());

        assertThat(started.getDispatchCount()).isEqualTo(1);
        assertThat(started.getScheduleTime()).isEqualTo(task.getScheduleTime());
        assertThat(started.getResponseCount()).isZero();
        assertThat(failed.getResponseCount()).isEqualTo(1);
        assertThat(failed.getFirstAttempt().getDispatchTime())
                .isEqualTo(failed.getLastAttempt().getDispatchTime());
        assertThat(failed.getLastAttempt().getResponseStatus().getCode())
                .isEqualTo(NOT_FOUND.ordinal());
        assertThat(instant(failed.getScheduleTime()))
                .isEqualTo(instant(failed.getLastAttempt().getResponseTime()).plusMillis(100));
    }

    @Test
    void listingPagesThroughLiveTasksEvenWhileTheyAreDeleted() {
        List<String> names =
                Stream.generate(() -> create(PAUSED, task()).getName()).limit(7).toList();
        create(RUNNING, task().setScheduleTime(in(Duration.ofDays(1))));
        ListTasksRequest request =
                ListTasksRequest.newBuilder().setParent(PAUSED).setPageSize(3).build();

        List<List<String>> pages = new ArrayList<>();
        for (var page : client.listTasks(request).iteratePages()) {
            pages.add(page.getResponse().getTasksList().stream().map(Task::getName).toList());
            page.getValues().forEach(task -> client.deleteTask(task.getName()));
        }

        assertThat(pages)
                .containsExactly(
                        names.subList(0, 3), names.subList(3, 6), names.subList(6, 7), List.of());
        assertThat(client.listTasks(PAUSED).iterateAll()).isEmpty();
        assertFails(
                INVALID_ARGUMENT,
                "page_token",
                () -> client.listTasks(request.toBuilder().setPageToken("x").build()));
        assertFails(
                INVALID_ARGUMENT,
                "pageSize",
                () -> client.listTasks(request.toBuilder().setPageSize(-1).build()));
    }

    @Test
    void largeTasksAreListedInPagesThatClientsAccept() {
        IntStream.range(0, 10)
                .forEach(i -> create(PAUSED, http(to -> to.setBody(text("x".repeat(1_000_000))))));
        ListTasksRequest full =
                ListTasksRequest.newBuilder()
                        .setParent(PAUSED)
                        .setResponseView(Task.View.FULL)
                        .build();

        assertThat(client.listTasks(full).iteratePages())
                .allMatch(page -> page.getResponse().getSerializedSize() < 4 << 20);
        assertThat(client.listTasks(full).iterateAll())
                .hasSize(10)
                .allMatch(task -> task.getHttpRequest().getBody().size() == 1_000_000);
        assertThat(client.listTasks(PAUSED).iterateAll())
                .hasSize(10)
                .allMatch(task -> task.getHttpRequest().getBody().isEmpty());
        assertThat(EMULATOR.tasks())
                .extracting(RecordedTask::name)
                .hasSize(10)
                .doesNotHaveDuplicates();
    }
}
