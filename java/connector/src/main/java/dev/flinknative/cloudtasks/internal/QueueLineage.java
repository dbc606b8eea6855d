package dev.flinknative.cloudtasks.internal;

import dev.flinknative.cloudtasks.internal.bridge.Options;

import org.apache.flink.streaming.api.lineage.LineageDataset;
import org.apache.flink.streaming.api.lineage.LineageDatasetFacet;
import org.apache.flink.streaming.api.lineage.LineageVertex;

import java.util.List;
import java.util.Map;

/** A queue as lineage listeners see it. Flink 1.20 has these interfaces, but never asks. */
final class QueueLineage implements LineageDataset {
    private static final String FACET = "queue";

    private final String namespace;
    private final String name;

    private QueueLineage(String project, String location, String queue) {
        namespace = "cloudtasks://" + project.strip() + "/" + location.strip();
        name = queue.strip();
    }

    /** The sink's own queue. Those that rows choose are unknown when a job is submitted. */
    static LineageVertex of(Options options) {
        List<LineageDataset> datasets = datasets(options);
        return () -> datasets;
    }

    private static List<LineageDataset> datasets(Options options) {
        String project = options.text("project");
        String location = options.text("location");
        String queue = options.text("queue");
        if (queue == null) {
            return List.of();
        }
        String[] parts = queue.split("/", -1);
        if (parts.length == 6) {
            return List.of(new QueueLineage(parts[1], parts[3], parts[5]));
        }
        return project == null || location == null
                ? List.of()
                : List.of(new QueueLineage(project, location, queue));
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
