package dev.flinknative.cloudtasks.internal;

import dev.flinknative.cloudtasks.internal.dryrun.DryRun;
import dev.flinknative.cloudtasks.internal.staged.EnvelopeCommitter;
import dev.flinknative.cloudtasks.internal.staged.FlinkRelease;
import dev.flinknative.cloudtasks.internal.staged.Staged;
import dev.flinknative.cloudtasks.internal.staged.StagedSerializer;
import dev.flinknative.cloudtasks.internal.staged.StagingWriter;
import dev.flinknative.cloudtasks.internal.writer.Intake;
import dev.flinknative.cloudtasks.internal.writer.RecordMapper;
import dev.flinknative.cloudtasks.internal.writer.SinkSpec;
import dev.flinknative.cloudtasks.internal.writer.TaskWriter;

import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.SupportsCommitter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.datastream.DataStream;

import java.io.IOException;

/** Puts named requests into each checkpoint, and creates them once it is complete. */
final class ExactlyOnceSink<T> extends TaskSink<T> implements SupportsCommitter<Staged> {
    private static final long serialVersionUID = 1L;

    ExactlyOnceSink(SinkSpec spec, RecordMapper<T> mapper) {
        super(spec, mapper);
    }

    @Override
    public DataStream<T> addPreWriteTopology(DataStream<T> rows) {
        FlinkRelease.requireSoundCommitter();
        return super.addPreWriteTopology(rows);
    }

    @Override
    TaskWriter<T> openWriter(Intake<T> intake, WriterInitContext context) throws IOException {
        return new StagingWriter<>(spec, intake, context);
    }

    @Override
    public Committer<Staged> createCommitter(CommitterInitContext context) throws IOException {
        // The cluster may run another release than the client did.
        FlinkRelease.requireSoundCommitter();
        return spec.isDryRun()
                ? DryRun.committer(spec.description)
                : new EnvelopeCommitter(spec, context);
    }

    @Override
    public SimpleVersionedSerializer<Staged> getCommittableSerializer() {
        return new StagedSerializer();
    }
}
