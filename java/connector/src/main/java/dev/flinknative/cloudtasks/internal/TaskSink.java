package dev.flinknative.cloudtasks.internal;

import dev.flinknative.cloudtasks.internal.dryrun.PrintingWriter;
import dev.flinknative.cloudtasks.internal.held.Holding;
import dev.flinknative.cloudtasks.internal.workaround.SinkName;
import dev.flinknative.cloudtasks.internal.writer.EnvelopeSerializer;
import dev.flinknative.cloudtasks.internal.writer.Intake;
import dev.flinknative.cloudtasks.internal.writer.RecordMapper;
import dev.flinknative.cloudtasks.internal.writer.RowIntake;
import dev.flinknative.cloudtasks.internal.writer.SinkSpec;
import dev.flinknative.cloudtasks.internal.writer.TaskWriter;

import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreWriteTopology;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.lineage.LineageVertex;
import org.apache.flink.streaming.api.lineage.LineageVertexProvider;

import java.io.IOException;
import java.util.Collection;
import java.util.List;

/**
 * What the sinks of both guarantees share. Each has writer state, so that tasks which a checkpoint
 * carried are restored whatever the options are by then.
 */
abstract class TaskSink<T>
        implements Sink<T>,
                SupportsWriterState<T, byte[]>,
                SupportsPreWriteTopology<T>,
                LineageVertexProvider {
    private static final long serialVersionUID = 1L;

    final SinkSpec spec;
    private final RecordMapper<T> mapper;

    TaskSink(SinkSpec spec, RecordMapper<T> mapper) {
        this.spec = spec;
        this.mapper = mapper;
    }

    abstract TaskWriter<T> openWriter(Intake<T> intake, WriterInitContext context)
            throws IOException;

    /** The one call in which a sink sees its job, before it is serialized. */
    @Override
    public DataStream<T> addPreWriteTopology(DataStream<T> rows) {
        spec.join(rows);
        if (spec.isDryRun()) {
            SinkName.startWith("Dry run of ", this, rows);
        }
        return spec.leadTime() == null ? rows : Holding.addTo(rows, spec, mapper);
    }

    @Override
    public SinkWriter<T> createWriter(WriterInitContext context) throws IOException {
        return restoreWriter(context, List.of());
    }

    @Override
    public StatefulSinkWriter<T, byte[]> restoreWriter(
            WriterInitContext context, Collection<byte[]> envelopes) throws IOException {
        Intake<T> intake = spec.leadTime() == null ? new RowIntake<>(mapper) : Holding.intake();
        TaskWriter<T> writer =
                spec.isDryRun()
                        ? new PrintingWriter<>(spec, intake, context)
                        : openWriter(intake, context);
        writer.restore(envelopes);
        return writer;
    }

    @Override
    public SimpleVersionedSerializer<byte[]> getWriterStateSerializer() {
        return new EnvelopeSerializer();
    }

    @Override
    public LineageVertex getLineageVertex() {
        return QueueLineage.of(spec.planned);
    }
}
