package dev.flinknative.cloudtasks.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.cloud.tasks.v2.AppEngineRouting;
import com.google.cloud.tasks.v2.HttpMethod;
import com.google.cloud.tasks.v2.OAuthToken;
import com.google.cloud.tasks.v2.OidcToken;
import com.google.protobuf.ByteString;
import com.google.protobuf.Timestamp;

import org.junit.jupiter.api.Test;

import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

class RecordedTaskTest extends Conformance {
    @Test
    void anHttpTaskIsListedWithAllItsFields() {
        byte[] body = {0, -1, 10};
        String value = "\"quoted\" \\ \t a=b&c+d %41";
        Timestamp due = in(Duration.ofDays(1));
        OidcToken token =
                OidcToken.newBuilder().setServiceAccountEmail(ACCOUNT).setAudience("aud").build();
        create(
                PAUSED,
                http(to ->
                                to.setHttpMethod(HttpMethod.PUT)
                                        .setUrl(handler.url("/żółw🐢"))
                                        .setBody(ByteString.copyFrom(body))
                                        .putHeaders("X.Own&1", value)
                                        .setOidcToken(token))
                        .setName(PAUSED + "/tasks/a")
                        .setScheduleTime(due)
                        .setDispatchDeadline(seconds(20)));

        RecordedTask task = EMULATOR.awaitTasks("paused", 1).get(0);

        assertThat(List.of(task.id(), task.queue(), task.queueId(), task.method(), task.url()))
                .containsExactly("a", PAUSED, "paused", "PUT", handler.url("/żółw🐢"));
        assertThat(task.named()).isTrue();
        assertThat(task.body()).isEqualTo(body);
        assertThat(task.header("x.own&1")).contains(value);
        assertThat(
                        List.of(
                                task.oidcServiceAccountEmail(),
                                task.oidcAudience(),
                                task.oauthServiceAccountEmail()))
                .containsExactly(ACCOUNT, "aud", "");
        assertThat(task.scheduleTime()).isEqualTo(instant(due)).isAfter(task.createTime());
        assertThat(task.dispatchDeadline()).isEqualTo(Duration.ofSeconds(20));
    }

    @Test
    void moreTasksThanOneDigitCountsAreListedInOrder() {
        List<String> ids = IntStream.range(0, 12).mapToObj(n -> "task-" + n).toList();
        ids.forEach(id -> create(PAUSED, task().setName(PAUSED + "/tasks/" + id)));

        assertThat(EMULATOR.tasks()).map(RecordedTask::id).isEqualTo(ids);
    }

    @Test
    void aClientThatAsksForNoFormGetsJson() throws IOException {
        try (InputStream reply = EMULATOR.controlUrl().resolve("/tasks").toURL().openStream()) {
            assertThat(reply).hasContent("{\"tasks\":[]}");
        }
    }

    @Test
    void routingAndOAuthAreListedAndAQueueFiltersTheList() {
        AppEngineRouting routing =
                AppEngineRouting.newBuilder()
                        .setService("s")
                        .setVersion("v")
                        .setInstance("i")
                        .build();
        EMULATOR.pauseQueue(RUNNING);
        create(RUNNING, appEngine(to -> to.setRelativeUri("/work").setAppEngineRouting(routing)));
        create(
                PAUSED,
                http(
                        to ->
                                to.setOauthToken(
                                        OAuthToken.newBuilder()
                                                .setServiceAccountEmail(ACCOUNT)
                                                .setScope("scope"))));

        RecordedTask routed = EMULATOR.tasks(RUNNING).get(0);
        RecordedTask withToken = EMULATOR.tasks(PAUSED).get(0);

        assertThat(
                        List.of(
                                routed.relativeUri(),
                                routed.appEngineService(),
                                routed.appEngineVersion(),
                                routed.appEngineInstance(),
                                routed.url()))
                .containsExactly("/work", "s", "v", "i", "");
        assertThat(routed.named()).isFalse();
        assertThat(routed.requestedScheduleTime()).isEmpty();
        assertThat(List.of(withToken.oauthServiceAccountEmail(), withToken.oauthScope()))
                .containsExactly(ACCOUNT, "scope");
        assertThat(EMULATOR.taskCount(PAUSED)).isEqualTo(1);
    }
}
