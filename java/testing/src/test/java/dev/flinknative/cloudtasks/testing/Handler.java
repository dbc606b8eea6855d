package dev.flinknative.cloudtasks.testing;

import static org.assertj.core.api.Assertions.assertThat;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A task handler on loopback that records requests and answers as scripted, or else with 200. */
final class Handler implements AutoCloseable {
    record Request(String method, String uri, Headers headers, String body) {
        String header(String name) {
            return headers.getFirst(name);
        }

        /** What the request says of earlier attempts. */
        String history(String prefix) {
            return Stream.of("RetryCount", "ExecutionCount", "PreviousResponse", "RetryReason")
                    .map(suffix -> header(prefix + "Task" + suffix))
                    .collect(Collectors.joining(" "));
        }
    }

    private record Answer(int status, Map<String, String> headers) {}

    final List<Request> requests = new CopyOnWriteArrayList<>();
    private final ConcurrentLinkedQueue<Answer> script = new ConcurrentLinkedQueue<>();
    private final Semaphore heldAnswers = new Semaphore(0);
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final HttpServer server;

    Handler() {
        try {
            server =
                    HttpServer.create(
                            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 200);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        server.createContext("/", this::handle);
        server.setExecutor(threads);
        server.start();
    }

    int port() {
        return server.getAddress().getPort();
    }

    /** A request for {@code /held} waits for {@link #release}. */
    String url(String path) {
        return "http://localhost:" + port() + path;
    }

    /** Leads to this handler too, but by an address that does not count as loopback. */
    String outsideUrl(String path) {
        return "http://0.0.0.0:" + port() + path;
    }

    void answer(int... statuses) {
        IntStream.of(statuses).forEach(status -> script.add(new Answer(status, Map.of())));
    }

    void answer(int status, String header, String value) {
        script.add(new Answer(status, Map.of(header, value)));
    }

    void release(int answers) {
        heldAnswers.release(answers);
    }

    List<Request> awaitRequests(int count) {
        Conformance.eventually(() -> assertThat(requests).hasSizeGreaterThanOrEqualTo(count));
        return List.copyOf(requests);
    }

    private void handle(HttpExchange exchange) throws IOException {
        try (exchange) {
            String uri = exchange.getRequestURI().toString();
            String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
            Answer answer = script.poll();
            requests.add(
                    new Request(
                            exchange.getRequestMethod(), uri, exchange.getRequestHeaders(), body));
            if (uri.equals("/held")) {
                heldAnswers.acquire();
            }
            if (answer != null) {
                answer.headers.forEach(exchange.getResponseHeaders()::set);
            }
            exchange.sendResponseHeaders(answer == null ? 200 : answer.status, -1);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public void close() {
        threads.shutdownNow();
        server.stop(0);
    }
}
