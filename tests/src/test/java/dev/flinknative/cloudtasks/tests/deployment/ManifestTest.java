package dev.flinknative.cloudtasks.tests.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.networknt.schema.JsonSchemaFactory;
import com.networknt.schema.SpecVersion;
import com.networknt.schema.ValidationMessage;

import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.cluster.Distribution;

import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HighAvailabilityOptions;
import org.apache.flink.configuration.MetricOptions;
import org.apache.flink.configuration.StateBackendOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.jobmanager.HighAvailabilityMode;
import org.junit.jupiter.api.Test;

import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipFile;

/** What can be checked of the Kubernetes example without a cluster or a container engine. */
class ManifestTest {
    private static final String FLINK = Distribution.NEWEST.home().getFileName().toString();
    private static final String REPORTER = "metrics.reporter.prometheus.";

    @Test
    void theManifestFitsTheOperatorsSchema() throws IOException {
        assertThat(violations(Example.manifest())).isEmpty();
    }

    @Test
    void theSchemaRefusesAnUnknownFieldAnUnknownValueAndAWrongType() throws IOException {
        JsonNode manifest = Example.manifest();
        manifest.withObject("/spec/job").put("upgrademode", "savepoint").put("state", "paused");
        manifest.withObject("/spec/job").put("parallelism", "two");

        assertThat(violations(manifest))
                .satisfiesExactlyInAnyOrder(
                        text -> assertThat(text).contains("upgrademode"),
                        text -> assertThat(text).contains("spec.job.state"),
                        text -> assertThat(text).contains("spec.job.parallelism"));
    }

    @Test
    void everyConfigurationKeyIsOneOfFlinks() throws Exception {
        List<String> keys = new ArrayList<>();
        for (Class<?> options :
                List.of(
                        CheckpointingOptions.class,
                        HighAvailabilityOptions.class,
                        StateBackendOptions.class,
                        TaskManagerOptions.class)) {
            for (Field field : options.getFields()) {
                if (field.get(null) instanceof ConfigOption<?> option
                        && !field.isAnnotationPresent(Deprecated.class)) {
                    keys.add(option.key());
                }
            }
        }
        // The tests that scrape a job show that the reporter reads these.
        keys.addAll(
                List.of(REPORTER + MetricOptions.REPORTER_FACTORY_CLASS.key(), REPORTER + "port"));

        assertThat(Example.flinkConfiguration().keySet()).isSubsetOf(keys);
    }

    @Test
    void stateOutlastsAnUpgradeAndTheJobManagersPod() throws IOException {
        Configuration config = Configuration.fromMap(Example.flinkConfiguration());

        assertThat(Example.manifest().at("/spec/job/upgradeMode").asText()).isEqualTo("savepoint");
        assertThat(HighAvailabilityMode.fromConfig(config))
                .isEqualTo(HighAvailabilityMode.KUBERNETES);
        assertThat(
                        Stream.of(
                                CheckpointingOptions.CHECKPOINTS_DIRECTORY,
                                CheckpointingOptions.SAVEPOINT_DIRECTORY,
                                HighAvailabilityOptions.HA_STORAGE_PATH))
                .allSatisfy(folder -> assertThat(config.get(folder)).startsWith("gs://"));
    }

    @Test
    void theImageHasTheTestedFlinkAndTheScriptThatTheManifestNames() throws IOException {
        String script = Example.manifest().at("/spec/job/args/1").asText().replace("file://", "");

        assertThat(Example.manifest().at("/spec/flinkVersion").asText())
                .isEqualTo(FLINK.replaceFirst("(\\d+)\\.(\\d+).*", "v$1_$2"));
        assertThat(Example.text("kubernetes/Containerfile").lines())
                .contains(
                        "FROM docker.io/library/flink:" + FLINK + "-java17",
                        "COPY examples/kubernetes/reminders.sql " + script);
    }

    @Test
    void theImageTakesTheConnectorsJarWithoutItsSourcesAndJavadoc() throws IOException {
        String pattern =
                Pattern.compile("COPY java/connector/build/libs/(\\S+) /opt/flink/lib/")
                        .matcher(Example.text("kubernetes/Containerfile"))
                        .results()
                        .findFirst()
                        .orElseThrow()
                        .group(1);
        String quick = Built.CONNECTOR_JAR.getFileName().toString();

        assertThat(
                        Stream.of("", "-sources", "-javadoc")
                                .map(kind -> Path.of(quick.replace("-quick", kind))))
                .filteredOn(FileSystems.getDefault().getPathMatcher("glob:" + pattern)::matches)
                .containsExactly(Path.of(quick.replace("-quick", "")));
    }

    @Test
    void thePodsRunAsTheAccountWithTheGoogleIdentityAndTheRole() throws IOException {
        JsonNode manifest = Example.manifest();
        String name = manifest.at("/spec/serviceAccount").asText();
        String namespace = manifest.at("/metadata/namespace").asText();
        List<JsonNode> objects = Example.yamlDocuments("kubernetes/service-account.yaml");

        assertThat(objects)
                .allMatch(object -> object.at("/metadata/name").asText().equals(name))
                .allMatch(object -> object.at("/metadata/namespace").asText().equals(namespace))
                .extracting(object -> object.get("kind").asText())
                .containsExactly("ServiceAccount", "Role", "RoleBinding");
        assertThat(objects.get(0).at("/metadata/annotations").fieldNames())
                .toIterable()
                .contains("iam.gke.io/gcp-service-account");
        assertThat(objects.get(2).at("/roleRef/name").asText()).isEqualTo(name);
        assertThat(Example.YAML.convertValue(objects.get(2).at("/subjects/0"), Object.class))
                .isEqualTo(Map.of("kind", "ServiceAccount", "name", name, "namespace", namespace));
    }

    @Test
    void thePodsDeclareTheReportersPort() throws IOException {
        assertThat(Example.manifest().findValuesAsText("containerPort"))
                .containsExactly(Example.flinkConfiguration().get(REPORTER + "port"));
    }

    private static List<String> violations(JsonNode manifest) throws IOException {
        JsonNode definition;
        try (ZipFile jar = new ZipFile(Built.path("flink.operator.jar").toFile())) {
            String entry = "META-INF/fabric8/flinkdeployments.flink.apache.org-v1.yml";
            definition = Example.YAML.readTree(jar.getInputStream(jar.getEntry(entry))).get("spec");
        }
        JsonNode version = definition.at("/versions/0");
        assertThat(manifest.get("kind")).isEqualTo(definition.at("/names/kind"));
        assertThat(manifest.get("apiVersion").asText())
                .isEqualTo(definition.get("group").asText() + "/" + version.get("name").asText());

        JsonNode schema = version.at("/schema/openAPIV3Schema");
        refuseUnknownFields(schema);
        // Kubernetes itself defines these.
        Stream.of("apiVersion", "kind", "metadata")
                .forEach(schema.withObject("/properties")::putObject);
        return JsonSchemaFactory.getInstance(SpecVersion.VersionFlag.V4)
                .getSchema(schema)
                .validate(manifest)
                .stream()
                .map(ValidationMessage::getMessage)
                .toList();
    }

    // Kubernetes does this for a custom resource; plain JSON Schema must be told.
    private static void refuseUnknownFields(JsonNode schema) {
        schema.forEach(ManifestTest::refuseUnknownFields);
        if (schema.has("properties") && schema.path("type").asText().equals("object")) {
            ((ObjectNode) schema).put("additionalProperties", false);
        }
    }
}
