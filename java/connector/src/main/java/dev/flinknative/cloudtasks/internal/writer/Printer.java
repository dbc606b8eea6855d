package dev.flinknative.cloudtasks.internal.writer;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.apache.flink.api.common.TaskInfo;

/** Writes to standard output as Flink's print sink does, but in UTF-8 whatever the locale. */
final class Printer {
    private final String prefix;

    /** The SQL Client does not end the line on which it echoes its statement. */
    private String start = "\n";

    Printer(TaskInfo task) {
        prefix =
                task.getNumberOfParallelSubtasks() > 1
                        ? (task.getIndexOfThisSubtask() + 1) + "> "
                        : "";
    }

    /** In one write, so that no other subtask's lines come between. */
    void print(String lines) {
        byte[] bytes = (start + prefix + lines + "\n").getBytes(UTF_8);
        start = "";
        System.out.write(bytes, 0, bytes.length);
        System.out.flush();
    }
}
