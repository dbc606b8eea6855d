package dev.flinknative.cloudtasks.internal.held;

import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.runtime.state.VoidNamespaceSerializer;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.InternalTimerService;
import org.apache.flink.util.function.BiConsumerWithException;

/** What the hold operator's stores share. */
final class KeyedState {
    private KeyedState() {}

    static <V> ValueState<V> value(
            AbstractStreamOperator<?> operator, String name, TypeSerializer<V> serializer)
            throws Exception {
        return operator.getKeyedStateBackend()
                .getPartitionedState(
                        VoidNamespace.INSTANCE,
                        VoidNamespaceSerializer.INSTANCE,
                        new ValueStateDescriptor<>(name, serializer));
    }

    /** Makes each timer's key the current one. */
    static <N> void forEachTimer(
            InternalTimerService<N> timers, BiConsumerWithException<N, Long, Exception> action)
            throws Exception {
        timers.forEachProcessingTimeTimer(
                (namespace, millis) -> {
                    checkInterrupt();
                    action.accept(namespace, millis);
                });
    }

    /** Flink kills a TaskManager whose cancelled task goes on through millions of keys. */
    static void checkInterrupt() throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException("Interrupted while going through the held tasks.");
        }
    }
}
