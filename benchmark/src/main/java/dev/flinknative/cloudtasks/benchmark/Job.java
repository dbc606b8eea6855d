package dev.flinknative.cloudtasks.benchmark;

import org.apache.flink.api.common.JobID;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.util.FileUtils;

import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A running job, which emits nothing until it is told to. */
final class Job {
    private static final long PATIENCE_SECONDS = 180;

    private final MiniCluster cluster;
    private final Service service;
    private final Numbers.Valve valve = Numbers.newValve();
    private final JobID id;
    private final CompletableFuture<JobResult> result;

    Job(MiniCluster cluster, Service service, JobGraph plan) throws Exception {
        this.cluster = cluster;
        this.service = service;
        id = cluster.submitJob(plan).get().getJobID();
        result = cluster.requestJobResult(id);
    }

    void awaitRunning() throws Exception {
        await("the source to start", () -> valve.polled);
    }

    /** Emits as fast as the sink takes records, and returns once the first has arrived. */
    void flood() throws Exception {
        allow(Long.MAX_VALUE);
        awaitTasks(1);
    }

    /** Lets the job emit this many records since its start, and does not wait for them. */
    void allow(long total) {
        valve.limit = total;
    }

    /** Offers records at a steady rate, whether or not the job takes them. */
    void offer(int recordsPerSecond, int total) throws InterruptedException {
        long start = System.nanoTime();
        while (valve.limit < total) {
            Thread.sleep(5);
            allow(Math.min(total, (System.nanoTime() - start) * recordsPerSecond / 1_000_000_000));
        }
    }

    long emitted() {
        return valve.emitted.get();
    }

    /** Returns once the job has emitted this many records since its start. */
    void emit(long total) throws Exception {
        allow(total);
        await(total + " records", () -> valve.emitted.get() == total);
    }

    void awaitTasks(long total) throws Exception {
        await(total + " tasks", () -> service.counts().tasks() >= total);
    }

    void checkpoint() throws Exception {
        cluster.triggerCheckpoint(id).get(PATIENCE_SECONDS, TimeUnit.SECONDS);
    }

    /** Of those that are complete. One that expires ends the job. */
    Duration longestCheckpoint() throws Exception {
        var checkpoints = cluster.getExecutionGraph(id).get().getCheckpointStatsSnapshot();
        return Duration.ofMillis(
                checkpoints.getSummaryStats().getEndToEndDurationStats().getMaximum());
    }

    /** Unlike a checkpoint, it leaves out the old versions that RocksDB has not yet compacted. */
    long savepointBytes(Path folder) throws Exception {
        cluster.triggerSavepoint(
                        id, folder.toUri().toString(), false, SavepointFormatType.CANONICAL)
                .get(PATIENCE_SECONDS, TimeUnit.SECONDS);
        return FileUtils.getDirectoryFilesSize(folder);
    }

    long lastCheckpointBytes() throws Exception {
        var checkpoints = cluster.getExecutionGraph(id).get().getCheckpointStatsSnapshot();
        return checkpoints.getHistory().getLatestCompletedCheckpoint().getStateSize();
    }

    /** Ends the input, and checks that every record arrived. */
    Service.Counts finish() throws Exception {
        return finish(true);
    }

    /** For a job whose records are all bad, or go elsewhere. */
    void finishWithoutTasks() throws Exception {
        finish(false);
    }

    private Service.Counts finish(boolean makesTasks) throws Exception {
        valve.ended = true;
        awaitSuccess();
        Service.Counts counts = service.counts();
        if (counts.rows() != (makesTasks ? emitted() : 0)) {
            throw new IllegalStateException(
                    emitted() + " records were emitted, and " + counts.rows() + " arrived.");
        }
        return counts;
    }

    void cancel() throws Exception {
        cluster.cancelJob(id).get();
        result.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
    }

    private void awaitSuccess() throws Exception {
        result.get(PATIENCE_SECONDS, TimeUnit.SECONDS)
                .toJobExecutionResult(Job.class.getClassLoader());
    }

    void await(String what, Callable<Boolean> condition) throws Exception {
        long start = System.nanoTime();
        while (!condition.call()) {
            if (result.isDone()) {
                awaitSuccess();
            }
            if (System.nanoTime() - start > TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS)) {
                throw new TimeoutException("Waited " + PATIENCE_SECONDS + " s for " + what + ".");
            }
            Thread.sleep(10);
        }
    }
}
