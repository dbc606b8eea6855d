package dev.flinknative.cloudtasks.tests.support;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.core.execution.CheckpointType;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.OperatorMetricGroup;
import org.apache.flink.runtime.checkpoint.CompletedCheckpointStats;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.apache.flink.runtime.executiongraph.ErrorInfo;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.testutils.InMemoryReporter;

import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.stream.StreamSupport;

/**
 * A job on {@link LocalFlink}. Each wait fails at once if the job ends in a way that it rules out.
 */
public final class Job {
    private final MiniCluster cluster;
    private final InMemoryReporter reporter;
    private final JobID id;

    Job(MiniCluster cluster, InMemoryReporter reporter, JobID id) {
        this.cluster = cluster;
        this.reporter = reporter;
        this.id = id;
    }

    public JobID id() {
        return id;
    }

    public JobStatus status() throws Exception {
        return cluster.getJobStatus(id).get();
    }

    /** Waits until every subtask runs or has finished. */
    public Job awaitRunning() {
        List<ExecutionState> started = List.of(ExecutionState.RUNNING, ExecutionState.FINISHED);
        await(
                "its subtasks run",
                () ->
                        status() == JobStatus.RUNNING
                                && StreamSupport.stream(
                                                graph().getAllExecutionVertices().spliterator(),
                                                false)
                                        .allMatch(v -> started.contains(v.getExecutionState())));
        return this;
    }

    public Job awaitFinished() throws Exception {
        assertThat(awaitEnd()).as(this::failure).isEqualTo(JobStatus.FINISHED);
        return this;
    }

    /** Waits until the job has failed, and returns its stack trace with all causes. */
    public String awaitFailure() throws Exception {
        assertThat(awaitEnd()).isEqualTo(JobStatus.FAILED);
        return failure();
    }

    /** Returns once the job has ended. */
    public void cancel() throws Exception {
        try {
            cluster.cancelJob(id).get();
        } catch (ExecutionException ignored) {
            // It ended meanwhile; otherwise the wait fails.
        }
        awaitEnd();
    }

    /** Begins a checkpoint, which needs no checkpoint interval. */
    public CompletableFuture<Long> checkpoint() {
        awaitRunning();
        return cluster.triggerCheckpoint(id, CheckpointType.CONFIGURED);
    }

    /** Takes a checkpoint and waits until it is complete. */
    public void awaitCheckpoint() throws Exception {
        checkpoint().get(Wait.PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }

    /** Null if none has completed. */
    public CompletedCheckpointStats latestCheckpoint() throws Exception {
        return graph().getCheckpointStatsSnapshot().getHistory().getLatestCompletedCheckpoint();
    }

    /** Waits for something that the running job is to bring about. */
    public void await(String what, Callable<Boolean> condition) {
        Wait.until(
                what,
                () -> {
                    JobStatus before = status();
                    if (condition.call()) {
                        return true;
                    }
                    if (before.isTerminalState()) {
                        throw new AssertionError(
                                "The job was " + before + " before " + what + ". " + failure());
                    }
                    return false;
                });
    }

    public void awaitMetric(String name, long value) {
        await(name + " is " + value, () -> !metrics(name).isEmpty() && metric(name) == value);
    }

    /** The sum of a counter or gauge over all operators and subtasks, also after the job's end. */
    public long metric(String name) {
        return metrics(name).stream().mapToLong(Job::value).sum();
    }

    /**
     * The metrics whose identifiers end in this name, such as {@code errorClass.ABORTED.errors}.
     */
    public List<Metric> metrics(String name) {
        return allMetrics().entrySet().stream()
                .filter(metric -> metric.getKey().endsWith("." + name))
                .map(Map.Entry::getValue)
                .toList();
    }

    /** By identifier. After a restart, those of each subtask's latest attempt. */
    public Map<String, Metric> allMetrics() {
        Map<String, Metric> metrics = new HashMap<>();
        // A task and its only operator share an identifier, and so do a subtask's attempts.
        reporter.findJobMetricGroups(id, "").stream()
                .sorted(
                        Comparator.comparing(
                                        (Tuple3<MetricGroup, String, Metric> m) -> attempt(m.f0))
                                .thenComparing(m -> m.f0 instanceof OperatorMetricGroup))
                .forEach(m -> metrics.put(m.f0.getMetricIdentifier(m.f1), m.f2));
        return metrics;
    }

    public AccessExecutionGraph graph() throws Exception {
        return cluster.getExecutionGraph(id).get();
    }

    private JobStatus awaitEnd() throws Exception {
        Wait.until("the job ends", () -> status().isTerminalState());
        return status();
    }

    private String failure() {
        ErrorInfo failure = cluster.getExecutionGraph(id).join().getFailureInfo();
        return failure == null ? "It has no failure." : failure.getExceptionAsString();
    }

    private static int attempt(MetricGroup group) {
        return Integer.parseInt(group.getAllVariables().getOrDefault("<task_attempt_num>", "0"));
    }

    private static long value(Metric metric) {
        return metric instanceof Counter counter
                ? counter.getCount()
                : ((Number) ((Gauge<?>) metric).getValue()).longValue();
    }
}
