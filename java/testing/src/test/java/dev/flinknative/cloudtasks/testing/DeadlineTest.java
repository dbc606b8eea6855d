package dev.flinknative.cloudtasks.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.cloud.tasks.v2.Task;
import com.google.rpc.Code;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.List;

/** Over one protocol only, since the shortest deadline takes 15 s. */
class DeadlineTest extends Conformance {
    @AutoClose final ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());

    DeadlineTest() throws IOException {}

    @Test
    void anAttemptWithoutAnAnswerEndsAtTheDispatchDeadlineAndIsRetried() {
        EMULATOR.setAppEngineBaseUrl(handler.url(""));
        Task idle =
                create(
                        PAUSED,
                        task("http://localhost:" + silent.getLocalPort())
                                .setDispatchDeadline(seconds(15)));
        client.runTask(idle.getName());
        Task task = create(RUNNING, task(handler.url("/held")).setDispatchDeadline(seconds(15)));
        create(
                RUNNING,
                appEngine(to -> to.setRelativeUri("/held")).setDispatchDeadline(seconds(15)));

        List<Handler.Request> retries = handler.awaitRequests(4).subList(2, 4);

        assertThat(retries)
                .extracting(request -> request.history("X-CloudTasks-"))
                .contains("1 0 504 ");
        assertThat(retries)
                .extracting(request -> request.history("X-AppEngine-"))
                .contains("1 0 0 Instance Unavailable");
        assertThat(recorded(task).attempts().get(0).error()).contains("dispatch deadline");
        assertThat(client.getTask(idle.getName()).getLastAttempt().getResponseStatus().getCode())
                .isEqualTo(Code.DEADLINE_EXCEEDED_VALUE);
    }
}
