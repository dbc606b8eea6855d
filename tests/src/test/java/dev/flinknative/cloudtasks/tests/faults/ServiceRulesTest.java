package dev.flinknative.cloudtasks.tests.faults;

import static dev.flinknative.cloudtasks.CloudTasksSerializationSchema.appEngineTarget;
import static dev.flinknative.cloudtasks.tests.support.Strings.target;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinknative.cloudtasks.AppEngineRouting;
import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.HttpMethod;
import dev.flinknative.cloudtasks.testing.RecordedTask;

import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** What the service would refuse, or would alter and say nothing, is not sent in silence. */
class ServiceRulesTest extends StringTables {
    private static final String ACCOUNT = "invoker@test-project.iam.gserviceaccount.com";
    private static final String URL = "https://api.example.com/";
    private static final String RAW = "'format' = 'raw', ";
    private static final String HTTP = RAW + "'http.url' = '" + URL + "'";
    private static final String OIDC = ", 'http.oidc.service-account-email' = ";
    private static final String OAUTH = ", 'http.oauth.service-account-email' = '" + ACCOUNT + "'";
    private static final String APP_ENGINE =
            RAW + "'target.type' = 'app-engine', 'app-engine.relative-uri' = '/'";

    /** With a name of three bytes, this is the longest value that the service keeps. */
    private static final String LONGEST = "x".repeat(8188 - 3);

    private static final List<String> ALTERED = List.of("Zoë", "a\1b", "a\177b", LONGEST + "x");

    @ParameterizedTest(name = "SQL: {0}")
    @ValueSource(booleans = {false, true})
    void headerThatWouldBeAlteredIsABadRowAndOneThatIsIgnoredIsWarnedOfOnce(boolean sql)
            throws Exception {
        List<String> kept = List.of("a\tb", LONGEST);
        List<String> ignored =
                List.of("X-Empty:", "hOsT:h", "X-AppEngine-Country:c", "Authorization:Basic a");
        ALTERED.forEach(value -> feed.send("X-A:" + value));
        kept.forEach(value -> feed.send("X-A:" + value));
        feed.sendAll(ignored).sendAll(ignored).end();

        if (sql) {
            insert(
                            "body STRING, headers MAP<STRING, STRING> METADATA",
                            HTTP + OIDC + "'" + ACCOUNT + "'",
                            "f0, MAP[SPLIT_INDEX(f0, ':', 0), SPLIT_INDEX(f0, ':', 1)]")
                    .awaitFinished();
        } else {
            var target =
                    target(URL)
                            .withOidcToken(ACCOUNT)
                            .withHeaders(row -> Map.of(row.split(":")[0], row.split(":", 2)[1]));
            start(deadLettering().serializer(target)).awaitFinished();
        }

        assertThat(ofLetters("reason")).hasSameSizeAs(ALTERED).allMatch(r -> r.contains("'X-A'"));
        assertThat(EMULATOR.tasks())
                .hasSize(kept.size() + 2 * ignored.size())
                .flatMap(task -> task.header("X-A").stream().toList())
                .containsExactlyInAnyOrderElementsOf(kept);
        for (String header : ignored) {
            assertThat(logs.containing("'" + header.split(":")[0] + "'")).as(header).hasSize(1);
        }
        assertThat(logs.all()).doesNotContain("Zoë", "Basic a");
    }

    @Test
    void fixedPartThatBreaksARuleIsRefusedBeforeTheJobRuns() {
        for (String value : ALTERED) {
            String option = ", 'http.headers.X-A' = '" + value + "'";
            assertRefused(HTTP + option, target().withHeader("X-A", value), "header 'X-A'");
        }
        assertRefused(HTTP + OAUTH, target(URL).withOAuthToken(ACCOUNT), "use an OIDC token");
        for (String account : List.of("invoker", "a@b@c.test", "@c.test")) {
            String option = OIDC + "'" + account + "'";
            assertRefused(HTTP + option, target(URL).withOidcToken(account), "'" + account + "'");
        }
        assertRefused(
                APP_ENGINE + ", 'app-engine.instance' = '1'",
                appEngineTarget("/")
                        .withBody(new SimpleStringSchema())
                        .withRouting(AppEngineRouting.of(null, null, "1")),
                "needs a service or a version");
    }

    @Test
    void secretHeaderThatWouldBeDroppedFailsTheJobWithoutShowingIt(@TempDir Path folder)
            throws Exception {
        Path file = Files.writeString(folder.resolve("key"), "Zoë");

        assertThat(failureOf(deadLettering().secretHeader("X-Key", "file:" + file), "row"))
                .contains("'X-Key' is not ASCII")
                .doesNotContain("Zoë");
    }

    @ParameterizedTest(name = "SQL: {0}")
    @ValueSource(booleans = {false, true})
    void oauthGoesOnlyToAHostOfGooglesApis(boolean sql) throws Exception {
        String api = "https://pubsub.googleapis.com/v1";
        feed.send(api, URL, "https://a.googleapis.com.example.com/", "https://xgoogleapis.com/")
                .end();

        if (sql) {
            insert(
                            "body STRING, url STRING METADATA",
                            "'format' = 'raw', 'http.allowed-hosts' = '*'" + OAUTH,
                            "f0, f0")
                    .awaitFinished();
        } else {
            var target = target(api).withUrl(row -> row).withOAuthToken(ACCOUNT);
            start(deadLettering().serializer(target).allowedHosts("*")).awaitFinished();
        }

        assertThat(bodies()).containsExactly(api);
        assertThat(ofLetters("reason")).hasSize(3).allMatch(reason -> reason.contains("OIDC"));
        assertThat(EMULATOR.stats().createTaskCalls()).isOne();
    }

    @ParameterizedTest(name = "SQL: {0}")
    @ValueSource(booleans = {false, true})
    void appEnginePatchCarriesItsBodyAndAnInstanceNeedsAService(boolean sql) throws Exception {
        feed.send("worker", "").end();

        if (sql) {
            insert(
                            "body STRING, `app-engine-service` STRING METADATA",
                            APP_ENGINE
                                    + ", 'app-engine.method' = 'PATCH', 'app-engine.instance' ="
                                    + " '1'",
                            "f0, f0")
                    .awaitFinished();
        } else {
            var target =
                    appEngineTarget("/")
                            .withBody(new SimpleStringSchema())
                            .withMethod(HttpMethod.PATCH)
                            .withRouting(row -> AppEngineRouting.of(row, null, "1"));
            start(deadLettering().serializer(target)).awaitFinished();
        }

        assertThat(EMULATOR.tasks()).extracting(RecordedTask::method).containsExactly("PATCH");
        assertThat(bodies()).containsExactly("worker");
        assertThat(ofLetters("reason")).singleElement().asString().contains("needs a service");
        assertThat(EMULATOR.stats().createTaskCalls()).isOne();
    }

    private void assertRefused(
            String options, CloudTasksSerializationSchema<String> target, String why) {
        assertThatThrownBy(() -> insert("body STRING", options, "f0")).hasStackTraceContaining(why);
        assertThatThrownBy(() -> sink().serializer(target).build()).hasMessageContaining(why);
    }
}
