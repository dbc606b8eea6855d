package dev.flinknative.cloudtasks.benchmark;

import com.sun.net.httpserver.HttpServer;

import org.apache.flink.util.FileUtils;
import org.apache.flink.util.InstantiationUtil;

import java.io.IOException;
import java.io.Serializable;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Measures in a new JVM, whose environment leads every credential look-up to a local mock. */
final class Fork {
    /** About as long as the access tokens that a metadata server issues. */
    static final String TOKEN = "benchmark-".repeat(100);

    /** A measurement, which travels to the new JVM as its result travels back. */
    interface Work<T> extends Serializable {
        T run(Rig rig) throws Exception;
    }

    private Fork() {}

    static <T> T call(Effort effort, Work<T> work) throws Exception {
        return call(effort, 1024, work);
    }

    static <T> T call(Effort effort, int heapMib, Work<T> work) throws Exception {
        Path folder = Files.createTempDirectory("cloud-tasks-benchmark-");
        HttpServer metadata = metadataServer();
        try {
            write(folder.resolve("work"), work);
            ProcessBuilder jvm =
                    new ProcessBuilder(
                            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                            // With the whole heap resident, any growth of the process is native.
                            "-Xms" + heapMib + "m",
                            "-Xmx" + heapMib + "m",
                            "-XX:+AlwaysPreTouch",
                            "-XX:+UseG1GC",
                            "--enable-native-access=ALL-UNNAMED",
                            "-Djava.io.tmpdir=" + folder,
                            "-Dbenchmark.service=" + System.getProperty("benchmark.service"),
                            "-cp",
                            System.getProperty("java.class.path"),
                            Fork.class.getName(),
                            effort.name());
            Map<String, String> environment = jvm.environment();
            environment
                    .keySet()
                    .removeIf(name -> name.matches("(?i)(GOOGLE|CLOUDSDK|SSL_CERT)_.*|.*_PROXY"));
            environment.put("HOME", folder.toString());
            environment.put("SSL_CERT_FILE", folder.resolve("ca.pem").toString());
            environment.put("GCE_METADATA_HOST", "127.0.0.1:" + metadata.getAddress().getPort());
            int status = jvm.inheritIO().start().waitFor();
            if (status != 0) {
                throw new IOException("A measuring JVM exited with status " + status + ".");
            }
            return read(folder.resolve("result"));
        } finally {
            metadata.stop(0);
            FileUtils.deleteDirectory(folder.toFile());
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    public static void main(String[] args) {
        ProcessHandle.current()
                .parent()
                .ifPresent(parent -> parent.onExit().thenRun(() -> System.exit(1)));
        Thread.currentThread().setUncaughtExceptionHandler((thread, e) -> exit(e));
        Path folder = Path.of(System.getProperty("java.io.tmpdir"));
        try (Rig rig = new Rig(Effort.valueOf(args[0]), folder)) {
            Work<?> work = read(folder.resolve("work"));
            write(folder.resolve("result"), work.run(rig));
        } catch (Exception e) {
            exit(e);
        }
        System.exit(0);
    }

    private static void exit(Throwable cause) {
        cause.printStackTrace();
        System.exit(1);
    }

    private static HttpServer metadataServer() throws IOException {
        byte[] token =
                ("{\"token_type\":\"Bearer\",\"expires_in\":3600,\"access_token\":\""
                                + TOKEN
                                + "\"}")
                        .getBytes(StandardCharsets.UTF_8);
        HttpServer server =
                HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext(
                "/computeMetadata/v1/instance/service-accounts/default/token",
                exchange -> {
                    try (exchange) {
                        exchange.sendResponseHeaders(200, token.length);
                        exchange.getResponseBody().write(token);
                    }
                });
        server.start();
        return server;
    }

    private static void write(Path file, Object value) throws IOException {
        Files.write(file, InstantiationUtil.serializeObject(value));
    }

    @SuppressWarnings("TypeParameterUnusedInFormals")
    private static <T> T read(Path file) throws IOException, ClassNotFoundException {
        return InstantiationUtil.deserializeObject(
                Files.readAllBytes(file), Fork.class.getClassLoader());
    }
}
