package dev.flinknative.cloudtasks.internal.writer;

import dev.flinknative.cloudtasks.internal.bridge.Measure;
import dev.flinknative.cloudtasks.internal.bridge.Report;

import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/** Shows Rust's counters and gauges as Flink metrics, registering each when it first appears. */
final class NativeMetrics {
    private final MetricGroup root;
    private final Map<List<String>, Counter> counters = new HashMap<>();
    private final Map<List<String>, AtomicLong> gauges = new HashMap<>();
    private final Map<String, SummaryHistogram> histograms = new HashMap<>();

    NativeMetrics(MetricGroup root) {
        this.root = root;
        if (root instanceof SinkWriterMetricGroup) {
            SinkWriterMetricGroup sink = (SinkWriterMetricGroup) root;
            counters.put(List.of("numRecordsSend"), sink.getNumRecordsSendCounter());
            counters.put(List.of("numBytesSend"), sink.getNumBytesSendCounter());
            counters.put(List.of("numRecordsSendErrors"), sink.getNumRecordsSendErrorsCounter());
            AtomicLong sendTime = new AtomicLong();
            sink.setCurrentSendTimeGauge(sendTime::get);
            gauges.put(List.of("currentSendTime"), sendTime);
        }
    }

    void update(Report report) {
        for (Measure counter : report.counters) {
            counters.computeIfAbsent(counter.path, path -> group(path).counter(name(path)))
                    .inc(counter.value);
        }
        for (Measure gauge : report.gauges) {
            if (gauge.path.size() == 2) {
                histograms
                        .computeIfAbsent(
                                gauge.path.get(0),
                                name -> root.histogram(name, new SummaryHistogram()))
                        .set(name(gauge.path), gauge.value);
            } else {
                gauges.computeIfAbsent(gauge.path, this::newGauge).set(gauge.value);
            }
        }
    }

    private AtomicLong newGauge(List<String> path) {
        AtomicLong value = new AtomicLong();
        group(path).gauge(name(path), (Gauge<Long>) value::get);
        return value;
    }

    /** Groups come as key and value, which reporters such as Prometheus turn into a label. */
    private MetricGroup group(List<String> path) {
        MetricGroup group = root;
        for (int i = 0; i + 2 < path.size(); i += 2) {
            group = group.addGroup(path.get(i), path.get(i + 1));
        }
        return group;
    }

    private static String name(List<String> path) {
        return path.get(path.size() - 1);
    }
}
