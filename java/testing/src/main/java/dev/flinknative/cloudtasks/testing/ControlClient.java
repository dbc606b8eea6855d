package dev.flinknative.cloudtasks.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.jspecify.annotations.Nullable;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** Calls the control API. Java 11's HttpClient is avoided, since its threads cannot be stopped. */
final class ControlClient {
    private static final int TIMEOUT_MILLIS = 60_000;

    private final URI base;

    ControlClient(URI base) {
        this.base = base;
    }

    Reply get(String path) {
        return call(path, null);
    }

    void post(String path, Map<String, ?> body) {
        call(path, Json.write(body));
    }

    List<RecordedTask> tasks(@Nullable String queue) {
        List<RecordedTask> tasks = new ArrayList<>();
        String token = "0";
        while (!token.isEmpty()) {
            Reply page = get("/tasks?pageToken=" + token + parameter("queue", queue));
            page.list("tasks").forEach(task -> tasks.add(new RecordedTask(task)));
            token = page.string("nextPageToken");
        }
        return Collections.unmodifiableList(tasks);
    }

    int countTasks(@Nullable String queue, RecordedTask.@Nullable State state) {
        return get("/tasks/count?" + parameter("queue", queue) + parameter("state", state))
                .count("count");
    }

    private static String parameter(String name, @Nullable Object value) {
        return value == null ? "" : "&" + name + "=" + URLEncoder.encode(value.toString(), UTF_8);
    }

    private Reply call(String path, @Nullable String body) {
        try {
            HttpURLConnection connection =
                    (HttpURLConnection) base.resolve(path).toURL().openConnection(Proxy.NO_PROXY);
            connection.setConnectTimeout(TIMEOUT_MILLIS);
            connection.setReadTimeout(TIMEOUT_MILLIS);
            // A kept connection would leave the JDK's keep-alive thread behind.
            connection.setRequestProperty("Connection", "close");
            connection.setRequestProperty("Accept", Reply.MEDIA_TYPE);
            if (body != null) {
                connection.setDoOutput(true);
                connection.setRequestProperty("Content-Type", "application/json");
                try (OutputStream out = connection.getOutputStream()) {
                    out.write(body.getBytes(UTF_8));
                }
            }
            if (connection.getResponseCode() != HttpURLConnection.HTTP_OK) {
                throw new IllegalArgumentException(
                        "The emulator refused " + path + ": " + read(connection.getErrorStream()));
            }
            String reply = read(connection.getInputStream());
            if (!Reply.MEDIA_TYPE.equals(connection.getContentType())) {
                throw new IllegalStateException(
                        "The emulator's program is older than this jar: it answered in "
                                + connection.getContentType()
                                + ". Give program() one of the same release.");
            }
            return Reply.decode(reply);
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot reach the emulator at " + base, e);
        }
    }

    private static String read(@Nullable InputStream stream) throws IOException {
        try (stream) {
            return stream == null ? "" : new String(stream.readAllBytes(), UTF_8);
        }
    }
}
