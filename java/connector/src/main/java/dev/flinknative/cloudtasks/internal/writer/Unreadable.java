package dev.flinknative.cloudtasks.internal.writer;

import dev.flinknative.cloudtasks.internal.bridge.Detail;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;

import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;

import java.util.Arrays;
import java.util.Base64;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Marks a record as a bad row because its element could not be read. The first problem stays. */
public final class Unreadable {
    /** Reading a stack trace costs several times all else that a bad row does. */
    private static final int TRACES_A_MINUTE = 100;

    /** Keeps a huge element from being copied whole, only for Rust to cut it. */
    private static final int SHOWN_LENGTH = 1 << 20;

    private final Detail detail;
    private final InnermostCause cause = new InnermostCause();
    private long minuteStartNanos = System.nanoTime();
    private int traces;

    public Unreadable(Detail detail) {
        this.detail = detail;
    }

    /** An exception's message often quotes the row, so only the dead letter gets it. */
    public void threw(
            TaskRecord record,
            String source,
            Exception exception,
            Supplier<@Nullable Object> element) {
        if (exception instanceof InterruptedException) {
            Thread.currentThread().interrupt();
        }
        if (record.problem != null) {
            return;
        }
        boolean traced = mayTrace();
        note(
                record,
                source
                        + " threw "
                        + exception.getClass().getName()
                        + (traced ? place(exception) : ""),
                element);
        record.problemCause = cause.of(exception, traced ? () -> show(element.get()) : null);
        if (record.problemDetail != null) {
            record.problemDetail +=
                    "\n"
                            + cut(
                                    traced
                                            ? ExceptionUtils.stringifyException(exception)
                                            : causes(exception));
        }
    }

    /** The problem must be safe to log. */
    public void note(TaskRecord record, String problem, Supplier<@Nullable Object> element) {
        if (record.problem == null) {
            record.problem = problem;
            record.problemDetail = detail == Detail.REASON ? null : show(element.get());
        }
    }

    private boolean mayTrace() {
        long now = System.nanoTime();
        if (now - minuteStartNanos > TimeUnit.MINUTES.toNanos(1)) {
            minuteStartNanos = now;
            traces = 0;
        }
        return traces++ < TRACES_A_MINUTE;
    }

    /** The innermost frame outside the JDK. */
    private static String place(Exception exception) {
        for (StackTraceElement frame : exception.getStackTrace()) {
            if (frame.getModuleName() == null) {
                return " at " + frame;
            }
        }
        return "";
    }

    private static String causes(Throwable exception) {
        return InnermostCause.chain(exception)
                .map(Throwable::toString)
                .collect(Collectors.joining("\nCaused by: "));
    }

    private static String show(@Nullable Object element) {
        if (element instanceof byte[]) {
            byte[] bytes = (byte[]) element;
            return cut(
                    Base64.getEncoder()
                            .encodeToString(
                                    Arrays.copyOf(bytes, Math.min(bytes.length, SHOWN_LENGTH))));
        }
        try {
            return cut(String.valueOf(element));
        } catch (RuntimeException e) {
            return "(toString() threw " + e.getClass().getName() + ")";
        }
    }

    private static String cut(String text) {
        return text.length() > SHOWN_LENGTH ? text.substring(0, SHOWN_LENGTH) + "[cut]" : text;
    }
}
