package dev.flinknative.cloudtasks.tests.deployment;

import static dev.flinknative.cloudtasks.tests.deployment.LocalDeployment.change;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;

import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.cluster.Child;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.cluster.SqlCluster;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

@Tag(FlinkCluster.TAG)
class MonitoringTest {
    private static final String ALERTS = "monitoring/alerts.yaml";
    private static final String CASES = "monitoring/alerts-test.yaml";

    @TempDir Path folder;

    @Test
    void promtoolAcceptsTheRules() throws Exception {
        assertThat(promtool("check", Example.file(ALERTS)))
                .contains("SUCCESS: " + rules().size() + " rules found");
    }

    @Test
    void eachAlertFiresAndStaysQuietAsItsCasesSay() throws Exception {
        assertThat(promtool("test", Example.file(CASES))).contains("SUCCESS");

        List<JsonNode> cases = Example.yaml(CASES).findParents("alertname");
        for (JsonNode rule : rules()) {
            assertThat(cases)
                    .as("whether each case expects %s", rule.get("alert"))
                    .filteredOn(test -> test.get("alertname").equals(rule.get("alert")))
                    .extracting(test -> test.has("exp_alerts"))
                    .contains(true, false);
        }
    }

    @Test
    void promtoolAcceptsTheDashboardsQueries() throws Exception {
        ObjectNode file = Example.YAML.createObjectNode();
        ArrayNode rules = file.putArray("groups").addObject().put("name", "all").putArray("rules");
        for (String query : dashboard().findValuesAsText("expr")) {
            rules.addObject()
                    .put("record", "query" + rules.size())
                    .put("expr", query.replace("$__rate_interval", "1m"));
        }
        Path written = folder.resolve("dashboard.yaml");
        Example.YAML.writeValue(written.toFile(), file);

        assertThat(rules).isNotEmpty();
        assertThat(promtool("check", written)).contains("SUCCESS: " + rules.size() + " rules");
    }

    @Test
    void messagesAndLegendsShowOnlyLabelsThatTheirQueryKeeps() throws IOException {
        for (JsonNode rule : rules()) {
            assertThat(all("\\$labels\\.(\\w+)", rule.get("annotations").toString()))
                    .isNotEmpty()
                    .isSubsetOf(groupedBy(rule.get("expr").asText()));
        }
        for (JsonNode target : dashboard().findParents("expr")) {
            assertThat(all("\\{\\{(\\w+)}}", target.get("legendFormat").asText()))
                    .isEqualTo(groupedBy(target.get("expr").asText()));
        }
    }

    @Test
    void aRunningJobExportsEveryMetricAndLabelInUse() throws Exception {
        try (LocalDeployment deployment = new LocalDeployment(folder)) {
            // Some metrics appear only once a call has failed, or a queue has kept a task waiting.
            deployment.emulator.inject(Fault.status(StatusCode.UNAVAILABLE).onMethod("CreateTask"));
            Instant tomorrow = Instant.now().plus(1, ChronoUnit.DAYS);
            deployment.upload(change("due", 1, "booked", tomorrow.truncatedTo(ChronoUnit.SECONDS)));
            deployment.deploy(Example.script());
            deployment.awaitMetric("destination_waitingTasks", 1);
            SqlCluster.await(
                    "a call has failed",
                    () -> deployment.scrape().sum(Scrape.OPERATOR + "errorClass_errors") > 0);
            Scrape scrape = deployment.scrape();

            assertThat(labelsInUse())
                    .isNotEmpty()
                    .allSatisfy(
                            (metric, labels) ->
                                    assertThat(scrape.named(metric))
                                            .as(metric)
                                            .isNotEmpty()
                                            .allSatisfy(
                                                    sample ->
                                                            assertThat(sample.labels().keySet())
                                                                    .containsAll(labels)));
            assertThat(scrape.samples().stream().map(sample -> sample.labels().get("job_name")))
                    .as("the label that joins the JobManager's metrics to the TaskManager's")
                    .containsOnly(null, "reminders");
        }
    }

    /** For each metric, the labels that a query or a test case expects of it. */
    private static Map<String, Set<String>> labelsInUse() throws IOException {
        List<String> queries = new ArrayList<>(Example.yaml(ALERTS).findValuesAsText("expr"));
        queries.addAll(Example.yaml(CASES).findValuesAsText("series"));
        queries.addAll(dashboard().findValuesAsText("expr"));
        queries.addAll(dashboard().findValuesAsText("query"));

        Map<String, Set<String>> used = new TreeMap<>();
        for (String query : queries) {
            for (MatchResult selector : matches("(flink_\\w+)(\\{[^}]*}|)", query)) {
                used.computeIfAbsent(selector.group(1), metric -> new TreeSet<>())
                        .addAll(all("(\\w+)[=!]", selector.group(2)));
            }
            // A clause is about the first metric after it.
            for (MatchResult clause :
                    matches("(?s)\\b(?:by|on) \\((.*?)\\)(?=.*?(flink_\\w+))", query)) {
                used.get(clause.group(2)).addAll(all("(\\w+)", clause.group(1)));
            }
            for (MatchResult variable : matches("label_values\\((\\w+), (\\w+)\\)", query)) {
                used.get(variable.group(1)).add(variable.group(2));
            }
        }
        return used;
    }

    private static List<String> groupedBy(String query) {
        return all("(\\w+)", String.join(",", all("\\bby \\((.*?)\\)", query)));
    }

    private static List<String> all(String pattern, String text) {
        return matches(pattern, text).stream().map(match -> match.group(1)).toList();
    }

    private static List<MatchResult> matches(String pattern, String text) {
        return Pattern.compile(pattern).matcher(text).results().toList();
    }

    private static List<JsonNode> rules() throws IOException {
        return Example.yaml(ALERTS).findParents("alert");
    }

    private static JsonNode dashboard() throws IOException {
        return new ObjectMapper().readTree(Example.text("monitoring/dashboard.json"));
    }

    private String promtool(String command, Path file) throws Exception {
        return Child.run(
                new ProcessBuilder(
                        Built.path("promtool").toString(), command, "rules", file.toString()),
                folder.resolve("promtool.log"),
                Duration.ofMinutes(2));
    }
}
