package dev.flinknative.cloudtasks.testing;

import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs each test over gRPC and over REST, against one process. */
@ParameterizedClass
@EnumSource(Protocol.class)
abstract class OverBothProtocols extends Conformance {
    @Parameter Protocol protocol;

    @Override
    Protocol protocol() {
        return protocol;
    }
}
