package dev.flinknative.cloudtasks.tests.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;

import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** An HTTP server on loopback that keeps one test's requests. */
public final class RecordingHandler implements BeforeEachCallback, AfterEachCallback {
    private final Queue<Request> requests = new ConcurrentLinkedQueue<>();
    private HttpServer server;
    private volatile int status;

    /** The target is the path and query, still percent-encoded. */
    public record Request(String method, String target, Headers headers, byte[] body) {
        public String header(String name) {
            return headers.getFirst(name);
        }

        public String text() {
            return new String(body, UTF_8);
        }
    }

    @Override
    public void beforeEach(ExtensionContext context) throws IOException {
        requests.clear();
        status = 200;
        server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 1024);
        server.createContext("/", this::record);
        server.start();
    }

    @Override
    public void afterEach(ExtensionContext context) {
        server.stop(0);
    }

    public void answer(int status) {
        this.status = status;
    }

    public String url(String path) {
        return "http://127.0.0.1:" + server.getAddress().getPort() + path;
    }

    /** Waits for at least this many requests, and returns all. */
    public List<Request> await(int count) {
        Wait.until("the handler has " + count + " requests", () -> requests.size() >= count);
        return List.copyOf(requests);
    }

    private void record(HttpExchange exchange) throws IOException {
        try (exchange) {
            requests.add(
                    new Request(
                            exchange.getRequestMethod(),
                            exchange.getRequestURI().toString(),
                            exchange.getRequestHeaders(),
                            exchange.getRequestBody().readAllBytes()));
            exchange.sendResponseHeaders(status, -1);
        }
    }
}
