package dev.flinknative.cloudtasks.testing;

import static dev.flinknative.cloudtasks.testing.RecordedTask.State.DELETED;
import static dev.flinknative.cloudtasks.testing.StatusCode.ABORTED;
import static dev.flinknative.cloudtasks.testing.StatusCode.ALREADY_EXISTS;
import static dev.flinknative.cloudtasks.testing.StatusCode.FAILED_PRECONDITION;
import static dev.flinknative.cloudtasks.testing.StatusCode.INVALID_ARGUMENT;
import static dev.flinknative.cloudtasks.testing.StatusCode.NOT_FOUND;
import static dev.flinknative.cloudtasks.testing.StatusCode.RESOURCE_EXHAUSTED;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.cloud.tasks.v2.AppEngineRouting;
import com.google.cloud.tasks.v2.ListQueuesRequest;
import com.google.cloud.tasks.v2.Queue;
import com.google.cloud.tasks.v2.RateLimits;
import com.google.cloud.tasks.v2.RetryConfig;
import com.google.cloud.tasks.v2.StackdriverLoggingConfig;
import com.google.cloud.tasks.v2.Task;
import com.google.iam.v1.Binding;
import com.google.iam.v1.Policy;
import com.google.protobuf.FieldMask;

import org.junit.jupiter.api.Test;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;

class QueuesTest extends OverBothProtocols {
    private static final String NAME = LOCATION + "/queues/new";

    @Test
    void aNewQueueRunsWithTheDefaultsForZerosAndWhateverItsOutputFieldsSaid() {
        Queue created =
                create(
                        queue().setState(Queue.State.PAUSED)
                                .setStackdriverLoggingConfig(logging(0))
                                .setRetryConfig(
                                        retry().setMinBackoff(seconds(0)).setMaxBackoff(seconds(0)))
                                .setRateLimits(limits().setMaxBurstSize(7)));

        assertThat(created)
                .isEqualTo(client.getQueue(NAME))
                .isEqualTo(
                        queue().setState(Queue.State.RUNNING)
                                .setRateLimits(
                                        limits().setMaxDispatchesPerSecond(500)
                                                .setMaxBurstSize(100)
                                                .setMaxConcurrentDispatches(1000))
                                .setRetryConfig(
                                        retry().setMaxAttempts(100)
                                                .setMinBackoff(span(Duration.ofMillis(100)))
                                                .setMaxBackoff(seconds(3600))
                                                .setMaxDoublings(16))
                                .build());
        assertFails(ALREADY_EXISTS, NAME, () -> create(queue()));
    }

    @Test
    void aQueueNameMustFitTheGrammarAndLieUnderItsParent() {
        String scoped = "projects/example.com:app/locations/europe-west1";
        String name =
                client.createQueue(
                                scoped,
                                queue().setName(scoped + "/queues/" + "aZ0-".repeat(25)).build())
                        .getName();

        assertThat(create(name, task()).getName()).startsWith(name);
        for (String id : List.of("", "under_score", "a".repeat(101))) {
            assertFails(
                    INVALID_ARGUMENT,
                    "Queue ID",
                    () -> create(queue().setName(LOCATION + "/queues/" + id)));
        }
        assertFails(INVALID_ARGUMENT, "parent", () -> client.createQueue(scoped, queue().build()));
    }

    @Test
    void settingsOutOfRangeAreRefused() {
        for (double rate : new double[] {-1, 500.1, Double.NaN}) {
            refused(
                    "maxDispatchesPerSecond",
                    queue().setRateLimits(limits().setMaxDispatchesPerSecond(rate)));
        }
        refused(
                "maxConcurrentDispatches",
                queue().setRateLimits(limits().setMaxConcurrentDispatches(5001)));
        refused("maxAttempts", queue().setRetryConfig(retry().setMaxAttempts(-2)));
        refused("maxDoublings", queue().setRetryConfig(retry().setMaxDoublings(-1)));
        refused(
                "maxRetryDuration",
                queue().setRetryConfig(retry().setMaxRetryDuration(seconds(-1))));
        refused(
                "minBackoff",
                queue().setRetryConfig(
                                retry().setMinBackoff(seconds(2)).setMaxBackoff(seconds(1))));
        refused(
                "max_retry_duration",
                queue().setRetryConfig(
                                retry().setMaxRetryDuration(span(Duration.ofMillis(30_900)))));
        refused("samplingRatio", queue().setStackdriverLoggingConfig(logging(1.1)));
        refused(
                "If instance is set",
                queue().setAppEngineRoutingOverride(
                                AppEngineRouting.newBuilder().setInstance("i")));
        create(
                queue().setRateLimits(
                                limits().setMaxDispatchesPerSecond(500)
                                        .setMaxConcurrentDispatches(5000))
                        .setRetryConfig(retry().setMaxAttempts(-1)));
    }

    @Test
    void anUpdateChangesOnlyTheMaskedFieldsThatAreNotOutputOnly() {
        create(
                queue().setRateLimits(limits().setMaxConcurrentDispatches(3))
                        .setRetryConfig(retry().setMaxAttempts(4)));
        client.pauseQueue(NAME);
        Queue change = queue().setRateLimits(limits().setMaxDispatchesPerSecond(50)).build();

        Queue masked = client.updateQueue(change, mask("rate_limits.max_dispatches_per_second"));
        assertThat(client.updateQueue(queue().build(), mask())).isEqualTo(masked);
        assertThat(
                        client.updateQueue(
                                queue().build(),
                                mask(
                                        "state",
                                        "purge_time",
                                        "rate_limits.max_burst_size",
                                        "app_engine_routing_override.host")))
                .isEqualTo(masked);

        assertThat(masked.getRateLimits())
                .isEqualTo(
                        limits().setMaxDispatchesPerSecond(50)
                                .setMaxBurstSize(10)
                                .setMaxConcurrentDispatches(3)
                                .build());
        assertThat(masked.getRetryConfig().getMaxAttempts()).isEqualTo(4);
        assertFails(INVALID_ARGUMENT, "colour", () -> client.updateQueue(change, mask("colour")));
    }

    @Test
    void theBurstIsAFifthOfTheRateRoundedDownAndAtLeastTen() {
        Map.of(0.5, 10, 54.9, 10, 55.0, 11, 499.0, 99)
                .forEach(
                        (rate, burst) -> {
                            Queue queue =
                                    queue().setRateLimits(limits().setMaxDispatchesPerSecond(rate))
                                            .build();
                            assertThat(
                                            client.updateQueue(queue, mask("rate_limits"))
                                                    .getRateLimits()
                                                    .getMaxBurstSize())
                                    .isEqualTo(burst);
                        });
    }

    @Test
    void anUpdateCreatesAMissingQueue() {
        client.updateQueue(
                queue().setRetryConfig(retry().setMaxAttempts(4)).build(), mask("retry_config"));

        assertThat(client.getQueue(NAME).getRetryConfig().getMaxAttempts()).isEqualTo(4);
    }

    @Test
    void aPausedQueueStoresTasksAndDispatchesThemWhenResumed() {
        create(queue());
        client.resumeQueue(NAME);
        client.pauseQueue(NAME);
        assertThat(client.pauseQueue(NAME).getState()).isEqualTo(Queue.State.PAUSED);
        Task task = create(NAME, task());
        awaitDispatcher();
        assertThat(client.getTask(task.getName()).getDispatchCount()).isZero();

        assertThat(client.resumeQueue(NAME).getState()).isEqualTo(Queue.State.RUNNING);

        assertThat(awaitAttempts(task, 1).get(0).httpStatus()).hasValue(200);
    }

    @Test
    void aPurgeDeletesTheTasksAndKeepsTheirNames() {
        create(PAUSED, named(PAUSED, "a"));

        Queue purged = client.purgeQueue(PAUSED);

        assertThat(purged.hasPurgeTime()).isTrue();
        assertThat(purged.getState()).isEqualTo(Queue.State.PAUSED);
        assertThat(client.listTasks(PAUSED).iterateAll()).isEmpty();
        assertFails(ALREADY_EXISTS, "too recently", () -> create(PAUSED, named(PAUSED, "a")));
    }

    @Test
    void aDeletedQueueIsNotFoundAndCannotReturnForThreeDays() {
        create(queue());
        Task task = create(NAME, task().setScheduleTime(in(Duration.ofDays(1))));
        client.deleteQueue(NAME);

        List<Consumer<String>> calls =
                List.of(
                        client::getQueue,
                        client::pauseQueue,
                        client::resumeQueue,
                        client::purgeQueue,
                        client::deleteQueue,
                        client::listTasks);
        calls.forEach(
                call -> assertFails(NOT_FOUND, "Queue does not exist", () -> call.accept(NAME)));
        EMULATOR.advanceClock(Duration.ofHours(71));
        assertFails(FAILED_PRECONDITION, "too recently", () -> create(queue()));
        assertFails(
                FAILED_PRECONDITION,
                "too recently",
                () -> client.updateQueue(queue().build(), mask("rate_limits")));
        EMULATOR.advanceClock(Duration.ofHours(1));
        create(queue());
        assertThat(recorded(task).state()).isEqualTo(DELETED);
    }

    @Test
    void listingPagesThroughOneLocation() {
        create(queue());
        EMULATOR.createQueue(LOCATION + "0/queues/elsewhere");
        ListQueuesRequest request =
                ListQueuesRequest.newBuilder().setParent(LOCATION).setPageSize(2).build();

        assertThat(client.listQueues(request).iteratePages()).hasSize(2);
        assertThat(client.listQueues(request).iterateAll())
                .extracting(Queue::getName)
                .containsExactly(NAME, PAUSED, RUNNING);
        assertFails(
                INVALID_ARGUMENT,
                "page_token",
                () -> client.listQueues(request.toBuilder().setPageToken("x").build()));
        assertFails(
                INVALID_ARGUMENT,
                "pageSize",
                () -> client.listQueues(request.toBuilder().setPageSize(-1).build()));
    }

    @Test
    void aFilterComparesAnyFieldAndCombinesComparisons() {
        create(
                queue().setRateLimits(limits().setMaxDispatchesPerSecond(10))
                        .setRetryConfig(retry().setMinBackoff(seconds(1)))
                        .setStackdriverLoggingConfig(logging(0.5)));
        client.purgeQueue(RUNNING);

        """
        state: PAUSED -> paused
        State = "Paused" -> paused
        state != PAUSED -> new running
        state > RUNNING -> paused
        -state:PAUSED -> new running
        name: RUNN -> running
        name = runn ->
        rate_limits.max_dispatches_per_second < 100 -> new
        rateLimits.maxDispatchesPerSecond >= 500 -> paused running
        retry_config.min_backoff > 0.5s -> new
        retry_config.min_backoff <= 0.1s -> paused running
        purge_time: * -> running
        purge_time < "2020-01-01T00:00:00Z" -> new paused
        stackdriver_logging_config.sampling_ratio = 0 -> paused running
        state: PAUSED or name: new -> new paused
        state: PAUSED state: RUNNING ->
        name: new OR state: PAUSED AND state: PAUSED -> paused
        name: new OR (state: RUNNING AND NOT name: running) -> new
        """
                .lines()
                .map(row -> row.split("->", -1))
                .forEach(
                        row ->
                                assertThat(String.join(" ", filtered(row[0])))
                                        .as(row[0])
                                        .isEqualTo(row[1].strip()));
        for (String wrong :
                List.of(
                        "colour: x",
                        "state: BOGUS",
                        "state: 2",
                        "retry_config.max_backoff = 3600",
                        "rate_limits: 10",
                        "state",
                        "name:",
                        "(name: a",
                        "name: a)",
                        "name: \"a",
                        "name: a AND",
                        "(".repeat(1000))) {
            assertThat(statusOf(() -> filtered(wrong))).as(wrong).isEqualTo(INVALID_ARGUMENT);
        }
    }

    @Test
    void aLocationHoldsAThousandQueues() {
        IntStream.range(2, 1000).parallel().forEach(i -> create(queue().setName(NAME + i)));

        assertFails(RESOURCE_EXHAUSTED, "1000", () -> create(queue()));
    }

    @Test
    void anIamPolicyIsStoredAndEveryPermissionIsHeld() {
        Policy empty = client.getIamPolicy(RUNNING);
        Policy viewer =
                empty.toBuilder()
                        .addBindings(
                                Binding.newBuilder()
                                        .setRole("roles/cloudtasks.viewer")
                                        .addMembers("serviceAccount:" + ACCOUNT))
                        .build();

        Policy stored = client.setIamPolicy(RUNNING, viewer);

        assertThat(empty.getBindingsList()).isEmpty();
        assertThat(client.getIamPolicy(RUNNING)).isEqualTo(stored);
        assertThat(stored.getBindingsList()).isEqualTo(viewer.getBindingsList());
        assertFails(ABORTED, "etag", () -> client.setIamPolicy(RUNNING, viewer));
        assertThat(
                        client.testIamPermissions(RUNNING, List.of("cloudtasks.tasks.create"))
                                .getPermissionsList())
                .containsExactly("cloudtasks.tasks.create");
    }

    private static Queue.Builder queue() {
        return Queue.newBuilder().setName(NAME);
    }

    private static RateLimits.Builder limits() {
        return RateLimits.newBuilder();
    }

    private static RetryConfig.Builder retry() {
        return RetryConfig.newBuilder();
    }

    private static StackdriverLoggingConfig logging(double ratio) {
        return StackdriverLoggingConfig.newBuilder().setSamplingRatio(ratio).build();
    }

    private List<String> filtered(String filter) {
        ListQueuesRequest request =
                ListQueuesRequest.newBuilder().setParent(LOCATION).setFilter(filter).build();
        return client.listQueues(request).getPage().getResponse().getQueuesList().stream()
                .map(queue -> queue.getName().replaceAll(".*/", ""))
                .toList();
    }

    private static FieldMask mask(String... paths) {
        return FieldMask.newBuilder().addAllPaths(List.of(paths)).build();
    }

    private Queue create(Queue.Builder queue) {
        return client.createQueue(LOCATION, queue.build());
    }

    private void refused(String words, Queue.Builder queue) {
        assertFails(INVALID_ARGUMENT, words, () -> create(queue));
    }
}
