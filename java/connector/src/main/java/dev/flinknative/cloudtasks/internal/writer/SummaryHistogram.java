package dev.flinknative.cloudtasks.internal.writer;

import org.apache.flink.metrics.Histogram;
import org.apache.flink.metrics.HistogramStatistics;

import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;

/** A histogram whose samples stay in Rust. A reporter's thread reads the latest summary. */
final class SummaryHistogram extends HistogramStatistics implements Histogram {
    private final Map<String, Long> figures = new ConcurrentHashMap<>();
    private final NavigableMap<Double, Long> quantiles = new ConcurrentSkipListMap<>();

    /** Takes count, min, max, mean, stddev, or a quantile such as p50 or p999. */
    void set(String figure, long value) {
        if (figure.startsWith("p")) {
            quantiles.put(Double.valueOf("0." + figure.substring(1)), value);
        } else {
            figures.put(figure, value);
        }
    }

    @Override
    public void update(long value) {
        throw new UnsupportedOperationException("The native runtime takes the samples.");
    }

    @Override
    public long getCount() {
        return figure("count");
    }

    @Override
    public HistogramStatistics getStatistics() {
        return this;
    }

    /** Between two known quantiles, answers with the higher. */
    @Override
    public double getQuantile(double quantile) {
        Map.Entry<Double, Long> known = quantiles.ceilingEntry(quantile);
        return known == null ? getMax() : known.getValue();
    }

    @Override
    public long[] getValues() {
        return quantiles.values().stream().mapToLong(Long::longValue).toArray();
    }

    @Override
    public int size() {
        return (int) Math.min(getCount(), Integer.MAX_VALUE);
    }

    @Override
    public double getMean() {
        return figure("mean");
    }

    @Override
    public double getStdDev() {
        return figure("stddev");
    }

    @Override
    public long getMax() {
        return figure("max");
    }

    @Override
    public long getMin() {
        return figure("min");
    }

    private long figure(String name) {
        return figures.getOrDefault(name, 0L);
    }
}
