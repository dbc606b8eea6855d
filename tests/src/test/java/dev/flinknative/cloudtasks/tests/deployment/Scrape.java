package dev.flinknative.cloudtasks.tests.deployment;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;

import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** What Prometheus would read from some reporters on loopback. */
record Scrape(List<Sample> samples) {
    static final String OPERATOR = "flink_taskmanager_job_task_operator_";

    private static final Pattern LINE = Pattern.compile("(?m)^(\\w+)\\{(.*)} (\\S+)$");
    private static final Pattern LABEL = Pattern.compile("(\\w+)=\"([^\"]*)\"");

    record Sample(String metric, Map<String, String> labels, double value) {}

    static Scrape of(List<Integer> ports) throws IOException {
        List<Sample> samples = new ArrayList<>();
        for (int port : ports) {
            URI url = URI.create("http://127.0.0.1:" + port + "/metrics");
            try (InputStream page = url.toURL().openStream()) {
                LINE.matcher(new String(page.readAllBytes(), UTF_8))
                        .results()
                        .map(
                                line ->
                                        new Sample(
                                                line.group(1),
                                                labels(line.group(2)),
                                                Double.parseDouble(
                                                        line.group(3).replace("Inf", "Infinity"))))
                        .forEach(samples::add);
            }
        }
        return new Scrape(samples);
    }

    private static Map<String, String> labels(String text) {
        return LABEL.matcher(text)
                .results()
                .collect(toMap(label -> label.group(1), label -> label.group(2)));
    }

    List<Sample> named(String metric) {
        return samples.stream().filter(sample -> sample.metric().equals(metric)).toList();
    }

    double sum(String metric) {
        return named(metric).stream().mapToDouble(Sample::value).sum();
    }
}
