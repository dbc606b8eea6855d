package dev.flinknative.cloudtasks.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.cloud.tasks.v2.Queue;

import org.junit.jupiter.api.Test;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.List;

/** REST as curl sees it. */
class RestTest extends Conformance {
    private static final HttpClient HTTP = HttpClient.newHttpClient();
    private static final String TASKS = PAUSED + "/tasks";

    @Test
    void aReplyIsIndentedCamelCaseWithoutDefaults() throws Exception {
        HttpResponse<String> queue = send("GET", PAUSED + "?alt=json", "");

        assertThat(queue.headers().firstValue("Content-Type"))
                .contains("application/json; charset=UTF-8");
        assertThat(queue.body())
                .contains(
                        "{\n  \"name\": ",
                        "\n    \"maxDispatchesPerSecond\": 500\n",
                        "\"minBackoff\": \"0.100s\"",
                        "\"state\": \"PAUSED\"")
                .doesNotContain("purgeTime", "maxRetryDuration");
        assertThat(
                        send(
                                        "GET",
                                        PAUSED
                                                + "?%24alt=json%3Benum-encoding%3Dint&prettyPrint=false",
                                        "")
                                .body())
                .contains("\"state\":2")
                .doesNotContain("\n");
    }

    @Test
    void aRequestMayUseSnakeCaseAndLeaveOutAnEmptyBody() throws Exception {
        String task =
                "{\"task\":{\"name\":\"%s/t\",\"http_request\":{\"url\":\"%s\",\"body\":\"aGk=\"}}}";

        assertThat(send("POST", TASKS, task.formatted(TASKS, handler.url("/"))).body())
                .doesNotContain("aGk=");
        assertThat(EMULATOR.tasks().get(0).bodyAsString()).isEqualTo("hi");
        assertThat(send("GET", TASKS + "/t?responseView=FULL", "").body())
                .contains("\"body\": \"aGk=\"");
        assertThat(send("DELETE", TASKS + "/t", "").body()).isEqualToIgnoringWhitespace("{}");
        assertThat(send("POST", RUNNING + ":pause", "").body()).contains("PAUSED");
        for (String mask : List.of("retryConfig.maxAttempts", "retry_config.max_attempts")) {
            assertThat(
                            send(
                                            "PATCH",
                                            RUNNING + "?updateMask=" + mask,
                                            "{\"retryConfig\":{\"maxAttempts\":3,\"maxDoublings\":1}}")
                                    .body())
                    .contains("\"maxAttempts\": 3", "\"maxDoublings\": 16");
        }
    }

    @Test
    void anErrorHasGooglesBodyAndTheHttpStatusOfItsCode() throws Exception {
        for (String row :
                "FAILED_PRECONDITION 400,UNAUTHENTICATED 401,PERMISSION_DENIED 403,NOT_FOUND 404,ALREADY_EXISTS 409,RESOURCE_EXHAUSTED 429,INTERNAL 500,UNAVAILABLE 503,DEADLINE_EXCEEDED 504"
                        .split(",")) {
            String[] cells = row.split(" ");
            EMULATOR.inject(Fault.status(StatusCode.valueOf(cells[0])).message("why").times(1));

            HttpResponse<String> reply = send("POST", TASKS, "{}");

            assertThat(reply.statusCode()).hasToString(cells[1]);
            assertThat(reply.body())
                    .isEqualToIgnoringWhitespace(
                            "{\"error\":{\"code\":%s,\"message\":\"why\",\"status\":\"%s\"}}"
                                    .formatted(cells[1], cells[0]));
        }
    }

    @Test
    void badInputIsRefusedBeforeTheQueueIsLookedUp() throws Exception {
        String missing = LOCATION + "/queues/missing/tasks";
        for (HttpResponse<String> reply :
                List.of(
                        send("POST", missing, "{\"bogus\":1}"),
                        send("POST", missing, "{\"task\":{\"httpRequest\":{\"bogus\":1}}}"),
                        send("POST", missing, "{\"task\":{\"name\":5}}"),
                        send("POST", missing, "{\"responseView\":\"NOPE\"}"),
                        send("POST", missing, "[]"),
                        send("GET", missing + "?bogus=1", ""),
                        send("GET", missing + "?pageSize=abc", ""))) {
            assertThat(reply.statusCode()).isEqualTo(400);
            assertThat(reply.body())
                    .contains(
                            "INVALID_ARGUMENT",
                            "\"@type\": \"type.googleapis.com/google.rpc.BadRequest\"",
                            "fieldViolations");
        }
        HttpResponse<String> broken = send("POST", missing, "{\"task\":");
        assertThat(broken.statusCode()).isEqualTo(400);
        assertThat(broken.body()).contains("Invalid JSON payload").doesNotContain("details");
    }

    @Test
    void anyOtherPathOrMethodIsNotFoundInHtml() throws Exception {
        for (String call :
                List.of(
                        "GET bogus",
                        "GET " + PAUSED + ":pause",
                        "PUT " + PAUSED,
                        "GET " + LOCATION + "/operations",
                        "POST " + LOCATION + "/operations/a:cancel",
                        "DELETE " + LOCATION + "/operations/a")) {
            HttpResponse<String> reply = send(call.split(" ")[0], call.split(" ")[1], "");

            assertThat(reply.statusCode()).as(call).isEqualTo(404);
            assertThat(reply.body()).startsWith("<!DOCTYPE html>");
        }
    }

    @Test
    void aWebPageMayNotCallIt() throws Exception {
        assertThat(send("POST", RUNNING + ":pause", "", "Origin", "https://page.test").statusCode())
                .isEqualTo(403);
        assertThat(client.getQueue(RUNNING).getState()).isEqualTo(Queue.State.RUNNING);
    }

    private static HttpResponse<String> send(
            String method, String path, String body, String... header) throws Exception {
        var request =
                java.net.http.HttpRequest.newBuilder(
                                URI.create("http://" + EMULATOR.endpoint() + "/v2/" + path))
                        .method(method, BodyPublishers.ofString(body));
        return HTTP.send(
                (header.length == 0 ? request : request.headers(header)).build(),
                BodyHandlers.ofString());
    }
}
