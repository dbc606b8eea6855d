package dev.flinknative.cloudtasks.tests.inspection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinknative.cloudtasks.CloudTasksWriterOptions;
import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.support.AuditLines;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.StringJobs;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import java.nio.file.Files;
import java.nio.file.Path;

class AuditLogTest extends StringJobs {
    @TempDir Path log;

    @Test
    void checkpointHasTheNameThatTheServiceGaveEachTask() throws Exception {
        Job job = start(sink().auditPath(log.toUri().toString()));
        feed.sendAll(Strings.rows(3000)).awaitEmitted();

        job.awaitCheckpoint();

        assertThat(AuditLines.in(log))
                .extracting(line -> line.get("task").asText())
                .hasSize(3000)
                .hasSameElementsAs(EMULATOR.tasks().stream().map(RecordedTask::name).toList());
    }

    @Test
    void cancelKeepsTheLinesOfTasksThatTheSinkHasSeenCreated() throws Exception {
        var oneByOne = CloudTasksWriterOptions.builder().maxInFlightTasks(1).build();
        Job job =
                start(sink().auditPath(log.toUri().toString()).writerOptions(oneByOne))
                        .awaitRunning();

        feed.sendAll(Strings.rows(21));
        EMULATOR.awaitTasks(21);
        job.cancel();

        assertThat(AuditLines.in(log)).hasSizeBetween(20, 21);
    }

    @Test
    void reusedTaskIdAndRefusedTaskHaveLinesOfTheirOwn() throws Exception {
        EMULATOR.inject(
                Fault.status(StatusCode.INVALID_ARGUMENT).message("Task size too large").times(1));

        run(
                sink().auditPath(log.toUri().toString())
                        .taskIdExtractor(row -> row)
                        .failedTaskHandler(FailureHandler.logAndDrop())
                        .writerOptions(
                                CloudTasksWriterOptions.builder().maxInFlightTasks(1).build()),
                "a",
                "b",
                "b");

        String name = EMULATOR.tasks().get(0).name();
        assertThat(AuditLines.in(log))
                .extracting(
                        line ->
                                String.join(
                                        " ",
                                        line.get("event").asText(),
                                        line.get("taskId").asText(),
                                        line.path("task").asText()))
                .containsExactlyInAnyOrder(
                        "refused a ", "created b " + name, "duplicate b " + name);
    }

    @Test
    void folderThatCannotServeIsNamedBeforeAnyTask() throws Exception {
        assertThatThrownBy(() -> sink().auditPath("audit").build())
                .hasMessageContaining("The audit path 'audit' is relative");
        Path file = Files.createFile(log.resolve("file"));

        assertThat(failureOf(sink().auditPath(file.toUri().toString()), "row"))
                .contains("Cannot write the audit log", "'sink.audit.path'");
        assertThat(EMULATOR.taskCount()).isZero();
    }
}
