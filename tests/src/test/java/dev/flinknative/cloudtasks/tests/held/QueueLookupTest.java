package dev.flinknative.cloudtasks.tests.held;

import static dev.flinknative.cloudtasks.tests.staged.Rows.inDays;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.CloudTasksDeliveryGuarantee;
import dev.flinknative.cloudtasks.testing.Fault;
import dev.flinknative.cloudtasks.testing.StatusCode;
import dev.flinknative.cloudtasks.tests.staged.ScenarioTest;
import dev.flinknative.cloudtasks.tests.support.Feed;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.LocalFlink;
import dev.flinknative.cloudtasks.tests.support.LogCapture;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

import java.time.Duration;

class QueueLookupTest extends ScenarioTest {
    @RegisterExtension final LogCapture log = new LogCapture();

    private final Feed<String> feed = Feed.ofStrings();

    @ParameterizedTest
    @EnumSource
    void missingQueueIsNamedAtTheStartAndMayStillBeCreated(CloudTasksDeliveryGuarantee guarantee)
            throws Exception {
        Job job = start("remidners", guarantee);

        job.await("the log warns", () -> !log.containing("remidners does not exist").isEmpty());
        assertThat(log.containing("remidners does not exist").get(0))
                .startsWith("WARN")
                .contains("queue()");

        EMULATOR.createQueue("remidners");
        finishWithOneTask(job);
    }

    @Test
    void lookThatGetsNoAnswerHoldsUpNoTask() throws Exception {
        EMULATOR.inject(Fault.hold().onMethod("GetQueue"));
        Job job = start(Strings.QUEUE, CloudTasksDeliveryGuarantee.AT_LEAST_ONCE);
        EMULATOR.awaitHeldReplies(1);
        finishWithOneTask(job);
    }

    @Test
    void sinkThatMayNotLookSaysNothing() throws Exception {
        EMULATOR.inject(Fault.status(StatusCode.PERMISSION_DENIED).onMethod("GetQueue"));
        Job job = start(Strings.QUEUE, CloudTasksDeliveryGuarantee.AT_LEAST_ONCE);
        job.await("the sink has looked", () -> EMULATOR.stats().getQueueCalls() > 0);

        finishWithOneTask(job);

        assertThat(log.containing("WARN")).noneMatch(line -> line.contains("queues/"));
    }

    private Job start(String queue, CloudTasksDeliveryGuarantee guarantee) throws Exception {
        StreamExecutionEnvironment env = FLINK.env().enableCheckpointing(200);
        env.configure(LocalFlink.retainingCheckpointsIn(folder));
        feed.in(env)
                .sinkTo(
                        Strings.sink(EMULATOR)
                                .queue(Strings.queue(queue))
                                .serializer(Strings.target().withScheduleTime(note -> inDays(2)))
                                .deliveryGuarantee(guarantee)
                                .leadTime(Duration.ofHours(1))
                                .build())
                .uid("tasks");
        return FLINK.start(env);
    }

    private void finishWithOneTask(Job job) throws Exception {
        feed.send("reminder").end();
        job.awaitFinished();
        assertThat(EMULATOR.taskCount()).isOne();
    }
}
