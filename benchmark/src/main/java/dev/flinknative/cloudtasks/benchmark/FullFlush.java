package dev.flinknative.cloudtasks.benchmark;

import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * Flushes a sink the moment it reaches its in-flight limit, which is the worst time for a barrier.
 * A real barrier mostly finds those calls partly answered.
 */
record FullFlush(Sink<Long> sink) implements Sink<Long> {
    private static final int WINDOWS = 5;
    private static final List<Double> MILLIS = new CopyOnWriteArrayList<>();

    /** The median, since the first flush also waits for connections. */
    static double millis(Rig rig, Sink<Long> sink, int latencyMillis) throws Exception {
        MILLIS.clear();
        rig.service.reset(latencyMillis, 0);
        Job job = rig.start(Rig.plan(new FullFlush(sink), rig.configWithoutPeriodicCheckpoints()));
        job.emit((long) WINDOWS * GoogleClientSink.IN_FLIGHT_TASKS);
        job.finish();
        return MILLIS.stream().sorted().toList().get(WINDOWS / 2);
    }

    @Override
    public SinkWriter<Long> createWriter(WriterInitContext context) throws IOException {
        return new Writer(sink.createWriter(context));
    }

    private record Writer(SinkWriter<Long> timed) implements SinkWriter<Long> {
        @Override
        public void write(Long number, Context context) throws IOException, InterruptedException {
            // The write that reaches the limit may wait for room, so it is timed too.
            long start = System.nanoTime();
            timed.write(number, context);
            if ((number + 1) % GoogleClientSink.IN_FLIGHT_TASKS == 0) {
                timed.flush(false);
                MILLIS.add((System.nanoTime() - start) / 1e6);
            }
        }

        @Override
        public void flush(boolean endOfInput) throws IOException, InterruptedException {
            timed.flush(endOfInput);
        }

        @Override
        public void close() throws Exception {
            timed.close();
        }
    }
}
