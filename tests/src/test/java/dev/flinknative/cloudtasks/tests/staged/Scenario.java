package dev.flinknative.cloudtasks.tests.staged;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.tests.support.Feed;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.LocalFlink;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;

/**
 * A job from a feed of {@link Rows} to the sink, which a test can stop, change and start again. It
 * takes only the checkpoints that the test asks for, unless it is given an interval.
 */
public final class Scenario {
    public static final String RETENTION =
            "execution.checkpointing.externalized-checkpoint-retention";

    public final Feed<Row> feed = new Feed<>(Rows.TYPE);

    private final Api api;
    private final LocalFlink flink;
    private final Path folder;
    private final Map<String, String> options = new HashMap<>();
    private final Configuration config = new Configuration();
    private UnaryOperator<DataStream<Row>> upstream = rows -> rows;
    private boolean keyed;
    private boolean ids;

    public Scenario(Api api, LocalFlink flink, CloudTasksEmulator emulator, Path folder) {
        this.api = api;
        this.flink = flink;
        this.folder = folder;
        option("emulator-endpoint", emulator.endpoint());
        config("parallelism.default", 2);
        config("execution.checkpointing.dir", folder.resolve("checkpoints").toUri());
        config(RETENTION, "RETAIN_ON_CANCELLATION");
        config("execution.checkpointing.interval", "20 min");
        // Otherwise the first checkpoint comes at a random time.
        config("execution.checkpointing.min-pause", "20 min");
    }

    /** Sets an option of the sink; null removes it. */
    public Scenario option(String key, Object value) {
        options.compute(key, (unused, old) -> value == null ? null : value.toString());
        return this;
    }

    /** Sets an option of Flink's; null removes it. */
    public Scenario config(String key, Object value) {
        if (value == null) {
            config.removeKey(key);
        } else {
            config.setString(key, value.toString());
        }
        return this;
    }

    public Scenario guarantee(String guarantee) {
        return option("sink.delivery-guarantee", guarantee);
    }

    public Scenario checkpointEvery(String interval) {
        return config("execution.checkpointing.interval", interval)
                .config("execution.checkpointing.min-pause", "0 s");
    }

    public Scenario failurePolicy(String policy) {
        option("sink.failure-policy", policy);
        return policy.equals("dead-letter") ? option("sink.dead-letter.path", deadLetters()) : this;
    }

    public Path deadLetters() {
        return folder.resolve("dead-letters");
    }

    public Scenario keyed() {
        keyed = true;
        options.putIfAbsent("sink.schedule.max-lateness", "1 d");
        return this;
    }

    /** Makes each row's key its task id. */
    public Scenario withTaskIds() {
        ids = true;
        return this;
    }

    public Scenario through(Trouble trouble) {
        upstream = trouble::in;
        return config("restart-strategy.type", "fixed-delay")
                .config("restart-strategy.fixed-delay.attempts", 10)
                .config("restart-strategy.fixed-delay.delay", "0 s");
    }

    public StreamExecutionEnvironment build() {
        StreamExecutionEnvironment env = env();
        // With the shuffle, chains and so generated operator ids are the same at any parallelism.
        DataStream<Row> rows = feed.in(env).keyBy(row -> String.valueOf(row.getField(Rows.KEY)));
        api.attach(upstream.apply(rows.map(row -> row, Rows.TYPE)), options, keyed, ids);
        return env;
    }

    /** Reads these rows from a bounded source instead of the feed. */
    public StreamExecutionEnvironment buildBounded(List<Row> rows) {
        StreamExecutionEnvironment env = env();
        api.attach(env.fromData(rows, Rows.TYPE), options, keyed, ids);
        return env;
    }

    /** Has each subtask read its own rows without end, so that no buffer lies before the sink. */
    public StreamExecutionEnvironment buildEndless() {
        StreamExecutionEnvironment env = env();
        DataStream<Row> rows =
                env.fromSequence(0, Long.MAX_VALUE - 1)
                        .map(n -> Rows.toQueue(Strings.QUEUE, "row-" + n), Rows.TYPE);
        api.attach(upstream.apply(rows), options, keyed, ids);
        return env;
    }

    public Job start() throws Exception {
        return flink.start(build());
    }

    /** Takes a checkpoint that covers all that was sent. */
    public void checkpoint(Job job) throws Exception {
        job.awaitRunning();
        feed.awaitEmitted();
        job.awaitCheckpoint();
    }

    /** Stops with a savepoint, from which the next start restores. */
    public Path stop(Job job) throws Exception {
        return stop(job, false);
    }

    public void drain(Job job) throws Exception {
        stop(job, true);
    }

    /** Takes a savepoint and cancels, so that the next start finds its tasks uncommitted. */
    public Path abandonAtSavepoint(Job job) throws Exception {
        job.awaitRunning();
        feed.awaitEmitted();
        String savepoint =
                flink.cluster()
                        .triggerSavepoint(
                                job.id(), folder.toString(), false, SavepointFormatType.CANONICAL)
                        .get();
        job.cancel();
        return restoreFrom(savepoint);
    }

    public Path restoreFrom(String savepoint) {
        config("execution.state-recovery.path", savepoint);
        return Path.of(savepoint.replaceFirst("^file:", ""));
    }

    public CompletableFuture<String> beginStop(Job job, boolean drain) {
        job.awaitRunning();
        feed.awaitEmitted();
        return flink.cluster()
                .stopWithSavepoint(
                        job.id(), folder.toString(), drain, SavepointFormatType.CANONICAL);
    }

    private Path stop(Job job, boolean drain) throws Exception {
        String savepoint = beginStop(job, drain).get();
        job.awaitFinished();
        return restoreFrom(savepoint);
    }

    private StreamExecutionEnvironment env() {
        StreamExecutionEnvironment env = flink.env();
        env.configure(config);
        return env;
    }
}
