package dev.flinknative.cloudtasks.benchmark;

import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.CloudTasksSink;
import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.HttpTarget;
import dev.flinknative.cloudtasks.QueueDestination;

import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.connector.sink2.Sink;

import java.util.List;

/** The sinks that are compared. They all send the same request. */
enum Contender {
    THIS_SINK("this sink"),
    DEFAULT_CLIENT("default client"),
    TUNED_CLIENT("tuned client");

    static final List<Contender> ALL = List.of(values());
    static final String PROJECT = "bench";
    static final String LOCATION = "us-east1";
    static final String QUEUE = "queue-0";
    static final String URL = "https://api.example.com/v1/orders";

    private final String label;

    Contender(String label) {
        this.label = label;
    }

    Sink<Long> sink(Service.Endpoint endpoint, Bodies bodies) {
        return this == THIS_SINK
                ? toOneQueue(endpoint, bodies).build()
                : new GoogleClientSink(endpoint, bodies, this == TUNED_CLIENT, null);
    }

    /** This sink with default options, and no queue yet. */
    static CloudTasksSinkBuilder<Long> builder(Service.Endpoint endpoint, Bodies bodies) {
        return builder(endpoint, oneUrl(bodies));
    }

    static HttpTarget<Long> oneUrl(SerializationSchema<Long> bodies) {
        return CloudTasksSerializationSchema.httpTarget(URL).withBody(bodies);
    }

    private static CloudTasksSinkBuilder<Long> builder(
            Service.Endpoint endpoint, HttpTarget<Long> target) {
        CloudTasksSinkBuilder<Long> builder = CloudTasksSink.<Long>builder().serializer(target);
        return endpoint.tls()
                ? builder.endpoint(endpoint.address())
                : builder.emulatorEndpoint(endpoint.address());
    }

    static CloudTasksSinkBuilder<Long> toOneQueue(Service.Endpoint endpoint, Bodies bodies) {
        return toOneQueue(endpoint, oneUrl(bodies));
    }

    static CloudTasksSinkBuilder<Long> toOneQueue(
            Service.Endpoint endpoint, HttpTarget<Long> target) {
        return builder(endpoint, target).queue(QueueDestination.of(PROJECT, LOCATION, QUEUE));
    }

    static CloudTasksSinkBuilder<Long> toQueues(Service.Endpoint endpoint, QueueChoice queues) {
        return builder(endpoint, Bodies.SMALL)
                .destinationResolver(
                        (number, context) ->
                                QueueDestination.of(PROJECT, LOCATION, queues.of(number)));
    }

    @Override
    public String toString() {
        return label;
    }
}
