package dev.flinknative.cloudtasks.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The processes that a test starts, which end with it. */
final class Programs implements AutoCloseable {
    private final List<ProcessHandle> started = new ArrayList<>();

    Process run(String... arguments) throws IOException {
        return run(Map.of(), arguments);
    }

    /** Starts the emulator. */
    Process run(Map<String, String> environment, String... arguments) throws IOException {
        return start(
                environment,
                Stream.concat(Stream.of(BundledProgram.path().toString()), Stream.of(arguments))
                        .toList());
    }

    /** The process gets no variable but those given. */
    Process start(Map<String, String> environment, List<String> command) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().clear();
        builder.environment().putAll(environment);
        Process process = builder.start();
        adopt(process.toHandle());
        return process;
    }

    void adopt(ProcessHandle process) {
        started.add(process);
    }

    static String output(Process process) throws IOException {
        return new String(process.getInputStream().readAllBytes(), UTF_8);
    }

    @Override
    public void close() {
        started.forEach(ProcessHandle::destroyForcibly);
    }
}
