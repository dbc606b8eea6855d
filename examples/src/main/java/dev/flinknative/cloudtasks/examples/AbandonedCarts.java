package dev.flinknative.cloudtasks.examples;

import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.CloudTasksSink;
import dev.flinknative.cloudtasks.QueueDestination;

import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

import java.time.Duration;
import java.time.Instant;

/** Reminds a customer a day after their last activity, unless they buy. */
public final class AbandonedCarts {
    private AbandonedCarts() {}

    public static void main(String... args) throws Exception {
        if (args.length != 2) {
            throw new IllegalArgumentException("Arguments: EMULATOR_HOST:PORT URL");
        }
        String emulator = args[0];
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.enableCheckpointing(10_000);

        // Stands in for a stream. Since it ends, the held reminders are then created at once, with
        // their times.
        Instant now = Instant.now();
        DataStream<CartEvent> events =
                env.fromData(
                        new CartEvent("c-1", "add", now.minus(Duration.ofMinutes(50))),
                        new CartEvent("c-2", "add", now.minus(Duration.ofMinutes(40))),
                        new CartEvent("c-1", "add", now.minus(Duration.ofMinutes(30))),
                        new CartEvent("c-2", "buy", now.minus(Duration.ofMinutes(20))),
                        new CartEvent("c-3", "add", now.minus(Duration.ofMinutes(10))));
        var request =
                CloudTasksSerializationSchema.httpTarget(args[1] + "/carts/{customer}/remind")
                        .<CartEvent>withoutBody()
                        .withUrlVariable("customer", event -> event.customer)
                        .withScheduleTime(event -> event.time.plus(Duration.ofDays(1)));
        Sink<CartEvent> reminders =
                CloudTasksSink.<CartEvent>builder()
                        .queue(QueueDestination.of("my-project", "us-central1", "reminders"))
                        .emulatorEndpoint(emulator)
                        .serializer(request)
                        .leadTime(Duration.ofMinutes(10))
                        .maxLateness(Duration.ofDays(1))
                        .keyExtractor(event -> event.customer)
                        .cancelWhen(event -> event.action.equals("buy"))
                        .build();
        events.sinkTo(reminders).uid("cart-reminders");
        env.execute("Abandoned carts");
    }

    /** Something that a customer did. */
    public static final class CartEvent {
        public String customer;
        public String action;
        public Instant time;

        public CartEvent() {
            this("", "", Instant.EPOCH);
        }

        CartEvent(String customer, String action, Instant time) {
            this.customer = customer;
            this.action = action;
            this.time = time;
        }
    }
}
