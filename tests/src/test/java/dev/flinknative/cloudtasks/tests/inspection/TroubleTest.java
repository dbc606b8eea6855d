package dev.flinknative.cloudtasks.tests.inspection;

import static dev.flinknative.cloudtasks.tests.cluster.SqlCluster.await;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.QueueSettings;
import dev.flinknative.cloudtasks.tests.cluster.FlinkCluster;
import dev.flinknative.cloudtasks.tests.cluster.Stories;
import dev.flinknative.cloudtasks.tests.cluster.Story;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;

import java.util.List;
import java.util.Map;
import java.util.UUID;

/** The log and the metrics name what keeps tasks from their handler. */
@Tag(FlinkCluster.TAG)
class TroubleTest {
    @RegisterExtension static final Stories STORIES = new Stories();

    @TestFactory
    List<DynamicTest> stories() {
        return STORIES.sideBySide(
                Map.of(
                        "a queue that delivers nothing or elsewhere is named", TroubleTest::queues,
                        "a tenant's waiting tasks show", story -> tenant(story, "at-least-once"),
                        "they show in a commit too", story -> tenant(story, "exactly-once")));
    }

    private static void queues(Story story) throws Exception {
        String id = "q" + UUID.randomUUID();
        QueueSettings usual = QueueSettings.defaults();
        Map<String, String> queues =
                Map.of(
                        "sound",
                                story.emulator.createQueue(
                                        id + "-sound",
                                        usual.appEngineRoutingOverride("mail", "", "")),
                        "paused", story.emulator.createQueue(id + "-paused", usual.paused()),
                        "moved",
                                story.emulator.createQueue(
                                        id + "-moved", usual.uriOverride("http://127.0.0.1:1")),
                        "routed",
                                story.emulator.createQueue(
                                        id + "-routed",
                                        usual.appEngineRoutingOverride("mail", "v2", "")),
                        "lost", CloudTasksEmulator.queueName(id + "-lost"));
        StringBuilder tables = new StringBuilder(story.source("notes", "body STRING", "csv"));
        StringBuilder inserts = new StringBuilder("EXECUTE STATEMENT SET BEGIN ");
        queues.forEach(
                (name, queue) -> {
                    String[] appEngine = {
                        "queue=" + queue,
                        "http.url=",
                        "target.type=app-engine",
                        "app-engine.relative-uri=/"
                    };
                    tables.append(
                            name.equals("routed")
                                    ? story.table(name, "body STRING", appEngine)
                                    : story.table(name, "body STRING", "queue=" + queue));
                    inserts.append("INSERT INTO %s SELECT * FROM notes; ".formatted(name));
                });

        String job = story.cluster.start(tables + inserts.toString() + "END");

        await(
                "the log warns",
                () ->
                        warnings(story, id).size() >= 4
                                && story.emulator.stats().getQueueCalls() == 5);
        story.cluster.stop(job);
        assertThat(warnings(story, id))
                .satisfiesExactlyInAnyOrder(
                        line -> assertThat(line).contains("-paused is paused", "queues resume"),
                        line ->
                                assertThat(line)
                                        .contains("-moved overrides the URL", "host '127.0.0.1'"),
                        line ->
                                assertThat(line)
                                        .contains("-routed overrides the routing", "v2.mail"),
                        line -> assertThat(line).contains("-lost does not exist", "'queue'"));
    }

    private static List<String> warnings(Story story, String id) throws Exception {
        return story.cluster.warnings().lines().filter(line -> line.contains(id)).toList();
    }

    private static void tenant(Story story, String guarantee) throws Exception {
        String job =
                story.cluster.start(
                        story.source("notes", "body STRING, tenant STRING", "csv")
                                + story.table(
                                        "hooks",
                                        "body STRING, queue STRING METADATA, due TIMESTAMP_LTZ(6)"
                                                + " METADATA FROM 'schedule-time'",
                                        "sink.schedule.lead-time=1 h",
                                        "sink.recovery.queue-grace=9 min",
                                        "sink.delivery-guarantee=" + guarantee)
                                + "INSERT INTO hooks SELECT *, CURRENT_TIMESTAMP FROM notes");
        story.add("notes", "a,late", "b,late", "c," + Strings.QUEUE);
        story.cluster.awaitMetric(job, "hooks__Writer.numRecordsSend", 3);
        awaitAge(story, job, "hooks__Writer.oldestTaskAgeMillis");
        story.cluster.flink.rest("POST", "/jobs/" + job + "/checkpoints", "{}");

        story.cluster.awaitMetric(job, "/late.waitingTasks", 2);
        awaitAge(story, job, "/late.oldestTaskAgeMillis");
        story.cluster.awaitMetric(job, "hooks__Hold.heldRows", 0);
        story.emulator.createQueue("late", QueueSettings.defaults().paused());

        story.cluster.awaitMetric(job, "/late.waitingTasks", 0);
        story.cluster.awaitMetric(job, "hooks__Writer.oldestTaskAgeMillis", 0);
        story.cluster.cancel(job);
        assertThat(story.bodies()).containsExactlyInAnyOrder("a", "b", "c");
    }

    private static void awaitAge(Story story, String job, String name) {
        await(
                name + " grows",
                () -> String.valueOf(story.cluster.metric(job, name)).matches("\\d{4,}"));
    }
}
