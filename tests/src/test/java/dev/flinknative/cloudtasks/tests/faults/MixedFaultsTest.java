package dev.flinknative.cloudtasks.tests.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.staged.Api;
import dev.flinknative.cloudtasks.tests.staged.Scenario;
import dev.flinknative.cloudtasks.tests.staged.ScenarioTest;
import dev.flinknative.cloudtasks.tests.staged.Trouble;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.Wait;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * In each round the service loses replies, fails calls, drops a connection and then hangs, and the
 * job meets an event in the midst of that. The seed decides the order, the faults and the rows.
 */
class MixedFaultsTest extends ScenarioTest {
    private static final int ROWS_A_ROUND = 40;
    private static final int HELD_KEYS = 12;
    private static final int MAX_PARALLELISM = 4;
    private static final Duration LEAD_TIME = Duration.ofHours(1);
    private static final StatusCode LOST_REPLY = StatusCode.DEADLINE_EXCEEDED;
    private static final List<StatusCode> ERRORS =
            List.of(
                    StatusCode.UNAVAILABLE,
                    StatusCode.RESOURCE_EXHAUSTED,
                    StatusCode.INTERNAL,
                    StatusCode.ABORTED);

    enum Mode {
        UNNAMED,
        TASK_IDS,
        MAX_WAIT,
        EXACTLY_ONCE,
        HELD,
        HELD_EXACTLY_ONCE;

        boolean stages() {
            return this == EXACTLY_ONCE || this == HELD_EXACTLY_ONCE;
        }

        boolean holds() {
            return this == HELD || this == HELD_EXACTLY_ONCE;
        }

        boolean mayDouble() {
            return this == UNNAMED || this == MAX_WAIT;
        }

        boolean barrierWaitsForEveryRow() {
            return this == UNNAMED || this == TASK_IDS;
        }
    }

    enum Event {
        CHECKPOINT,
        FAILOVER,
        KILL_AND_RESCALE,
        STOP_AND_RESCALE
    }

    private final History history = new History(EMULATOR);
    private final Trouble trouble = new Trouble();
    private Mode mode;
    private Random random;
    private Scenario scenario;
    private Job job;
    private int parallelism = 2;
    private int failovers;

    static Stream<Arguments> runs() {
        return IntStream.range(0, Integer.getInteger("fault.seeds", 1))
                .boxed()
                .flatMap(seed -> Stream.of(Mode.values()).map(mode -> run(mode, seed)));
    }

    private static Arguments run(Mode mode, int seed) {
        return Arguments.of(mode, Api.values()[(mode.ordinal() + seed) % 2], seed);
    }

    @ParameterizedTest(name = "{0}, {1}, seed {2}")
    @MethodSource("runs")
    void modeKeepsItsPromise(Mode given, Api api, int seed) throws Exception {
        mode = given;
        random = new Random(Objects.hash(mode.name(), seed));
        scenario = inMode(scenario(api).through(trouble));
        start();
        List<Event> events = Arrays.asList(Event.values());
        Collections.shuffle(events, random);

        for (Event event : events) {
            sendIntoAHang();
            switch (event) {
                case CHECKPOINT -> checkpoint();
                case FAILOVER -> failOver();
                case KILL_AND_RESCALE -> killAndRescale();
                case STOP_AND_RESCALE -> stopAndRescale();
            }
            history.assertNoHeldTaskIsReleased();
        }
        injectPassingFaults();
        scenario.feed.end();
        job.awaitFinished();

        history.assertCompleteAtTheEnd(mode.mayDouble());
        assertNoOtherRestart();
        assertThat(EMULATOR.stats().createTaskCalls(LOST_REPLY)).isPositive();
        assertThat(ERRORS).anyMatch(code -> EMULATOR.stats().createTaskCalls(code) > 0);
    }

    private Scenario inMode(Scenario plain) {
        plain.option("sink.recovery.max-backoff", "200 ms")
                .option("sink.flush.max-wait", mode == Mode.MAX_WAIT ? "50 ms" : null)
                .guarantee(mode.stages() ? "exactly-once" : "at-least-once");
        if (mode.holds()) {
            return plain.keyed().option("sink.schedule.lead-time", LEAD_TIME.toMinutes() + " min");
        }
        return mode == Mode.TASK_IDS ? plain.withTaskIds() : plain;
    }

    private void start() throws Exception {
        job = scenario.config("parallelism.default", parallelism).start().awaitRunning();
        failovers = 0;
    }

    /** Returns while the service hangs, with some tasks created, some in doubt and some not. */
    private void sendIntoAHang() throws Exception {
        injectPassingFaults();
        EMULATOR.inject(Fault.hold().afterStoring().share(0.1, random.nextLong()));
        EMULATOR.inject(Fault.hold().skipFirst(random.nextInt(ROWS_A_ROUND / 2)));
        sendRows();
        if (mode.stages()) {
            job.await("rows are staged or a commit hangs", () -> isStaging() || hangs());
            history.assertNoTaskIsAheadOfItsBarrier();
        }
        if (mode == Mode.MAX_WAIT) {
            await(beginCheckpoint());
        } else if (mode.stages() || random.nextBoolean()) {
            var unused = beginCheckpoint();
        }
        job.await("the service hangs", MixedFaultsTest::hangs);
    }

    private void injectPassingFaults() {
        Fault error = Fault.status(ERRORS.get(random.nextInt(ERRORS.size())));
        for (Fault fault : List.of(Fault.status(LOST_REPLY).afterStoring(), error)) {
            EMULATOR.inject(fault.skipFirst(random.nextInt(8)).times(1 + random.nextInt(4)));
        }
        Fault drop = Fault.dropConnection().skipFirst(random.nextInt(ROWS_A_ROUND)).times(1);
        EMULATOR.inject(random.nextBoolean() ? drop.afterStoring() : drop);
    }

    private void sendRows() {
        Instant now = Instant.now().truncatedTo(ChronoUnit.MILLIS);
        for (int row = 0; row < ROWS_A_ROUND; row++) {
            scenario.feed.send(history.add(mode.holds() ? now.minusSeconds(1) : null));
            if (mode.holds()) {
                String key = "key-" + random.nextInt(HELD_KEYS);
                scenario.feed.send(
                        switch (random.nextInt(4)) {
                            case 0 -> history.cancel(key);
                            case 1 -> history.add(now.plus(LEAD_TIME).plusMillis(20L * row));
                            default -> history.hold(key, now.plus(1 + row, ChronoUnit.HALF_DAYS));
                        });
            }
        }
        scenario.feed.awaitEmitted();
    }

    private void checkpoint() throws Exception {
        CompletableFuture<Long> checkpoint = beginCheckpoint();
        endHang();
        await(checkpoint);
        if (mode.barrierWaitsForEveryRow()) {
            history.settle();
        }
    }

    private void failOver() {
        trouble.crash();
        // A subtask that waits for the service does not see the crash before then.
        endHang();
        failovers++;
        job.await("it restarts", () -> trouble.restarts() >= failovers);
        job.awaitRunning();
    }

    /** Cancelling abandons what is in flight, and a restore has only the last checkpoint. */
    private void killAndRescale() throws Exception {
        job.cancel();
        endHang();
        var last = job.latestCheckpoint();
        if (last != null) {
            scenario.restoreFrom(last.getExternalPath());
        }
        rescale();
    }

    private void stopAndRescale() throws Exception {
        history.barrierFollows();
        CompletableFuture<String> savepoint = scenario.beginStop(job, false);
        endHang();
        scenario.restoreFrom(await(savepoint));
        job.awaitFinished();
        if (!mode.holds()) {
            history.settle();
        }
        rescale();
    }

    private void rescale() throws Exception {
        assertNoOtherRestart();
        parallelism = (parallelism + random.nextInt(MAX_PARALLELISM - 1)) % MAX_PARALLELISM + 1;
        start();
    }

    private CompletableFuture<Long> beginCheckpoint() {
        history.barrierFollows();
        return job.checkpoint();
    }

    private void endHang() {
        if (random.nextBoolean()) {
            EMULATOR.dropConnections();
        }
        EMULATOR.releaseReplies();
    }

    private void assertNoOtherRestart() {
        assertThat(trouble.restarts()).as("restarts").isEqualTo(failovers);
    }

    private boolean isStaging() {
        return job.metric("stagedTasks") > 0;
    }

    private static boolean hangs() {
        return EMULATOR.stats().heldReplies() > 0;
    }

    private static <T> T await(CompletableFuture<T> future) throws Exception {
        return future.get(Wait.PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }
}
