package dev.flinknative.cloudtasks.tests.staged;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulatorExtension;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.LocalFlink;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

import java.nio.file.Path;
import java.util.List;

/** What the tests of a {@link Scenario} share. Jobs are cancelled before the emulator resets. */
public abstract class ScenarioTest {
    protected static final String ACCOUNT = "invoker@test-project.iam.gserviceaccount.com";

    @RegisterExtension
    @Order(2)
    protected static final LocalFlink FLINK = new LocalFlink();

    @RegisterExtension
    @Order(1)
    protected static final CloudTasksEmulatorExtension EMULATOR =
            new CloudTasksEmulatorExtension(Strings.emulator("other").serviceAccount(ACCOUNT));

    @TempDir protected Path folder;

    protected Scenario scenario(Api api) {
        return new Scenario(api, FLINK, EMULATOR, folder);
    }

    protected Scenario exactlyOnce(Api api) {
        return scenario(api).guarantee("exactly-once");
    }

    protected static List<String> notes() {
        return Rows.notes(EMULATOR.tasks());
    }

    protected static List<String> notes(String queue) {
        return Rows.notes(EMULATOR.tasks(queue));
    }

    protected static void awaitTasks(Job job, int count) {
        job.await(count + " tasks exist", () -> EMULATOR.taskCount() >= count);
    }

    protected static void assertOneTaskEach(List<String> expected) {
        assertThat(notes().stream().sorted()).isEqualTo(expected.stream().sorted().toList());
    }

    protected static void assertNothingWasSent() {
        assertThat(EMULATOR.stats().createTaskCalls()).isZero();
    }
}
