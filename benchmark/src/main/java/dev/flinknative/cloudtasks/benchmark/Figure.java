package dev.flinknative.cloudtasks.benchmark;

import org.jspecify.annotations.Nullable;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;

/** One row of the table. Its first series is the one that is judged; the rest are baselines. */
record Figure(String measure, String unit, List<Series> series, @Nullable Target target)
        implements Serializable {
    static final String RATE = "tasks/s";

    /** The samples of one variant, in ascending order. */
    record Series(String name, List<Double> samples) implements Serializable {
        double median() {
            return (samples.get((samples.size() - 1) / 2) + samples.get(samples.size() / 2)) / 2;
        }

        double min() {
            return samples.get(0);
        }

        double max() {
            return samples.get(samples.size() - 1);
        }
    }

    /** A bound on the median or, if it is relative, on its ratio to the best baseline's. */
    record Target(double bound, boolean lower, boolean relative) implements Serializable {}

    static <R> Figure of(
            String measure, String unit, Map<?, List<R>> runs, ToDoubleFunction<R> value) {
        List<Series> series = new ArrayList<>();
        runs.forEach(
                (variant, results) ->
                        series.add(
                                new Series(
                                        variant.toString(),
                                        results.stream()
                                                .mapToDouble(value)
                                                .sorted()
                                                .boxed()
                                                .toList())));
        return new Figure(measure, unit, series, null);
    }

    static Figure of(String measure, String unit, double value) {
        return new Figure(measure, unit, List.of(), null)
                .against(Contender.THIS_SINK.toString(), value);
    }

    /** One run of each variant. */
    static Figure of(String measure, String unit, Map<?, Double> values) {
        List<Series> series = new ArrayList<>();
        values.forEach(
                (variant, value) -> series.add(new Series(variant.toString(), List.of(value))));
        return new Figure(measure, unit, series, null);
    }

    Figure against(String name, double value) {
        List<Series> more = new ArrayList<>(series);
        more.add(new Series(name, List.of(value)));
        return new Figure(measure, unit, more, target);
    }

    /** Another figure, of the series at these positions. */
    Figure only(String measure, int... positions) {
        return new Figure(
                measure, unit, Arrays.stream(positions).mapToObj(series::get).toList(), target);
    }

    Figure atLeast(double bound) {
        return new Figure(measure, unit, series, new Target(bound, true, false));
    }

    Figure atMost(double bound) {
        return new Figure(measure, unit, series, new Target(bound, false, false));
    }

    Figure atLeastTimes(double ratio) {
        return new Figure(measure, unit, series, new Target(ratio, true, true));
    }

    Figure atMostTimes(double ratio) {
        return new Figure(measure, unit, series, new Target(ratio, false, true));
    }

    List<Series> baselines() {
        return series.subList(1, series.size());
    }

    /** The number that the target bounds. */
    double score(Target by) {
        double median = series.get(0).median();
        if (!by.relative()) {
            return median;
        }
        DoubleStream baselines = baselines().stream().mapToDouble(Series::median);
        return median / (by.lower() ? baselines.max() : baselines.min()).orElseThrow();
    }
}
