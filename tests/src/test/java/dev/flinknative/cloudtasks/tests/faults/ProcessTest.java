package dev.flinknative.cloudtasks.tests.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.internal.Sinks;
import dev.flinknative.cloudtasks.internal.bridge.Description;
import dev.flinknative.cloudtasks.internal.bridge.NativeWriter;
import dev.flinknative.cloudtasks.internal.bridge.PanicIn;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;
import dev.flinknative.cloudtasks.internal.writer.RecordMapper;
import dev.flinknative.cloudtasks.internal.writer.SinkSpec;
import dev.flinknative.cloudtasks.internal.writer.Unreadable;
import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.StringJobs;
import dev.flinknative.cloudtasks.tests.support.Wait;

import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** The TaskManager is this JVM. */
class ProcessTest extends StringJobs {
    private static final Set<Class<?>> BRIDGES = ConcurrentHashMap.newKeySet();

    @BeforeEach
    void forget() {
        BRIDGES.clear();
    }

    @ParameterizedTest
    @EnumSource(names = {"TASK_THREAD", "IO_THREAD"})
    void panicFailsTheJobAndTheTaskManagerRunsTheNext(PanicIn thread) throws Exception {
        Description description = new Description();
        description.panicIn = thread;
        var spec =
                new SinkSpec(
                        Probe.options(EMULATOR.endpoint()),
                        description,
                        FailureHandler.logAndDrop(),
                        null);
        StreamExecutionEnvironment env = FLINK.env();
        feed.send("row").in(env).sinkTo(Sinks.of(spec, new Mapper()));

        assertThat(FLINK.start(env).awaitFailure()).contains("panic", "a test asked for it");

        run(sink());
        assertThat(bodies()).contains("row");
    }

    @Test
    void twoJobsWithTheirOwnCopiesOfTheConnectorRunAtOnce() throws Exception {
        feed.send("both");
        Job first = startWithOwnClasses();
        Job second = startWithOwnClasses();
        EMULATOR.awaitTasks(2);
        assertThat(BRIDGES).hasSize(2).doesNotContain(NativeWriter.class);

        first.cancel();
        feed.send("second only").end();

        second.awaitFinished();
        assertThat(bodies()).containsExactly("both", "both", "second only");
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void fiftySubmissionsLeaveNoThreadSocketFileOrMapping() throws Exception {
        feed.send("row");
        Job first = startWithOwnClasses();
        EMULATOR.awaitTasks(1);
        assertThat(nativeThreads()).isNotEmpty();
        List<String> mapped = libraryMappings();
        feed.end();
        first.awaitFinished();

        for (int i = 1; i < 50; i++) {
            startWithOwnClasses().awaitFinished();
        }

        assertThat(EMULATOR.taskCount()).isEqualTo(50);
        assertThat(BRIDGES).hasSize(50);
        Wait.until("no native thread is left", () -> nativeThreads().isEmpty());
        Wait.until("no connection is left", () -> EMULATOR.stats().openConnections() == 0);
        assertThat(libraryMappings()).isNotEmpty().isEqualTo(mapped);
        Path folder = Path.of(mapped.get(0).replaceAll("^[^/]*|/[^/]*$", ""));
        assertThat(folder.toFile().list()).containsExactly("libcloudtasks_jni.so");
    }

    private Job startWithOwnClasses() throws Exception {
        StreamExecutionEnvironment env = FLINK.env();
        feed.in(env).map(ProcessTest::noteBridge).sinkTo(sink().build());
        JobGraph graph = env.getStreamGraph().getJobGraph();
        graph.setClasspaths(List.of(Built.CONNECTOR_JAR.toUri().toURL()));
        return FLINK.job(FLINK.cluster().submitJob(graph).get().getJobID());
    }

    private static String noteBridge(String row) throws ClassNotFoundException {
        ClassLoader job = Thread.currentThread().getContextClassLoader();
        BRIDGES.add(job.loadClass(NativeWriter.class.getName()));
        return row;
    }

    private static List<String> libraryMappings() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.contains("cloudtasks_jni"))
                .toList();
    }

    private static List<String> nativeThreads() throws IOException {
        try (Stream<Path> threads = Files.list(Path.of("/proc/self/task"))) {
            return threads.map(ProcessTest::name).filter(n -> n.startsWith("cloudtasks-")).toList();
        }
    }

    private static String name(Path thread) {
        try {
            return Files.readString(thread.resolve("comm"));
        } catch (IOException ended) {
            return "";
        }
    }

    private static final class Mapper implements RecordMapper<String> {
        @Override
        public void open(
                SerializationSchema.InitializationContext context, Unreadable unreadable) {}

        @Override
        public TaskRecord map(String element, SinkWriter.Context context) {
            return Probe.record();
        }
    }
}
