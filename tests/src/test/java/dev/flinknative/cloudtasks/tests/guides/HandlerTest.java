package dev.flinknative.cloudtasks.tests.guides;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;

import dev.flinknative.cloudtasks.examples.Handler;
import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.testing.RecordedTask;
import dev.flinknative.cloudtasks.tests.cluster.Built;
import dev.flinknative.cloudtasks.tests.support.LocalFlink;
import dev.flinknative.cloudtasks.tests.support.Wait;

import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** The guides' scripts, delivered by the emulator to the guides' handler. */
class HandlerTest {
    @RegisterExtension static final LocalFlink FLINK = new LocalFlink();

    @TempDir Path folder;

    private final List<String> done = new CopyOnWriteArrayList<>();
    private HttpServer server;
    private CloudTasksEmulator emulator;

    @BeforeEach
    void start() throws Exception {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        String queues =
                Files.readString(Built.REPOSITORY.resolve("examples/emulator/guides.json"))
                        .replace("8080", String.valueOf(server.getAddress().getPort()));
        emulator =
                CloudTasksEmulator.builder()
                        .queueFile(Files.writeString(folder.resolve("queues.json"), queues))
                        .start();
        String issuer = emulator.keySetUrl().toString().replace("/jwks", "");
        server.createContext("/", new Handler(issuer, issuer + "/jwks", done::add));
        server.start();
    }

    @AfterEach
    void stop() {
        emulator.close();
        server.stop(0);
    }

    @Test
    void eachGuidesTasksAreVerifiedAndDone() throws Exception {
        for (String name : Guides.NAMES) {
            run(script(name));
        }
        emulator.runClock(Duration.ofDays(5));

        emulator.awaitTasks(RecordedTask.State.SUCCEEDED, 7);
        assertThat(done)
                .containsExactlyInAnyOrder(
                        "POST /orders/o-1 {\"order_id\":\"o-1\",\"item\":\"kettle\"}",
                        "POST /orders/o-2 {\"order_id\":\"o-2\",\"item\":\"teapot\"}",
                        "POST /hooks {\"event_id\":\"e-1\",\"order_id\":\"o-1\"}",
                        "POST /events {\"event_id\":\"e-2\",\"order_id\":\"o-2\"}",
                        "POST /remind {\"booking_id\":\"b-1\"}",
                        "POST /batches/acme {\"events\":[{\"order_id\":1},{\"order_id\":3}]}",
                        "POST /batches/beta {\"events\":[{\"order_id\":2}]}");
    }

    @Test
    void taskThatComesAgainIsAnsweredAndNotDoneAgain() throws Exception {
        for (int time = 0; time < 2; time++) {
            emulator.reset();
            run(script("quickstart"));
            emulator.awaitTasks(RecordedTask.State.SUCCEEDED, 2);
        }

        assertThat(done).hasSize(2);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "quickstart | task-dispatcher@ | someone@",
                "quickstart | audience' = 'https://shop | audience' = 'https://other",
                "quickstart | 'http.oidc. | 'http.headers.X-",
                "quickstart | 'http.oidc.service-account-email' = | 'http.headers.Authorization' ="
                        + " 'Bearer forged', --",
                "tenants | -key') | -guess')",
                "tenants | X-Hub-Signature-256 | X-Other",
            })
    void callerWithoutTheRightTokenOrKeyGets401(String name, String right, String wrong)
            throws Exception {
        String script = script(name).replace(right, wrong);
        run(wrong.contains("forged") ? script.replace("'http.oidc.", "-- ") : script);

        Wait.until(
                "both tasks are retried",
                () -> emulator.tasks().stream().allMatch(task -> task.attempts().size() > 1));
        assertThat(emulator.tasks())
                .hasSize(2)
                .allMatch(task -> task.attempts().get(0).httpStatus().orElse(0) == 401);
        assertThat(done).isEmpty();
    }

    private String script(String name) throws Exception {
        return Guides.forEmulator(name, folder, emulator.endpoint());
    }

    private static void run(String script) throws Exception {
        StreamTableEnvironment sql = StreamTableEnvironment.create(FLINK.env());
        for (String statement : script.replaceAll("(?m)^SET .*\n", "").split(";\n")) {
            sql.executeSql(statement).await();
        }
    }
}
