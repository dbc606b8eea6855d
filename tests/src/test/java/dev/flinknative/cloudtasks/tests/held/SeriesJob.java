package dev.flinknative.cloudtasks.tests.held;

import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.CloudTasksSink;
import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.QueueDestination;

import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

import java.time.Duration;
import java.time.Instant;

/** The three kinds of series in DataStream. An element is a name and hours after a given time. */
public final class SeriesJob {
    private SeriesJob() {}

    /** Takes the emulator's endpoint, the queue and that time. */
    public static void main(String... args) throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.fromData("before 0")
                .sinkTo(sink(args).before(Duration.ofHours(24), Duration.ZERO).build())
                .uid("before");
        env.fromData("repeat 0")
                .sinkTo(sink(args).repeat(row -> "0 9 * * *").timeZone(row -> "Asia/Tokyo").build())
                .uid("repeat");
        env.fromData("edit 0", "edit 1", "edit 3")
                .sinkTo(sink(args).maxDelay(Duration.ofHours(2)).build())
                .uid("debounce");
        env.execute();
    }

    private static CloudTasksSinkBuilder<String> sink(String... args) {
        Instant time = Instant.parse(args[2]);
        return CloudTasksSink.<String>builder()
                .emulatorEndpoint(args[0])
                .queue(QueueDestination.of(args[1]))
                .serializer(
                        CloudTasksSerializationSchema.httpTarget("https://example.com/")
                                .withBody(new SimpleStringSchema())
                                .withScheduleTime(
                                        row ->
                                                time.plusSeconds(
                                                        3600 * Long.parseLong(row.split(" ")[1]))))
                .keyExtractor(row -> row.split(" ")[0])
                .leadTime(Duration.ofMinutes(1))
                .maxLateness(Duration.ofDays(1));
    }
}
