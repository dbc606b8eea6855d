package dev.flinknative.cloudtasks.tests.datastream;

import static dev.flinknative.cloudtasks.CloudTasksSerializationSchema.appEngineTarget;
import static dev.flinknative.cloudtasks.CloudTasksSerializationSchema.httpTarget;
import static dev.flinknative.cloudtasks.tests.support.Strings.queue;
import static dev.flinknative.cloudtasks.tests.support.Strings.target;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import static java.time.Duration.ZERO;

import dev.flinknative.cloudtasks.AppEngineRouting;
import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.CloudTasksSink;
import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.CloudTasksStagedOptions;
import dev.flinknative.cloudtasks.CloudTasksWriterOptions;
import dev.flinknative.cloudtasks.DeadLetterQueue;
import dev.flinknative.cloudtasks.HttpMethod;
import dev.flinknative.cloudtasks.Task;
import dev.flinknative.cloudtasks.tests.support.LogCapture;

import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** No sink here is ever opened. */
class BuilderTest {
    private static final String ACCOUNT = "invoker@shop.iam.gserviceaccount.com";
    private static final String URL = "https://api.example.com";
    private static final Duration HOUR = Duration.ofHours(1);

    @RegisterExtension final LogCapture logs = new LogCapture();

    @TestFactory
    Stream<DynamicTest> mistakeInTheBuilderFailsAtBuildAndNamesTheMethod() {
        var scheduled = target().withScheduleTime(Instant::parse);
        return Stream.of(
                refused(CloudTasksSink.<String>builder().queue(queue("q")), "Call serializer()"),
                refused(
                        CloudTasksSink.<String>builder().serializer(target()),
                        "no queue. Set queue()"),
                refused(sink().queue(queue("my_queue")), "queue(): a queue id is"),
                refused(
                        sink().emulatorEndpoint("localhost"),
                        "emulatorEndpoint(): write it as host:port"),
                refused(sink().endpoint("http://localhost"), "endpoint(): it must be https"),
                refused(
                        sink().impersonateServiceAccount("bob"),
                        "impersonateServiceAccount(): give"),
                refused(
                        sink().emulatorEndpoint("localhost:1").serviceAccountKeyFile("key.json"),
                        "emulatorEndpoint() cannot go with serviceAccountKeyFile()"),
                refused(
                        sink().secretHeader("X-Key", "hunter2"),
                        "secretHeader(): write env:VARIABLE"),
                refused(sink().allowedHosts("other.example.com"), "allowedHosts() lists only"),
                refused(sink().allowedHosts(), "for allowedHosts()"),
                refused(
                        sink().serializer(appEngineTarget("/").withoutBody())
                                .secretHeader("K", "env:K"),
                        "secretHeader() needs an httpTarget()"),
                refused(
                        sink().stagedOptions(CloudTasksStagedOptions.builder().build()),
                        "stagedOptions() needs deliveryGuarantee(EXACTLY_ONCE)"),
                refused(sink().leadTime(HOUR), "leadTime() needs a target withScheduleTime()"),
                refused(
                        sink().serializer(scheduled).leadTime(Duration.ofDays(31)),
                        "for leadTime()"),
                refused(sink().keyExtractor(row -> row), "keyExtractor() needs leadTime()"),
                refused(sink().cancelWhen(String::isEmpty), "cancelWhen() needs keyExtractor()"),
                refused(
                        sink().serializer(scheduled)
                                .leadTime(HOUR)
                                .keyExtractor(r -> r)
                                .taskIdExtractor(r -> r),
                        "taskIdExtractor() cannot go with keyExtractor()"));
    }

    @TestFactory
    Stream<DynamicTest> mistakeInATargetFailsAtBuildAndNamesTheMethod() {
        return Stream.of(
                refused(target("api.example.com?key=hunter2"), "httpTarget(): the URL must start"),
                refused(httpTarget().withoutBody(), "no address. Set httpTarget()"),
                refused(target(URL + "/{id}"), "placeholder {id} names no column or variable"),
                refused(
                        target("https://{id}.example.com/").withUrlVariable("id", r -> r),
                        "in the scheme or host"),
                refused(target("/path"), "rows have none"),
                refused(
                        target().withHeader("X-Key", "hunter2\r\nX: y"),
                        "withHeader(): the value of header"),
                refused(target().withOidcToken(ACCOUNT), "a token needs an https:// URL"),
                refused(
                        target(URL).withOidcToken(ACCOUNT).withOAuthToken(ACCOUNT),
                        "withOidcToken() and withOAuthToken()"),
                refused(
                        target().withDispatchDeadline(HOUR),
                        "withDispatchDeadline(): the dispatch deadline is 1 h"),
                refused(
                        appEngineTarget(URL).withoutBody(),
                        "appEngineTarget(): a relative URI starts"),
                refused(
                        appEngineTarget("/")
                                .withoutBody()
                                .withRouting(AppEngineRouting.of("a b", null, null)),
                        "withRouting(): "));
    }

    @TestFactory
    Stream<DynamicTest> writerOptionOutOfRangeFailsAtBuildAndNamesItsSetter() {
        return Stream.of(
                outOfRange("maxInFlightTasks", o -> o.maxInFlightTasks(0)),
                outOfRange("maxInFlightBytes", o -> o.maxInFlightBytes(-1)),
                outOfRange("channelPoolSize", o -> o.channelPoolSize(0)),
                outOfRange("rateLimitTasksPerSecond", o -> o.rateLimitTasksPerSecond(Double.NaN)),
                outOfRange("recoveryInitialBackoff", o -> o.recoveryInitialBackoff(ZERO)),
                outOfRange("recoveryMaxBackoff", o -> o.recoveryMaxBackoff(ZERO)),
                outOfRange("recoveryMaxAttempts", o -> o.recoveryMaxAttempts(0)),
                outOfRange("recoveryTimeout", o -> o.recoveryTimeout(HOUR.negated())),
                outOfRange(
                        "notFoundRecoveryInitialBackoff",
                        o -> o.notFoundRecoveryInitialBackoff(ZERO)),
                outOfRange("notFoundRecoveryMaxBackoff", o -> o.notFoundRecoveryMaxBackoff(ZERO)),
                outOfRange("notFoundRecoveryMaxAttempts", o -> o.notFoundRecoveryMaxAttempts(0)));
    }

    @Test
    void blankDeadLetterPathAndRepeatedVariableFailAtOnce() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> DeadLetterQueue.files(" "))
                .withMessageContaining("path is empty");
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () -> target().withUrlVariable("id", r -> r).withUrlVariable("id", r -> r))
                .withMessageContaining("twice for 'id'");
    }

    @Test
    void credentialForAHostThatElementsChooseNeedsAllowedHosts() {
        var perRow = target(URL).withUrl(row -> row);
        CloudTasksSerializationSchema<String> ownSchema = perRow::serialize;

        for (var risky :
                List.of(
                        sink().serializer(perRow.withOidcToken(ACCOUNT)),
                        sink().serializer(perRow.withHeader("authorization", "Basic x")),
                        sink().serializer(perRow).secretHeader("X-Key", "env:KEY"),
                        sink().serializer(ownSchema).secretHeader("X-Key", "env:KEY"))) {
            assertThatThrownBy(risky::build).hasMessageContaining("Set allowedHosts()");
            risky.allowedHosts("*.example.com").build();
            risky.allowedHosts("*").build();
        }
    }

    @Test
    void withMethodsLeaveTheOriginalTargetAlone() throws Exception {
        var original = target(URL);
        Task before = original.serialize("row");

        Task changed =
                original.withMethod(HttpMethod.PUT)
                        .withHeaders(r -> Map.of("A", r))
                        .serialize("row");

        assertThat(original.serialize("row"))
                .isEqualTo(before)
                .hasSameHashCodeAs(before)
                .isNotEqualTo(changed);
        assertThat(changed.getHeaders())
                .isEqualTo(Map.of("Content-Type", "text/plain", "A", "row"));
        assertThat(changed).hasToString("HTTP PUT task");
    }

    private static CloudTasksSinkBuilder<String> sink() {
        return CloudTasksSink.<String>builder().queue(queue("q")).serializer(target(URL));
    }

    private static DynamicTest outOfRange(
            String setter, UnaryOperator<CloudTasksWriterOptions.Builder> set) {
        var options = set.apply(CloudTasksWriterOptions.builder()).build();
        return refused(sink().writerOptions(options), "for " + setter + "()");
    }

    private static DynamicTest refused(
            CloudTasksSerializationSchema<? super String> target, String message) {
        return refused(sink().serializer(target), message);
    }

    private static DynamicTest refused(CloudTasksSinkBuilder<String> sink, String message) {
        return dynamicTest(
                message,
                () ->
                        assertThatIllegalArgumentException()
                                .isThrownBy(sink::build)
                                .withMessageContaining(message)
                                .withMessageNotContaining("hunter2"));
    }
}
