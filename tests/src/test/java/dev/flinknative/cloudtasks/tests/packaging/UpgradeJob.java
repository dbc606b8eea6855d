package dev.flinknative.cloudtasks.tests.packaging;

import static dev.flinknative.cloudtasks.CloudTasksDeliveryGuarantee.EXACTLY_ONCE;

import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.CloudTasksSink;
import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.QueueDestination;

import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

import java.time.Duration;
import java.time.Instant;

/**
 * Watches a folder for lines "KEY DAYS" and "KEY cancel". Queue "seen" gets every line at once, and
 * queue "held" gets each key's task exactly once, an hour before it is due.
 */
public final class UpgradeJob {
    private UpgradeJob() {}

    /** Takes the folder, the emulator's endpoint, the project and the location. */
    public static void main(String[] args) throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        FileSource<String> files =
                FileSource.forRecordStreamFormat(new TextLineInputFormat(), new Path(args[0]))
                        .monitorContinuously(Duration.ofMillis(100))
                        .build();
        DataStream<String> lines =
                env.fromSource(files, WatermarkStrategy.noWatermarks(), "lines").uid("lines");
        var request =
                CloudTasksSerializationSchema.httpTarget("https://example.com/")
                        .withBody(new SimpleStringSchema());

        lines.sinkTo(sink(args, "seen").serializer(request).build()).uid("seen");
        lines.sinkTo(
                        sink(args, "held")
                                .serializer(request.withScheduleTime(UpgradeJob::due))
                                .deliveryGuarantee(EXACTLY_ONCE)
                                .leadTime(Duration.ofHours(1))
                                .maxLateness(Duration.ofDays(1))
                                .keyExtractor(line -> line.split(" ")[0])
                                .cancelWhen(line -> line.endsWith(" cancel"))
                                .build())
                .uid("held");
        env.execute();
    }

    private static CloudTasksSinkBuilder<String> sink(String[] args, String queue) {
        return CloudTasksSink.<String>builder()
                .emulatorEndpoint(args[1])
                .queue(QueueDestination.of(args[2], args[3], queue));
    }

    private static Instant due(String line) {
        return Instant.now().plus(Duration.ofDays(Long.parseLong(line.split(" ")[1])));
    }
}
