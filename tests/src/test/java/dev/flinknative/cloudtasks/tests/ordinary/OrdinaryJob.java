package dev.flinknative.cloudtasks.tests.ordinary;

import dev.flinknative.cloudtasks.BodySignature;
import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.CloudTasksSink;
import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.DeadLetterQueue;
import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.HttpTarget;
import dev.flinknative.cloudtasks.QueueDestination;

import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

import java.time.Duration;
import java.time.Instant;

/** The DataStream forms of {@link OrdinaryTablesTest}'s tables. */
public final class OrdinaryJob {
    static final String ACCOUNT = "invoker@test-project.iam.gserviceaccount.com";
    static final String FOX = "The quick brown fox jumps over the lazy dog";

    private OrdinaryJob() {}

    /** Takes the emulator's endpoint, the queue, the dead-letter path and a mistake to make. */
    public static void main(String... args) throws Exception {
        String mistake = args[3];
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        Instant due = Instant.now().plus(Duration.ofDays(1));

        for (String body : new String[] {"mail", "text"}) {
            var keyed =
                    sink(args)
                            .serializer(
                                    to("https://a.example.com/keyed").withScheduleTime(row -> due))
                            .keyExtractor(row -> "key")
                            .leadTime(Duration.ofHours(1));
            if (!mistake.equals("no max-lateness")) {
                keyed.maxLateness(Duration.ofDays(1));
            }
            var rows = env.fromData(body);
            if (mistake.equals("no checkpoints")) {
                env.getCheckpointConfig().disableCheckpointing();
                rows = env.socketTextStream("127.0.0.1", 1);
            }
            rows.sinkTo(keyed.build()).uid(body);
        }

        var joined =
                sink(args)
                        .serializer(
                                to(mistake.equals("two braces")
                                                ? "/{{order-no}}"
                                                : "/orders/{order-no}?v=2")
                                        .withUrl(row -> "https://a.example.com/in?token=abc")
                                        .withUrlVariable("order-no", row -> row)
                                        .withOidcToken(ACCOUNT));
        if (!mistake.equals("any host")) {
            joined.allowedHosts("a.example.com");
        }
        env.fromData("1").sinkTo(joined.build());

        var signed =
                sink(args)
                        .serializer(
                                to("https://a.example.com/")
                                        .withUrl(row -> "htps://a.example.com/signed"))
                        .signature(BodySignature.hmacSha256("X-Signature"))
                        .signingKeyExtractor(row -> "key")
                        .failedTaskHandler(
                                FailureHandler.sendToDeadLetterQueue(
                                        DeadLetterQueue.files(args[2])));
        env.fromData(FOX).sinkTo(signed.build());
        env.execute();
    }

    private static CloudTasksSinkBuilder<String> sink(String... args) {
        return CloudTasksSink.<String>builder()
                .emulatorEndpoint(args[0])
                .queue(QueueDestination.of(args[1]));
    }

    private static HttpTarget<String> to(String url) {
        return CloudTasksSerializationSchema.httpTarget(url).withBody(new SimpleStringSchema());
    }
}
