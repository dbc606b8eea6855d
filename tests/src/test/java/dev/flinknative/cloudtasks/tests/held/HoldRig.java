package dev.flinknative.cloudtasks.tests.held;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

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
        serialize.processElement(row, 0);
        for (Object change : serialize.extractOutputValues()) {
            subtasks.get(
                            KeyGroupRangeAssignment.assignKeyToParallelOperator(
                                    stateKey.getKey(change), KEY_GROUPS, subtasks.size()))
                    .processElement(change, 0);
        }
        serialize.getOutput().clear();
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

    /** The notes of the tasks among {@link #takeChanges}. */
    List<String> takeNotes() {
        return takeChanges().stream()
                .map(change -> new String(((Tuple2<?, ?>) change).<byte[]>getField(1), ISO_8859_1))
                .map(NOTE::matcher)
                .filter(Matcher::find)
                .map(note -> note.group(1))
                .toList();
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
