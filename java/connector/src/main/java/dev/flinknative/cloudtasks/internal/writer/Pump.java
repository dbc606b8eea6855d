package dev.flinknative.cloudtasks.internal.writer;

import static dev.flinknative.cloudtasks.internal.bridge.NativeRole.BUSY;
import static dev.flinknative.cloudtasks.internal.bridge.NativeRole.MUST_POLL;

import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.internal.bridge.BadRow;
import dev.flinknative.cloudtasks.internal.bridge.NativeRole;
import dev.flinknative.cloudtasks.internal.bridge.Report;
import dev.flinknative.cloudtasks.internal.files.JsonLinesFolder;

import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Drives one native role from Flink's task thread, and carries what it reports to the log, the
 * metrics, the failure handler, the audit log and standard output.
 */
public final class Pump implements Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(Pump.class);
    private static final int WAIT_MILLIS = 20;
    private static final long POLL_MILLIS = 200;

    /** A job without checkpoints would otherwise never store its dead letters and audit log. */
    private static final long STORE_MILLIS = 60_000;

    private final NativeRole role;
    private final FailureHandler handler;
    private final ReportedTask.@Nullable ToTask toTask;
    private final NativeMetrics metrics;
    private final @Nullable JsonLinesFolder auditLog;
    private final Printer printer;
    private final ReplayRecord replays;
    private @Nullable MailboxExecutor mailbox;
    private boolean handlerNeedsFlush;
    private boolean closed;
    private long nextPollMillis = POLL_MILLIS;

    /** A chained function may swallow an exception, and no flush may then pass the lost row. */
    private @Nullable Exception failure;

    private Pump(
            NativeRole role,
            SinkSpec spec,
            TaskInfo task,
            MetricGroup group,
            ReplayRecord replays) {
        this.role = role;
        this.replays = replays;
        handler = spec.failureHandler;
        toTask = spec.toTask;
        metrics = new NativeMetrics(group);
        auditLog = spec.newAuditLog();
        printer = new Printer(task);
    }

    /** From here on the pump owns the role. */
    public static Pump open(
            NativeRole role, SinkSpec spec, TaskInfo task, MetricGroup group, ReplayRecord replays)
            throws IOException {
        Pump pump = new Pump(role, spec, task, group, replays);
        try {
            pump.handler.open(new HandlerContext(task.getIndexOfThisSubtask(), group));
            if (pump.auditLog != null) {
                pump.auditLog.open();
            }
            pump.poll();
            return pump;
        } catch (Throwable e) {
            IOUtils.closeQuietly(pump);
            throw e;
        }
    }

    /**
     * Polls on a timer, so that an idle stream sees a failure and closes its batches, and runs mail
     * while it is full.
     */
    void runIn(MailboxExecutor mailbox, ProcessingTimeService time) {
        this.mailbox = mailbox;
        repeat(time, () -> nextPollMillis, now -> poll());
        repeat(time, () -> STORE_MILLIS, now -> secure());
    }

    /** Takes the status of a write or a commit, and returns when there is room for another. */
    public void awaitRoom(int written) throws IOException, InterruptedException {
        if ((written & MUST_POLL) != 0) {
            poll();
        }
        int status = written;
        while ((status & BUSY) != 0) {
            checkInterrupt();
            status = role.await(false, WAIT_MILLIS);
            if (status != 0) {
                poll();
                if (mailbox != null) {
                    mailbox.tryYield();
                }
            }
        }
    }

    /**
     * Returns when every task exists or is durably with the failure handler, or the wait is over.
     */
    public void flush(@Nullable Duration maxWait) throws IOException, InterruptedException {
        long start = System.nanoTime();
        long limit = maxWait == null ? Long.MAX_VALUE : maxWait.toMillis();
        long left = limit;
        int status;
        do {
            checkInterrupt();
            status = role.await(true, (int) Math.min(left, WAIT_MILLIS));
            poll();
            left = limit - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
        } while ((status & BUSY) != 0 && left > 0);
        store(true);
    }

    /** Stores the bad rows and audit lines since the last flush, so that a checkpoint may pass. */
    void secure() throws IOException {
        throwIfFailed();
        if (auditLog != null) {
            poll();
        }
        store(handlerNeedsFlush);
    }

    /** Abandons what is in flight. */
    @Override
    public void close() throws IOException {
        if (!closed) {
            closed = true;
            try (Closeable handler = this.handler::close;
                    Closeable lastLines = this::storeAuditLog;
                    NativeRole ending = role) {
                takeLastAuditLines();
            }
        }
    }

    /** Throws if the role has stopped or a bad row fails the job. */
    void poll() throws IOException {
        throwIfFailed();
        try {
            Report report;
            do {
                report = role.poll();
                deliver(report);
            } while (report.more && !Thread.currentThread().isInterrupted());
        } catch (IOException | RuntimeException e) {
            remember(e);
            throw e;
        }
    }

    private void throwIfFailed() throws IOException {
        if (failure != null) {
            throw new IOException(failure.getMessage(), failure);
        }
    }

    private void deliver(Report report) throws IOException {
        report.infos.forEach(LOG::info);
        report.warnings.forEach(LOG::warn);
        report.printed.forEach(printer::print);
        if (auditLog != null && report.auditLines != null) {
            auditLog.write(report.auditLines);
        }
        metrics.update(report);
        if (report.nextPollMillis != null) {
            nextPollMillis = Math.min(report.nextPollMillis, POLL_MILLIS);
        }
        replays.note(report.replay);
        try {
            for (BadRow row : report.badRows) {
                handlerNeedsFlush = true;
                handler.handle(new ReportedTask(row, toTask));
            }
        } catch (IOException | RuntimeException e) {
            replays.blameRow(e);
            throw e;
        }
        if (report.fatal != null) {
            IOException fatal = new IOException(report.fatal);
            if (report.blamesRows) {
                replays.blameRow(fatal);
            }
            throw fatal;
        }
    }

    /** A restart would not bring back the names that the service gave. */
    private void takeLastAuditLines() throws IOException {
        for (boolean more = true; more && auditLog != null; ) {
            Report report = role.poll();
            if (report.auditLines != null) {
                auditLog.write(report.auditLines);
            }
            more = report.more;
        }
    }

    private void storeAuditLog() throws IOException {
        if (auditLog != null) {
            auditLog.flush();
        }
    }

    private void store(boolean flushesHandler) throws IOException {
        try {
            if (flushesHandler) {
                handler.flush();
                handlerNeedsFlush = false;
            }
            storeAuditLog();
        } catch (IOException | RuntimeException e) {
            remember(e);
            throw e;
        }
    }

    void remember(Exception e) {
        if (failure == null) {
            failure = e;
        }
    }

    private void repeat(
            ProcessingTimeService time,
            LongSupplier millis,
            ProcessingTimeService.ProcessingTimeCallback action) {
        var unused =
                time.registerTimer(
                        time.getCurrentProcessingTime() + millis.getAsLong(),
                        now -> {
                            if (!closed) {
                                action.onProcessingTime(now);
                                repeat(time, millis, action);
                            }
                        });
    }

    private static void checkInterrupt() throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException("Interrupted while waiting for Cloud Tasks.");
        }
    }

    private static final class HandlerContext implements FailureHandler.Context {
        private final int subtask;
        private final MetricGroup group;

        HandlerContext(int subtask, MetricGroup group) {
            this.subtask = subtask;
            this.group = group;
        }

        @Override
        public int getSubtaskIndex() {
            return subtask;
        }

        @Override
        public MetricGroup getMetricGroup() {
            return group;
        }
    }
}
