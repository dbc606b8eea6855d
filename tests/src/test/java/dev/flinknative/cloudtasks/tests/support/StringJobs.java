package dev.flinknative.cloudtasks.tests.support;

import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.testing.CloudTasksEmulatorExtension;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

import java.nio.file.Path;
import java.util.List;

/**
 * A base for tests that feed strings into a sink. Jobs are cancelled before the emulator resets.
 */
public abstract class StringJobs {
    @RegisterExtension
    @Order(1)
    protected static final CloudTasksEmulatorExtension EMULATOR =
            new CloudTasksEmulatorExtension(Strings.emulator());

    @RegisterExtension
    @Order(2)
    protected static final LocalFlink FLINK = new LocalFlink();

    @RegisterExtension protected final LogCapture logs = new LogCapture();

    protected final Feed<String> feed = Feed.ofStrings();

    @TempDir private Path checkpoints;

    protected static CloudTasksSinkBuilder<String> sink() {
        return Strings.sink(EMULATOR);
    }

    /** Starts a job from {@link #feed} that neither checkpoints by itself nor restarts. */
    protected Job start(CloudTasksSinkBuilder<String> sink) throws Exception {
        return start(sink, FLINK.env());
    }

    /** For a sink whose state holds tasks. */
    protected Job startWithCheckpoints(CloudTasksSinkBuilder<String> sink) throws Exception {
        StreamExecutionEnvironment env = FLINK.env().enableCheckpointing(1000);
        env.configure(LocalFlink.retainingCheckpointsIn(checkpoints));
        return start(sink, env);
    }

    private Job start(CloudTasksSinkBuilder<String> sink, StreamExecutionEnvironment env)
            throws Exception {
        feed.in(env).sinkTo(sink.build()).uid("sink");
        return FLINK.start(env);
    }

    /** Runs a job over these rows to its end. */
    protected Job run(CloudTasksSinkBuilder<String> sink, List<String> rows) throws Exception {
        feed.sendAll(rows).end();
        return start(sink).awaitFinished();
    }

    protected Job run(CloudTasksSinkBuilder<String> sink, String... rows) throws Exception {
        return run(sink, List.of(rows));
    }

    /** How a job fails whose stream goes idle after these rows. */
    protected String failureOf(CloudTasksSinkBuilder<String> sink, String... rows)
            throws Exception {
        feed.send(rows);
        return start(sink).awaitFailure();
    }

    protected static List<String> bodies() {
        return Strings.bodies(EMULATOR.tasks());
    }
}
