package dev.flinknative.cloudtasks.benchmark;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** How often and how long to measure. */
enum Effort {
    FULL(3, 1),
    SMOKE(1, 0.1);

    private final int rounds;
    private final double scale;

    Effort(int rounds, double scale) {
        this.rounds = rounds;
        this.scale = scale;
    }

    int scaled(int count) {
        return (int) Math.ceil(count * scale);
    }

    void sleep(int millis) throws InterruptedException {
        Thread.sleep(scaled(millis));
    }

    /** One run of one variant. */
    interface Trial<V, R> {
        R run(V variant) throws Exception;
    }

    /** Runs the variants in turn, round after round, so that drift touches them all alike. */
    <V, R> Map<V, List<R>> alternate(List<V> variants, Trial<V, R> trial) throws Exception {
        Map<V, List<R>> results = new LinkedHashMap<>();
        for (int round = 0; round < rounds; round++) {
            for (V variant : variants) {
                results.computeIfAbsent(variant, key -> new ArrayList<>()).add(trial.run(variant));
            }
        }
        return results;
    }
}
