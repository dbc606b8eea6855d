package dev.flinknative.cloudtasks.internal.failure;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import java.io.Serializable;
import java.util.concurrent.TimeUnit;

/** Logs the first few bad rows of each minute, and then how many more there were. */
public final class BadRowLog implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final Logger LOG = LoggerFactory.getLogger(BadRowLog.class);
    private static final int LINES_A_MINUTE = 10;

    private final String fate;
    private transient long minuteStartNanos;
    private transient long rows;

    public BadRowLog(String fate) {
        this.fate = fate;
    }

    public void add(String reason) {
        long now = System.nanoTime();
        if (rows == 0 || now - minuteStartNanos > TimeUnit.MINUTES.toNanos(1)) {
            summarize();
            minuteStartNanos = now;
        }
        if (++rows <= LINES_A_MINUTE) {
            LOG.warn("{} a bad row. {}", fate, reason);
        }
    }

    public void summarize() {
        if (rows > LINES_A_MINUTE) {
            LOG.warn(
                    "{} {} more bad rows without logging them. numRecordsSendErrors counts all.",
                    fate,
                    rows - LINES_A_MINUTE);
        }
        rows = 0;
    }
}
