package dev.flinknative.cloudtasks.tests.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import org.apache.flink.util.function.ThrowingConsumer;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Runs tests side by side on the oldest and the newest real Flink, whose clusters last for the
 * whole test run. Put it in a static {@code @RegisterExtension} field.
 */
public final class Stories implements BeforeAllCallback, AfterAllCallback {
    private Shared shared;

    @Override
    public void beforeAll(ExtensionContext context) throws Exception {
        shared =
                context.getRoot()
                        .getStore(ExtensionContext.Namespace.GLOBAL)
                        .getOrComputeIfAbsent(Shared.class, key -> new Shared(), Shared.class);
        shared.start();
    }

    /**
     * The JVM ends at a wrong use of JNI, and only prints a doubtful one, with its native method.
     */
    @Override
    public void afterAll(ExtensionContext context) {
        for (SqlCluster cluster : shared.clusters.values()) {
            assertThat(cluster.flink.taskManagerLog())
                    .contains("-Xcheck:jni")
                    .doesNotContainPattern("WARNING.*\\R\\s+at dev.flinknative.*Native Method");
        }
    }

    public List<DynamicTest> sideBySide(Map<String, ThrowingConsumer<Story, Exception>> stories) {
        return Stream.of(Distribution.values())
                .flatMap(flink -> on(flink, stories).stream())
                .toList();
    }

    public List<DynamicTest> on(
            Distribution flink, Map<String, ThrowingConsumer<Story, Exception>> stories) {
        List<DynamicTest> tests = new ArrayList<>();
        stories.forEach(
                (name, steps) -> {
                    Future<?> told =
                            shared.threads.submit(() -> tell(shared.clusters.get(flink), steps));
                    tests.add(
                            dynamicTest(flink + ": " + name, () -> told.get(10, TimeUnit.MINUTES)));
                });
        return tests;
    }

    private static Void tell(SqlCluster cluster, ThrowingConsumer<Story, Exception> steps)
            throws Exception {
        try (Story story = new Story(cluster)) {
            steps.accept(story);
            return null;
        }
    }

    private static final class Shared implements AutoCloseable {
        final ExecutorService threads = Executors.newCachedThreadPool();
        final Map<Distribution, SqlCluster> clusters = new ConcurrentHashMap<>();

        void start() throws Exception {
            if (!clusters.isEmpty()) {
                return;
            }
            Path work = Files.createDirectories(Built.path("cluster.work"));
            List<Future<?>> starts = new ArrayList<>();
            for (Distribution flink : Distribution.values()) {
                Path folder = Files.createTempDirectory(work, "stories");
                starts.add(
                        threads.submit(() -> clusters.put(flink, new SqlCluster(flink, folder))));
            }
            for (Future<?> started : starts) {
                started.get();
            }
        }

        @Override
        public void close() {
            threads.shutdownNow();
            clusters.values().forEach(SqlCluster::close);
        }
    }
}
