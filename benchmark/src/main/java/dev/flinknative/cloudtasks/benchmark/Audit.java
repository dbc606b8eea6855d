package dev.flinknative.cloudtasks.benchmark;

import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.util.FileUtils;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What the audit log costs, for tasks whose names must be read from the service's replies. */
final class Audit {
    private Audit() {}

    static List<Figure> measure(Rig rig) throws Exception {
        Speed.warmUp(rig, List.of(Contender.THIS_SINK));
        Path folder = Files.createTempDirectory("audit");
        try {
            Service.Endpoint service = rig.service.plaintext;
            Map<String, Sink<Long>> sinks = new LinkedHashMap<>();
            sinks.put(
                    "audit log",
                    Contender.toOneQueue(service, Bodies.SMALL)
                            .auditPath(folder.toUri().toString())
                            .build());
            sinks.put("none", Contender.THIS_SINK.sink(service, Bodies.SMALL));
            return List.of(
                    Figure.of(
                                    "Process CPU for each task with an audit log on the local disk",
                                    "µs",
                                    Flood.inTurn(rig, sinks),
                                    Flood::cpuMicrosPerTask)
                            .atMostTimes(2));
        } finally {
            FileUtils.deleteDirectory(folder.toFile());
        }
    }
}
