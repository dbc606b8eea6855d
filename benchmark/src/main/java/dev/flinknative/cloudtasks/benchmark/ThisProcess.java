package dev.flinknative.cloudtasks.benchmark;

import com.sun.management.OperatingSystemMXBean;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;

/** What the whole JVM uses. */
final class ThisProcess {
    static final double MIB = 1 << 20;

    private ThisProcess() {}

    static long cpuNanos() {
        return ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getProcessCpuTime();
    }

    /** Waits for the JIT compiler to finish what earlier jobs left it, for ten seconds at most. */
    static void awaitIdle() throws InterruptedException {
        for (int tenth = 0; tenth < 100; tenth++) {
            long before = cpuNanos();
            Thread.sleep(100);
            if (cpuNanos() - before < 20_000_000) {
                return;
            }
        }
    }

    static double liveHeapMib() {
        System.gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() / MIB;
    }

    /**
     * Resident memory besides the heap, the JVM's own included. Pages of files are left out, since
     * Linux counts one again for each mapping of it.
     */
    static double nativeMib() throws IOException {
        Path status = Path.of("/proc/self/status");
        if (!Files.exists(status)) {
            throw new IOException("This scenario needs Linux. Choose others with -Pscenarios.");
        }
        String line =
                Files.readAllLines(status).stream()
                        .filter(text -> text.startsWith("RssAnon:"))
                        .findAny()
                        .orElseThrow();
        long residentBytes = Long.parseLong(line.replaceAll("\\D", "")) * 1024;
        return (residentBytes - Runtime.getRuntime().totalMemory()) / MIB;
    }
}
