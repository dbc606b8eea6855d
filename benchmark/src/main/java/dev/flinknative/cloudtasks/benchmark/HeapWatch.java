package dev.flinknative.cloudtasks.benchmark;

import com.sun.management.GarbageCollectionNotificationInfo;

import java.lang.management.ManagementFactory;
import java.util.concurrent.atomic.AtomicLong;

import javax.management.Notification;
import javax.management.NotificationEmitter;
import javax.management.openmbean.CompositeData;

/** The most heap in use after any collection. It includes old garbage, so it is an upper bound. */
final class HeapWatch {
    private final AtomicLong peak = new AtomicLong();

    HeapWatch() {
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            ((NotificationEmitter) collector)
                    .addNotificationListener((collection, unused) -> note(collection), null, null);
        }
    }

    double peakMib() {
        return peak.get() / ThisProcess.MIB;
    }

    private void note(Notification collection) {
        var pools =
                GarbageCollectionNotificationInfo.from((CompositeData) collection.getUserData())
                        .getGcInfo()
                        .getMemoryUsageAfterGc();
        long used =
                pools.entrySet().stream()
                        .filter(pool -> pool.getKey().startsWith("G1 "))
                        .mapToLong(pool -> pool.getValue().getUsed())
                        .sum();
        peak.accumulateAndGet(used, Math::max);
    }
}
