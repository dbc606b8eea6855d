package dev.flinknative.cloudtasks.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.api.client.json.webtoken.JsonWebToken;
import com.google.auth.oauth2.TokenVerifier;
import com.google.common.hash.Hashing;
import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;

import org.jspecify.annotations.Nullable;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.MessageDigest;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * The guides' handler. It verifies a tenant's signature or else a token, and does each task once.
 */
public final class Handler implements HttpHandler {
    private static final String AUDIENCE = "https://shop.example.com";
    private static final String DISPATCHER = "task-dispatcher@my-project.iam.gserviceaccount.com";
    private static final Map<String, String> KEY_OF_PATH =
            Map.of("/hooks", "acme-key", "/events", "globex-key");

    private final TokenVerifier tokens;
    private final Consumer<String> work;

    /** Stands in for a table with a unique key, written in the transaction that does the work. */
    private final Set<String> done = new HashSet<>();

    public Handler(String issuer, String keySetUrl, Consumer<String> work) {
        this.work = work;
        tokens =
                TokenVerifier.newBuilder()
                        .setIssuer(issuer)
                        .setCertificatesLocation(keySetUrl)
                        .setAudience(AUDIENCE)
                        .build();
    }

    public static void main(String[] args) throws IOException {
        String emulator = "http://127.0.0.1:8124";
        HttpServer server =
                HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 8080), 0);
        server.createContext("/", new Handler(emulator, emulator + "/jwks", System.out::println));
        server.start();
        System.out.println("Listening on localhost:8080");
    }

    @Override
    public void handle(HttpExchange request) throws IOException {
        byte[] body = request.getRequestBody().readAllBytes();
        Headers headers = request.getRequestHeaders();
        String key = KEY_OF_PATH.get(request.getRequestURI().getPath());
        boolean isTrusted =
                key == null
                        ? hasToken(headers.getFirst("Authorization"))
                        : isSigned(
                                body, headers.getFirst("X-Hub-Signature-256"), key.getBytes(UTF_8));
        String task =
                headers.getFirst("X-CloudTasks-QueueName")
                        + "/"
                        + headers.getFirst("X-CloudTasks-TaskName");
        if (isTrusted && done.add(task)) {
            work.accept(
                    request.getRequestMethod()
                            + " "
                            + request.getRequestURI()
                            + " "
                            + new String(body, UTF_8));
        }
        request.sendResponseHeaders(isTrusted ? 200 : 401, -1);
        request.close();
    }

    private boolean hasToken(@Nullable String authorization) {
        if (authorization == null) {
            return false;
        }
        try {
            JsonWebToken.Payload claims =
                    tokens.verify(authorization.replaceFirst("^Bearer ", "")).getPayload();
            return DISPATCHER.equals(claims.get("email"))
                    && Boolean.TRUE.equals(claims.get("email_verified"));
        } catch (TokenVerifier.VerificationException | IllegalArgumentException e) {
            return false;
        }
    }

    private static boolean isSigned(byte[] body, @Nullable String signature, byte[] key) {
        if (signature == null) {
            return false;
        }
        String expected = "sha256=" + Hashing.hmacSha256(key).hashBytes(body);
        return MessageDigest.isEqual(expected.getBytes(UTF_8), signature.getBytes(UTF_8));
    }
}
