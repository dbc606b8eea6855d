package dev.flinknative.cloudtasks.tests.held;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.flinknative.cloudtasks.tests.staged.Rows;
import dev.flinknative.cloudtasks.tests.staged.Scenario;

import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.util.AbstractStreamOperatorTestHarness;
import org.apache.flink.streaming.util.KeyedOneInputStreamOperatorTestHarness;
import org.apache.flink.streaming.util.OneInputStreamOperatorTestHarness;
import org.apache.flink.types.Row;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.InstantiationUtil;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The operators in front of a DataStream sink's writer, in Flink's harnesses and on their clock.
 */
final class HoldRig implements AutoCloseable {
    private static final int KEY_GROUPS = 8;
    private static final Pattern NOTE = Pattern.compile("\"note\":\"([^\"]*)\"");

    record Released(String note, long dueMillis) {}

    final List<KeyedOneInputStreamOperatorTestHarness<String, Object, Object>> subtasks =
            new ArrayList<>();
    private OneInputStreamOperatorTestHarness<Object, Object> serialize;
    private KeySelector<Object, String> stateKey;
    private long now;

    HoldRig(Scenario scenario, long now) throws Exception {
        this.now = now;
        open(scenario, 1, null, 0);
    }

    long now() {
        return now;
    }

    void send(Row row) throws Exception {
        hold(changeOf(row));
    }

    void sendUpdateBefore(String key) throws Exception {
        sendMarker(key, 0);
    }

    /** An update's old row, and a new one that is bad. */
    void sendBadUpdate(String key) throws Exception {
        sendUpdateBefore(key);
        sendMarker(key, 1);
    }

    void moveClockTo(long millis) throws Exception {
        now = millis;
        for (var subtask : subtasks) {
            subtask.setProcessingTime(millis);
        }
    }

    OperatorSubtaskState checkpoint() throws Exception {
        List<OperatorSubtaskState> states = new ArrayList<>();
        for (var subtask : subtasks) {
            states.add(subtask.snapshot(1, now));
        }
        return AbstractStreamOperatorTestHarness.repackageState(
                states.toArray(OperatorSubtaskState[]::new));
    }

    /** Overdue timers do not fire until the clock is next moved. */
    void stopAndRestore(long outageMillis, Scenario scenario, int parallelism) throws Exception {
        OperatorSubtaskState state = checkpoint();
        int before = subtasks.size();
        close();
        now += outageMillis;
        open(scenario, parallelism, state, before);
    }

    void endInput() throws Exception {
        for (var subtask : subtasks) {
            subtask.endInput();
        }
    }

    /** What has left for the writer since the last call. */
    List<Object> takeChanges() {
        List<Object> changes = new ArrayList<>();
        for (var subtask : subtasks) {
            changes.addAll(subtask.extractOutputValues());
            subtask.getOutput().clear();
        }
        return changes;
    }

    /** The tasks among {@link #takeChanges}. */
    List<Released> takeTasks() {
        List<Released> tasks = new ArrayList<>();
        for (Object change : takeChanges()) {
            byte[] task = ((Tuple2<?, ?>) change).getField(1);
            Matcher note = NOTE.matcher(new String(task, ISO_8859_1));
            if (note.find()) {
                tasks.add(new Released(note.group(1), ByteBuffer.wrap(task).getLong(1) / 1000));
            }
        }
        return tasks;
    }

    List<String> takeNotes() {
        return takeTasks().stream().map(Released::note).toList();
    }

    int entries() {
        return subtasks.stream().mapToInt(subtask -> subtask.numKeyedStateEntries()).sum();
    }

    int timers() {
        return subtasks.stream().mapToInt(subtask -> subtask.numProcessingTimeTimers()).sum();
    }

    @Override
    public void close() throws Exception {
        IOUtils.closeAll(subtasks);
        subtasks.clear();
        serialize.close();
    }

    static StreamNode node(StreamGraph graph, String uid) {
        return graph.getStreamNodes().stream()
                .filter(node -> uid.equals(node.getTransformationUID()))
                .findFirst()
                .orElseThrow();
    }

    /**
     * Only SQL has these, so this makes one of a delete, as docs/maintainers/formats.md describes
     * it.
     */
    private void sendMarker(String key, int marker) throws Exception {
        hold(Tuple2.of(stateKey.getKey(changeOf(Rows.delete(key))), new byte[] {(byte) marker}));
    }

    private Object changeOf(Row row) throws Exception {
        serialize.getOutput().clear();
        serialize.processElement(row, 0);
        return serialize.extractOutputValues().get(0);
    }

    private void hold(Object change) throws Exception {
        subtasks.get(
                        KeyGroupRangeAssignment.assignKeyToParallelOperator(
                                stateKey.getKey(change), KEY_GROUPS, subtasks.size()))
                .processElement(change, 0);
    }

    @SuppressWarnings("unchecked")
    private void open(Scenario scenario, int parallelism, OperatorSubtaskState state, int before)
            throws Exception {
        StreamGraph graph = scenario.build().getStreamGraph();
        serialize =
                new OneInputStreamOperatorTestHarness<>(operator(node(graph, "tasks: serialize")));
        serialize.open();
        StreamNode hold = node(graph, "tasks: hold");
        stateKey = (KeySelector<Object, String>) hold.getStatePartitioners()[0];
        for (int i = 0; i < parallelism; i++) {
            var subtask =
                    new KeyedOneInputStreamOperatorTestHarness<>(
                            operator(hold), stateKey, Types.STRING, KEY_GROUPS, parallelism, i);
            subtasks.add(subtask);
            subtask.setProcessingTime(now);
            if (state != null) {
                subtask.initializeState(
                        AbstractStreamOperatorTestHarness.repartitionOperatorState(
                                state, KEY_GROUPS, before, parallelism, i));
            }
            subtask.open();
        }
    }

    @SuppressWarnings("unchecked")
    private static OneInputStreamOperator<Object, Object> operator(StreamNode node)
            throws Exception {
        return InstantiationUtil.clone((OneInputStreamOperator<Object, Object>) node.getOperator());
    }
}
