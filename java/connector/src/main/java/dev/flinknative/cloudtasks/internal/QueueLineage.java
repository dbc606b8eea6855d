package dev.flinknative.cloudtasks.internal;

import dev.flinknative.cloudtasks.internal.bridge.Planned;

import org.apache.flink.streaming.api.lineage.LineageDataset;
import org.apache.flink.streaming.api.lineage.LineageDatasetFacet;
import org.apache.flink.streaming.api.lineage.LineageVertex;
import org.jspecify.annotations.Nullable;

import java.util.List;
import java.util.Map;

/** A queue as lineage listeners see it. Flink 1.20 has these interfaces, but never asks. */
final class QueueLineage implements LineageDataset {
    private static final String FACET = "queue";

    private final String namespace;
    private final String name;

    private QueueLineage(String namespace, String name) {
        this.namespace = namespace;
        this.name = name;
    }

    /** The sink's own queue. Those that rows choose are unknown when a job is submitted. */
    static LineageVertex of(@Nullable Planned sink) {
        List<LineageDataset> datasets =
                sink == null || sink.queueId == null
                        ? List.of()
                        : List.of(
                                new QueueLineage(
                                        "cloudtasks://" + sink.project + "/" + sink.location,
                                        sink.queueId));
        return () -> datasets;
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public String namespace() {
        return namespace;
    }

    /** In SQL the planner names a dataset after its table, so only this facet has the queue. */
    @Override
    public Map<String, LineageDatasetFacet> facets() {
        return Map.of(FACET, new QueueFacet(name));
    }

    private static final class QueueFacet implements LineageDatasetFacet {
        private final String queue;

        QueueFacet(String queue) {
            this.queue = queue;
        }

        @Override
        public String name() {
            return FACET;
        }

        @Override
        public String toString() {
            return queue;
        }
    }
}
