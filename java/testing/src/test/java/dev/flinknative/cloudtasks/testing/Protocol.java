package dev.flinknative.cloudtasks.testing;

import com.google.api.gax.httpjson.InstantiatingHttpJsonChannelProvider;
import com.google.cloud.tasks.v2.CloudTasksClient;

/** The transports of Google's client. */
enum Protocol {
    GRPC,
    REST;

    CloudTasksClient connect(CloudTasksEmulator emulator) {
        return this == GRPC
                ? Conformance.connect(emulator)
                : Conformance.connect(
                        InstantiatingHttpJsonChannelProvider.newBuilder()
                                .setEndpoint("http://" + emulator.endpoint())
                                .build());
    }
}
