package dev.flinknative.cloudtasks.internal;

import dev.flinknative.cloudtasks.internal.writer.RecordMapper;
import dev.flinknative.cloudtasks.internal.writer.SinkSpec;

import org.apache.flink.api.connector.sink2.Sink;

/** Chooses the guaranteefor DataStream and SQL alike. */
public final class Sinks {
    private Sinks() {}

    /** With a lead time, Flink refuses the sink unless it is given a uid. */
    public static <T> Sink<T> of(SinkSpec spec, RecordMapper<T> mapper) {
        return spec.isExactlyOnce()
                ? new ExactlyOnceSink<>(spec, mapper)
                : new AtLeastOnceSink<>(spec, mapper);
    }
}
