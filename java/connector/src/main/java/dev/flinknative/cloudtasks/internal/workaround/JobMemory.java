package dev.flinknative.cloudtasks.internal.workaround;

import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;

import java.io.IOException;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.Map;

/**
 * A map on the JobManager, which outlives restarts and needs no checkpoint. Flink offers that to
 * functions as a global aggregate, and keeps the way to it from sinks.
 */
public final class JobMemory {
    private final String name;
    private final Object context;

    /** Takes a writer's or a committer's {@code InitContext}. */
    public JobMemory(String name, Object context) {
        this.name = name;
        this.context = context;
    }

    /** Puts the entries, removes those whose value is empty, and returns all that it then has. */
    public Map<String, String> update(Map<String, String> entries) throws IOException {
        try {
            Method getter =
                    context.getClass().getSuperclass().getDeclaredMethod("getRuntimeContext");
            getter.setAccessible(true);
            return ((StreamingRuntimeContext) getter.invoke(context))
                    .getGlobalAggregateManager()
                    .updateGlobalAggregate(name, new HashMap<>(entries), new Update());
        } catch (ReflectiveOperationException | RuntimeException e) {
            throw new IOException("Cannot reach the JobManager from this sink.", e);
        }
    }

    /** Only the JDK's classes are kept, so every job's class loader can read them. */
    private static final class Update
            implements AggregateFunction<
                    Map<String, String>, Map<String, String>, Map<String, String>> {
        private static final long serialVersionUID = 1L;

        @Override
        public Map<String, String> createAccumulator() {
            return new HashMap<>();
        }

        @Override
        public Map<String, String> add(Map<String, String> entries, Map<String, String> all) {
            all.putAll(entries);
            all.values().removeIf(String::isEmpty);
            return all;
        }

        @Override
        public Map<String, String> getResult(Map<String, String> all) {
            return new HashMap<>(all);
        }

        @Override
        public Map<String, String> merge(Map<String, String> one, Map<String, String> other) {
            return add(one, other);
        }
    }
}
