package dev.flinknative.cloudtasks.internal.writer;

import dev.flinknative.cloudtasks.internal.bridge.Detail;
import dev.flinknative.cloudtasks.internal.bridge.NativeWriter;

import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

import java.io.IOException;
import java.io.Serializable;

/** Gives a writer's elements to Rust. */
public interface Intake<T> extends Serializable {
    /** In place of a status: the element makes no task. */
    int SKIPPED = -1;

    default void open(WriterInitContext context, Detail detail) throws Exception {}

    /** Returns the writer's status. */
    int take(T element, SinkWriter.Context context, NativeWriter writer) throws IOException;
}
