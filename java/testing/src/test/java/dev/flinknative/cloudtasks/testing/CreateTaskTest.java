package dev.flinknative.cloudtasks.testing;

import static dev.flinknative.cloudtasks.testing.StatusCode.INVALID_ARGUMENT;
import static dev.flinknative.cloudtasks.testing.StatusCode.NOT_FOUND;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import com.google.api.gax.rpc.ApiException;
import com.google.cloud.tasks.v2.AppEngineHttpRequest;
import com.google.cloud.tasks.v2.AppEngineRouting;
import com.google.cloud.tasks.v2.CreateTaskRequest;
import com.google.cloud.tasks.v2.HttpMethod;
import com.google.cloud.tasks.v2.OAuthToken;
import com.google.cloud.tasks.v2.OidcToken;
import com.google.cloud.tasks.v2.Task;
import com.google.protobuf.Timestamp;

import org.junit.jupiter.api.Test;

import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;

class CreateTaskTest extends OverBothProtocols {
    private static final String SECURE = "https://handler.test/work?n=1";
    private static final String APP_ENGINE_AGENT =
            "AppEngine-Google; (+http://code.google.com/appengine)";

    @Test
    void aBareTaskGetsANameAndTheDefaults() {
        Instant before = EMULATOR.now();
        Task task = accepted(task());

        assertThat(task.getName())
                .matches(PAUSED + "/tasks/\\d+")
                .isNotEqualTo(accepted(task()).getName());
        assertThat(instant(task.getScheduleTime())).isBetween(before, EMULATOR.now());
        assertThat(task.getCreateTime())
                .isEqualTo(task.getScheduleTime().toBuilder().clearNanos().build());
        assertThat(task.getDispatchDeadline()).isEqualTo(seconds(600));
        assertThat(accepted(appEngine(to -> to)).hasDispatchDeadline()).isFalse();
        assertThat(task.getHttpRequest().getHttpMethod()).isEqualTo(HttpMethod.POST);
        assertThat(task.getHttpRequest().getHeadersMap())
                .containsOnly(entry("User-Agent", "Google-Cloud-Tasks"));
    }

    @Test
    void aTaskWithoutATargetIsRefused() {
        refused("payload_type is not set", Task.newBuilder());
    }

    @Test
    void aNameMustFitTheGrammarAndLieUnderItsParent() {
        accepted(named(PAUSED, "aZ0_-".repeat(100)));
        for (String id : List.of("", "a".repeat(501), "a.b", "a b", "é")) {
            refused("Task ID", named(PAUSED, id));
        }
        refused("same as the queue name", named(RUNNING, "a"));
        refused("Task name must be formatted", task().setName("bare-id"));
        refused("Task name must be formatted", named(PAUSED, "a/b"));
    }

    @Test
    void aBadQueueNameIsRefusedWithThePartThatIsWrong() {
        Map.of(
                        LOCATION + "/queues/a_b",
                        "Queue ID",
                        PAUSED.replace("central1", "central"),
                        "Location 'us-central' is not a valid location",
                        PAUSED.replace("central1", "central1-a"),
                        "is not a valid location",
                        PAUSED.replace("us-central1", "US"),
                        "is not a valid location")
                .forEach(
                        (queue, words) ->
                                assertFails(INVALID_ARGUMENT, words, () -> create(queue, task())));

        ApiException project =
                assertFails(
                        INVALID_ARGUMENT,
                        "Invalid resource field value in the request.",
                        () -> create(PAUSED.replace("test-", "test_"), task()));
        assertThat(project.getReason()).isEqualTo("RESOURCE_PROJECT_INVALID");
    }

    @Test
    void aMissingOrDeletedQueueIsNotFound() {
        EMULATOR.deleteQueue(PAUSED);
        for (String queue : List.of(PAUSED, LOCATION + "/queues/never")) {
            assertFails(NOT_FOUND, "Queue does not exist", () -> create(queue, task()));
        }
    }

    @Test
    void aScheduleIsKeptToMicrosecondsAndAtMost720HoursAhead() {
        Instant now = EMULATOR.now();
        Instant latest = now.plus(Duration.ofHours(720)).minusMillis(1);

        Task task = accepted(task().setScheduleTime(timestamp(latest.plusNanos(999))));
        Task past = accepted(task().setScheduleTime(timestamp(Instant.ofEpochSecond(-5))));

        assertThat(instant(task.getScheduleTime())).isEqualTo(latest);
        assertThat(instant(past.getScheduleTime())).isBetween(now, EMULATOR.now());
        assertThat(recorded(past).requestedScheduleTime()).contains(Instant.ofEpochSecond(-5));
        refused(
                "too far in the future",
                task().setScheduleTime(in(Duration.ofHours(720).plusMinutes(1))));
    }

    @Test
    void aDispatchDeadlineIsKeptToMillisecondsWithinItsTargetsRange() {
        assertThat(
                        accepted(
                                        task().setDispatchDeadline(
                                                        span(Duration.ofNanos(15_001_999_999L))))
                                .getDispatchDeadline())
                .isEqualTo(span(Duration.ofMillis(15_001)));
        accepted(task().setDispatchDeadline(seconds(15)));
        accepted(task().setDispatchDeadline(seconds(1800)));
        accepted(appEngine(to -> to).setDispatchDeadline(seconds(86_415)));
        for (long outside : new long[] {-1, 0, 14, 1801}) {
            refused(
                    "dispatchDeadline must be between",
                    task().setDispatchDeadline(seconds(outside)));
        }
        refused(
                "dispatchDeadline must be between",
                appEngine(to -> to).setDispatchDeadline(seconds(86_416)));
    }

    @Test
    void theSizeLimitCountsTheTaskAsStored() {
        Timestamp time = in(Duration.ofDays(1));
        List<IntFunction<Task.Builder>> targets =
                List.of(
                        size -> http(to -> to.setBody(text("x".repeat(size)))),
                        size -> appEngine(to -> to.setBody(text("x".repeat(size)))));
        for (var withBody : targets) {
            Task probe = fullView(accepted(withBody.apply(1_000_000).setScheduleTime(time)));
            int largest =
                    1_000_000
                            + 1_048_569
                            - probe.toBuilder().clearView().build().getSerializedSize();

            accepted(withBody.apply(largest).setScheduleTime(time));
            refused("Task size too large", withBody.apply(largest + 1).setScheduleTime(time));
            refused("Task size too large", withBody.apply(5_000_000));
        }
    }

    @Test
    void aUrlIsCheckedShallowlyAndMeasuredAfterEscaping() {
        String base = handler.url("/");
        int room = 2083 - base.length();
        assertThat(accepted(task(base + "%zz")).getHttpRequest().getUrl()).isEqualTo(base + "%zz");
        accepted(task(base + "a".repeat(room)));
        accepted(task(base + "é" + "a".repeat(room - 6)));
        refused("2083", task(base + "a".repeat(room + 1)));
        refused("2083", task(base + "é" + "a".repeat(room - 5)));
        refused("url is required", task(""));
        refused("url must start with", task("/path"));
        refused("url must start with", task(base.replace("http", "ftp")));
        refused("url is invalid", task("http://"));
    }

    @Test
    void aRelativeUriStartsWithASlashAndHasNoSpaces() {
        assertThat(accepted(appEngine(to -> to)).getAppEngineHttpRequest().getRelativeUri())
                .isEqualTo("/");
        accepted(appEngine(to -> to.setRelativeUri("/" + "a".repeat(2082))));
        accepted(appEngine(to -> to.setRelativeUri("/work#part")));
        for (String uri : List.of("work", "/a b", "/" + "a".repeat(2083))) {
            refused("Invalid relative uri", appEngine(to -> to.setRelativeUri(uri)));
        }
    }

    @Test
    void onlyPostPutAndPatchMayHaveABodyAndAnUnknownMethodIsPost() {
        for (String name : List.of("POST", "GET", "HEAD", "PUT", "DELETE", "PATCH", "OPTIONS")) {
            HttpMethod method = HttpMethod.valueOf(name);
            Consumer<Task.Builder> check =
                    name.startsWith("P")
                            ? this::accepted
                            : task -> refused("Body can only be set", task);

            accepted(http(to -> to.setHttpMethod(method)));
            check.accept(http(to -> to.setHttpMethod(method).setBody(text("x"))));
            check.accept(appEngine(to -> to.setHttpMethod(method).setBody(text("x"))));
        }
        assertThat(accepted(http(to -> to.setHttpMethodValue(99))).getHttpRequest().getHttpMethod())
                .isEqualTo(HttpMethod.POST);
    }

    @Test
    void aBadHeaderIsDroppedAndLoggedOrRewrittenButNeverRefused() {
        Map<String, String> dropped = new HashMap<>();
        for (String name :
                ("host,Content-Length,Connection,Keep-Alive,Proxy-Authorization,Proxy-Connection,te,"
                     + "Transfer-Encoding,Upgrade,VIA,Accept-Encoding,X-Forwarded-For,From,X-Google,X-Google-A,x-appengine-b,,A"
                     + " B,A\tB,A:B,é")
                        .split(",")) {
            dropped.put(name, "secret");
        }
        dropped.putAll(
                Map.of(
                        "Empty",
                        "",
                        "Accent",
                        "secreté",
                        "One",
                        "\1",
                        "Del",
                        "\177",
                        "Over",
                        "v".repeat(8185)));
        Map<String, String> kept = new HashMap<>();
        for (String name :
                "x-MiXed,Authorization,Content-Type,Trailer,X-Forwarded-Proto,X-Goog-A,X-Googler,A/B,X-CloudTasks-TaskName"
                        .split(",")) {
            kept.put(name, "v");
        }
        kept.putAll(Map.of("Tab", "a\tb", "Space", " ", "Most", "v".repeat(8184)));
        Map<String, String> given = new HashMap<>(kept);
        given.putAll(dropped);
        given.putAll(Map.of("Lines", "a\r\nb", "Nul", "a\0b", "user-agent", "me"));
        kept.putAll(Map.of("Lines", "a__b", "Nul", "a"));

        Task http = accepted(http(to -> to.putAllHeaders(given)));
        Task appEngine = accepted(appEngine(to -> to.putAllHeaders(given)));

        kept.put("User-Agent", "Google-Cloud-Tasks");
        assertThat(http.getHttpRequest().getHeadersMap()).isEqualTo(kept);
        kept.remove("User-Agent");
        kept.put("user-agent", "me " + APP_ENGINE_AGENT);
        assertThat(appEngine.getAppEngineHttpRequest().getHeadersMap()).isEqualTo(kept);
        for (String name : dropped.keySet()) {
            String line =
                    "header dropped: %s: \"%s\""
                            .formatted(appEngine.getName(), name.replace("\t", "\\t"));
            eventually(() -> assertThat(LOG).anyMatch(logged -> logged.startsWith(line)));
        }
        assertThat(LOG)
                .anyMatch(line -> line.contains(http.getName() + ": \"User-Agent\""))
                .noneMatch(line -> line.contains("secret"));
    }

    @Test
    void appEngineRoutingIsJoinedIntoTheHostAndSplitFromIt() {
        // Instance, version and service: as given, as returned, and the host's first labels.
        for (String row :
                List.of(
                        "//s // s.",
                        "/v/ // v.",
                        "/v/s /v/s v.s.",
                        "i//s /i/s i.s.",
                        "i/v/ /i/v i.v.",
                        "i/v/s i/v/s i.v.s.",
                        "//a_b // a_b.",
                        "// // ")) {
            String[] cells = row.split(" ", -1);
            Task task = accepted(appEngine(to -> to.setAppEngineRouting(routing(cells[0]))));

            assertThat(task.getAppEngineHttpRequest().getAppEngineRouting())
                    .isEqualTo(
                            routing(cells[1])
                                    .setHost(cells[2] + "test-project.appspot.com")
                                    .build());
        }
        refused("If instance is set", appEngine(to -> to.setAppEngineRouting(routing("i//"))));
    }

    @Test
    void anAppEngineTaskGetsItsHostAndDefaultHeaders() {
        AppEngineRouting.Builder routing =
                AppEngineRouting.newBuilder()
                        .setService("s")
                        .setVersion("v")
                        .setInstance("i")
                        .setHost("ignored");
        AppEngineHttpRequest plain =
                accepted(appEngine(to -> to.setBody(text("abc")).setAppEngineRouting(routing)))
                        .getAppEngineHttpRequest();
        AppEngineHttpRequest own =
                accepted(
                                appEngine(
                                        to ->
                                                to.setBody(text("a"))
                                                        .putHeaders("content-TYPE", "a/b")
                                                        .putHeaders("user-AGENT", "me")))
                        .getAppEngineHttpRequest();

        assertThat(plain.getAppEngineRouting().getHost())
                .isEqualTo("i.v.s.test-project.appspot.com");
        assertThat(plain.getHeadersMap())
                .isEqualTo(
                        Map.of(
                                "User-Agent",
                                APP_ENGINE_AGENT,
                                "Content-Length",
                                "3",
                                "Content-Type",
                                "application/octet-stream"));
        assertThat(own.getHeadersMap())
                .isEqualTo(
                        Map.of(
                                "user-AGENT",
                                "me " + APP_ENGINE_AGENT,
                                "Content-Length",
                                "1",
                                "content-TYPE",
                                "a/b"));
    }

    @Test
    void aTokenNeedsAKnownAccountAndHttpsOrLoopback() {
        String outside = handler.outsideUrl("/");

        accepted(withOidc(handler.url("/"), ACCOUNT));
        refused("url must start with", withOidc(outside, ACCOUNT));
        refused("service_account_email must be set", withOidc(SECURE, ""));
        for (String email : List.of("name", "name@", "@domain", "a@b@c")) {
            refused("Request contains an invalid argument", withOidc(SECURE, email));
        }
        assertFails(NOT_FOUND, "Service account", () -> accepted(withOidc(SECURE, "x" + ACCOUNT)));
        assertThat(
                        accepted(withOidc(SECURE, ACCOUNT))
                                .getHttpRequest()
                                .getOidcToken()
                                .getAudience())
                .isEqualTo(SECURE);
    }

    @Test
    void anOAuthTokenIsOnlyForGooglesApis() {
        OAuthToken token = OAuthToken.newBuilder().setServiceAccountEmail(ACCOUNT).build();
        Function<String, Task.Builder> to = url -> http(it -> it.setUrl(url).setOauthToken(token));

        assertThat(
                        accepted(to.apply("https://a.googleapis.com/b"))
                                .getHttpRequest()
                                .getOauthToken()
                                .getScope())
                .isEqualTo("https://www.googleapis.com/auth/cloud-platform");
        for (String url :
                List.of(SECURE, "https://googleapis.com/", "https://a.test/.googleapis.com")) {
            refused("must end with", to.apply(url));
        }
    }

    @Test
    void theBasicViewDropsTheBodyButEchoesHeaders() {
        Task.Builder task = http(to -> to.setBody(text("b")).putHeaders("Secret", "s"));
        Task basic = accepted(task);
        Task full =
                client.createTask(
                        CreateTaskRequest.newBuilder()
                                .setParent(PAUSED)
                                .setTask(task)
                                .setResponseView(Task.View.FULL)
                                .build());
        Task forAppEngine = accepted(appEngine(to -> to.setBody(text("b"))));

        assertThat(basic.getView()).isEqualTo(Task.View.BASIC);
        assertThat(basic.getHttpRequest().getBody()).isEmpty();
        assertThat(basic.getHttpRequest().getHeadersMap()).containsEntry("Secret", "s");
        assertThat(full.getView()).isEqualTo(Task.View.FULL);
        assertThat(full.getHttpRequest().getBody()).isEqualTo(text("b"));
        assertThat(forAppEngine.getAppEngineHttpRequest().getBody()).isEmpty();
        assertThat(fullView(forAppEngine).getAppEngineHttpRequest().getBody()).isEqualTo(text("b"));
    }

    private Task.Builder withOidc(String url, String email) {
        return http(
                to ->
                        to.setUrl(url)
                                .setOidcToken(
                                        OidcToken.newBuilder().setServiceAccountEmail(email)));
    }

    private static AppEngineRouting.Builder routing(String instanceVersionService) {
        String[] ids = instanceVersionService.split("/", -1);
        return AppEngineRouting.newBuilder()
                .setInstance(ids[0])
                .setVersion(ids[1])
                .setService(ids[2]);
    }

    private Task accepted(Task.Builder task) {
        return create(PAUSED, task);
    }

    private void refused(String words, Task.Builder task) {
        int stored = EMULATOR.taskCount();
        assertFails(INVALID_ARGUMENT, words, () -> create(PAUSED, task));
        assertThat(EMULATOR.taskCount()).isEqualTo(stored);
    }
}
