package dev.flinknative.cloudtasks.tests.batches;

import dev.flinknative.cloudtasks.BodyCompression;
import dev.flinknative.cloudtasks.BodySignature;
import dev.flinknative.cloudtasks.CloudTasksBatchOptions;
import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.CloudTasksSink;
import dev.flinknative.cloudtasks.QueueDestination;

import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

import java.time.Duration;

/** The DataStream job of {@link BatchHandlerTest}. */
public final class BatchJob {
    private BatchJob() {}

    /** Takes the emulator's endpoint, the queue, the URL and the key's file. */
    public static void main(String... args) throws Exception {
        var request =
                CloudTasksSerializationSchema.httpTarget(args[2])
                        .withBody(new SimpleStringSchema());
        var sink =
                CloudTasksSink.<String>builder()
                        .emulatorEndpoint(args[0])
                        .queue(QueueDestination.of(args[1]))
                        .serializer(request)
                        .signature(
                                BodySignature.hmacSha256("X-Signature").withKey("file:" + args[3]));
        sink.batch(
                        CloudTasksBatchOptions.builder()
                                .maxRows(100)
                                .maxWait(Duration.ofSeconds(30))
                                .framing(CloudTasksBatchOptions.Framing.JSON_ARRAY)
                                .wrapper("{\"events\":{rows}}")
                                .build())
                .compression(BodyCompression.GZIP);

        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.fromSequence(0, 249).map(n -> "{\"n\":" + n + "}").sinkTo(sink.build());
        env.execute();
    }
}
