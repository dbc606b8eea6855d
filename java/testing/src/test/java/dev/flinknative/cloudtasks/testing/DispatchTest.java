package dev.flinknative.cloudtasks.testing;

import static dev.flinknative.cloudtasks.testing.RecordedTask.State.DISPATCHING;
import static dev.flinknative.cloudtasks.testing.RecordedTask.State.SUCCEEDED;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.api.client.json.webtoken.JsonWebToken;
import com.google.auth.oauth2.TokenVerifier;
import com.google.cloud.tasks.v2.AppEngineRouting;
import com.google.cloud.tasks.v2.CloudTasksClient;
import com.google.cloud.tasks.v2.HttpMethod;
import com.google.cloud.tasks.v2.OAuthToken;
import com.google.cloud.tasks.v2.OidcToken;
import com.google.cloud.tasks.v2.Task;
import com.google.protobuf.Timestamp;
import com.google.rpc.Code;

import org.junit.jupiter.api.Test;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.IntStream;

class DispatchTest extends OverBothProtocols {
    @Test
    void aHandlerReceivesTheRequestWithTheServicesHeaders() {
        Timestamp due = in(Duration.ofMinutes(1)).toBuilder().setNanos(120_000_000).build();
        Task task =
                create(
                        RUNNING,
                        http(to ->
                                        to.setUrl(handler.url("/a%2Fb?key=secret"))
                                                .setHttpMethod(HttpMethod.PATCH)
                                                .setBody(text("żółw 🐢"))
                                                .putHeaders("X-Own", "a\nb")
                                                .putHeaders("Via", "dropped")
                                                .putHeaders(
                                                        "X-CloudTasks-TaskPreviousResponse",
                                                        "forged")
                                                .putHeaders("X-CloudTasks-TaskName", "forged"))
                                .setName(RUNNING + "/tasks/t1")
                                .setScheduleTime(due));
        EMULATOR.advanceClock(Duration.ofHours(1));

        Handler.Request request = handler.awaitRequests(1).get(0);

        assertThat(List.of(request.method(), request.uri(), request.body()))
                .containsExactly("PATCH", "/a%2Fb?key=secret", "żółw 🐢");
        assertThat(request.header("X-Own")).isEqualTo("a_b");
        assertThat(request.header("Via")).isNull();
        assertThat(request.history("X-CloudTasks-")).isEqualTo("0 0 null null");
        assertThat(request.header("User-Agent")).isEqualTo("Google-Cloud-Tasks");
        assertThat(request.header("Content-Type")).isNull();
        assertThat(request.header("X-CloudTasks-QueueName")).isEqualTo("running");
        assertThat(request.headers().get("X-CloudTasks-TaskName")).containsExactly("t1");
        assertThat(request.header("X-CloudTasks-TaskETA")).isEqualTo(due.getSeconds() + ".12");
        eventually(
                () ->
                        assertThat(LOG)
                                .contains(
                                        "dispatch: "
                                                + task.getName()
                                                + " attempt 1: PATCH "
                                                + handler.url("/a%2Fb")
                                                + ": HTTP 200; done"));
        assertThat(recorded(task).state()).isEqualTo(SUCCEEDED);
    }

    @Test
    void anAppEngineTaskWaitsForABaseUrlAndTheQueuesRoutingBeatsItsOwn() {
        String routed =
                EMULATOR.createQueue(
                        "routed",
                        QueueSettings.defaults().appEngineRoutingOverride("worker", "", ""));
        Task.Builder task =
                appEngine(
                        to ->
                                to.setRelativeUri("/work?n=1")
                                        .setAppEngineRouting(
                                                AppEngineRouting.newBuilder().setService("own")));
        Task first = create(RUNNING, task);
        eventually(
                () ->
                        assertThat(recorded(first).undeliveredReason())
                                .contains("--app-engine-base-url"));

        EMULATOR.setAppEngineBaseUrl(handler.url(""));
        handler.awaitRequests(1);
        Task second = create(routed, task);

        assertThat(handler.awaitRequests(2))
                .extracting(
                        request ->
                                request.header("X-AppEngine-QueueName")
                                        + " "
                                        + request.header("Host")
                                        + request.uri())
                .containsExactly(
                        "running own.test-project.appspot.com/work?n=1",
                        "routed worker.test-project.appspot.com/work?n=1");
        assertThat(second.getAppEngineHttpRequest().getAppEngineRouting().getHost())
                .startsWith("own.");
    }

    @Test
    void aTaskForAnotherHostStaysVisibleAndUndeliveredWithALogLine() {
        Task task = create(RUNNING, task(handler.outsideUrl("/")));

        eventually(
                () ->
                        assertThat(LOG)
                                .anyMatch(
                                        line ->
                                                line.contains(task.getName())
                                                        && line.contains("--allow-host=0.0.0.0")));
        client.runTask(task.getName());
        awaitDispatcher();

        assertThat(client.getTask(task.getName()).getDispatchCount()).isZero();
        assertThat(recorded(task).undeliveredReason()).contains("not a loopback host");
        assertThat(handler.requests).isEmpty();
    }

    @Test
    void anAllowedHostReceivesItsTasksEvenWithATokenOverPlainHttp() {
        try (CloudTasksEmulator open =
                        CloudTasksEmulator.builder().queue(RUNNING).allowHost("0.0.0.0").start();
                CloudTasksClient other = protocol.connect(open)) {
            OidcToken token = OidcToken.newBuilder().setServiceAccountEmail(ACCOUNT).build();
            other.createTask(
                    RUNNING,
                    http(to -> to.setUrl(handler.outsideUrl("/outside")).setOidcToken(token))
                            .build());

            assertThat(handler.awaitRequests(1).get(0).uri()).isEqualTo("/outside");
        }
    }

    @Test
    void aRedirectIsFollowedAsGetOnlyForHttpTasksAndToAllowedHosts() {
        EMULATOR.setAppEngineBaseUrl(handler.url(""));

        assertThat(
                        statusAfterRedirect(
                                http(to -> to.setHttpMethod(HttpMethod.PUT).setBody(text("b"))),
                                "/followed"))
                .hasValue(200);
        assertThat(statusAfterRedirect(task(), handler.outsideUrl("/outside"))).hasValue(302);
        assertThat(statusAfterRedirect(appEngine(to -> to), handler.url("/app-engine")))
                .hasValue(302);
        assertThat(handler.requests)
                .extracting(request -> request.method() + " " + request.uri() + request.body())
                .containsExactly("PUT /b", "GET /followed", "POST /", "POST /");
    }

    @Test
    void aUriOverrideSendsATaskToALocalHandler() {
        String queue =
                EMULATOR.createQueue(
                        "local", QueueSettings.defaults().uriOverride(handler.url("")));

        create(queue, task(handler.outsideUrl("/orders?id=7").replace("http:", "https:")));

        assertThat(handler.awaitRequests(1).get(0).uri()).isEqualTo("/orders?id=7");
    }

    @Test
    void anOidcTokenReplacesAuthorizationAndVerifiesAgainstTheKeySet() throws Exception {
        OidcToken.Builder token = OidcToken.newBuilder().setServiceAccountEmail(ACCOUNT);
        EMULATOR.advanceClock(Duration.ofDays(5));
        create(
                RUNNING,
                http(
                        to ->
                                to.setUrl(handler.url("/a?b=c"))
                                        .putHeaders("authorization", "own")
                                        .setOidcToken(token)));
        handler.awaitRequests(1);
        create(RUNNING, http(to -> to.setOidcToken(token.setAudience("billing"))));
        List<Handler.Request> requests = handler.awaitRequests(2);

        JsonWebToken.Payload claims = verify(requests.get(0), handler.url("/a?b=c"));

        assertThat(claims).containsEntry("email", ACCOUNT).containsEntry("email_verified", true);
        assertThat(claims.getIssuedAtTimeSeconds())
                .isLessThanOrEqualTo(Instant.now().getEpochSecond());
        assertThat(claims.getExpirationTimeSeconds() - claims.getIssuedAtTimeSeconds())
                .isEqualTo(3600);
        assertThat(claims).containsEntry("azp", claims.getSubject());
        assertThat(verify(requests.get(1), "billing").getSubject()).isEqualTo(claims.getSubject());
    }

    @Test
    void anOAuthTokenReplacesAuthorization() {
        create(
                RUNNING,
                http(
                        to ->
                                to.putHeaders("Authorization", "own")
                                        .setOauthToken(
                                                OAuthToken.newBuilder()
                                                        .setServiceAccountEmail(ACCOUNT))));

        assertThat(handler.awaitRequests(1).get(0).headers().get("Authorization"))
                .containsExactly("Bearer emulator-oauth-token");
    }

    @Test
    void aQueueOfTenASecondAndFiveAtOnceKeepsThatPace() {
        String queue =
                EMULATOR.createQueue(
                        "paced",
                        QueueSettings.defaults()
                                .paused()
                                .maxDispatchesPerSecond(10)
                                .maxConcurrentDispatches(5));
        int burst = client.getQueue(queue).getRateLimits().getMaxBurstSize();
        IntStream.range(0, 25).forEach(i -> create(queue, task(handler.url("/held"))));

        EMULATOR.resumeQueue(queue);
        handler.awaitRequests(5);
        EMULATOR.advanceClock(Duration.ofMinutes(1));
        awaitDispatcher();
        assertThat(EMULATOR.awaitTasks(DISPATCHING, 5)).hasSize(5);

        handler.release(25);
        EMULATOR.awaitTasks(SUCCEEDED, 26);
        List<Instant> starts =
                EMULATOR.tasks(queue).stream()
                        .map(task -> task.attempts().get(0).dispatchTime())
                        .sorted()
                        .toList();
        for (int first = 0; first < starts.size(); first++) {
            for (int last = first + burst; last < starts.size(); last++) {
                // The emulator's own stamps: a loaded machine can only widen these gaps.
                assertThat(Duration.between(starts.get(first), starts.get(last)))
                        .isGreaterThanOrEqualTo(
                                Duration.ofMillis(100L * (last - first + 1 - burst) - 1));
            }
        }
    }

    @Test
    void aSlowQueueSendsItsBurstOfTenAndThenOneAttemptForEachTokenRetriesIncluded() {
        String queue =
                EMULATOR.createQueue(
                        "slow", QueueSettings.defaults().maxDispatchesPerSecond(0.001));
        handler.answer(500, 500);
        IntStream.range(0, 11).forEach(i -> create(queue, task()));

        for (int attempts = 10; attempts <= 13; attempts++) {
            EMULATOR.runClock(Duration.ofSeconds(attempts == 10 ? 500 : 1000));
            assertThat(handler.requests).hasSize(attempts);
        }
    }

    @Test
    void anAttemptsRecordHoldsTheCodeForItsStatusAndCountsAnswersOtherThan5xx() {
        for (String row :
                ("301 UNKNOWN,400 INVALID_ARGUMENT,401 UNAUTHENTICATED,403 PERMISSION_DENIED,404"
                     + " NOT_FOUND,405 FAILED_PRECONDITION,409 ABORTED,429 RESOURCE_EXHAUSTED,499"
                     + " CANCELLED,500 INTERNAL,501 UNIMPLEMENTED,502 INTERNAL,503 UNAVAILABLE,504"
                     + " DEADLINE_EXCEEDED")
                        .split(",")) {
            int status = Integer.parseInt(row.substring(0, 3));
            handler.answer(status);
            Task task = client.getTask(runOnce(task()).name());

            assertThat(Code.forNumber(task.getLastAttempt().getResponseStatus().getCode()))
                    .hasToString(row.substring(4));
            assertThat(task.getResponseCount()).as(row).isEqualTo(status < 500 ? 1 : 0);
        }
    }

    private OptionalInt statusAfterRedirect(Task.Builder task, String location) {
        handler.answer(302, "Location", location);
        return runOnce(task).attempts().get(0).httpStatus();
    }

    private RecordedTask runOnce(Task.Builder task) {
        Task created = client.runTask(create(PAUSED, task).getName());
        awaitAttempts(created, 1);
        return recorded(created);
    }

    private static JsonWebToken.Payload verify(Handler.Request request, String audience)
            throws TokenVerifier.VerificationException {
        return TokenVerifier.newBuilder()
                .setCertificatesLocation(EMULATOR.keySetUrl().toString())
                .setIssuer(EMULATOR.controlUrl().toString())
                .setAudience(audience)
                .build()
                .verify(request.header("Authorization").substring("Bearer ".length()))
                .getPayload();
    }
}
