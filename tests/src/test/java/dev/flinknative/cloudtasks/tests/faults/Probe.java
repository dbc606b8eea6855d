package dev.flinknative.cloudtasks.tests.faults;

import dev.flinknative.cloudtasks.internal.bridge.Description;
import dev.flinknative.cloudtasks.internal.bridge.NativeWriter;
import dev.flinknative.cloudtasks.internal.bridge.Options;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;

import java.io.File;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;

/**
 * A main for a fresh JVM. It takes an emulator's address and then steps, and prints how each ends.
 */
public final class Probe {
    private Probe() {}

    public static void main(String[] arguments) throws Exception {
        String endpoint = arguments[0];
        for (String step : List.of(arguments).subList(1, arguments.length)) {
            try {
                take(step, endpoint);
                System.out.println(step + " succeeded");
            } catch (Exception e) {
                System.out.println(step + " failed: " + ExceptionUtils.stringifyException(e));
            }
        }
    }

    private static void take(String step, String endpoint) throws Exception {
        switch (step) {
            case "send" -> send(endpoint).close();
            case "send-and-forget" -> send(endpoint);
            case "send-interrupted" -> sendInterrupted(endpoint);
            case "send-and-unload" -> sendAndUnload(endpoint);
            case "send-from-new-thread" -> sendFromNewThread(endpoint);
            case "job" -> runJob(endpoint);
            case "move-temp" ->
                    System.setProperty("java.io.tmpdir", System.getProperty("other.tmpdir"));
            default -> throw new AssertionError(step);
        }
    }

    static Options options(String endpoint) {
        return new Options()
                .set("emulator-endpoint", endpoint)
                .set("queue", Strings.queue(Strings.QUEUE));
    }

    static TaskRecord record() {
        TaskRecord record = new TaskRecord();
        record.url = Strings.URL;
        return record;
    }

    private static NativeWriter send(String endpoint) throws IOException {
        Description description = new Description();
        options(endpoint).addTo(description);
        NativeWriter writer = new NativeWriter(description);
        writer.write(record());
        while (writer.await(true, 20) != 0) {
            String fatal = writer.poll().fatal;
            if (fatal != null) {
                throw new IOException(fatal);
            }
        }
        return writer;
    }

    private static void sendInterrupted(String endpoint) throws IOException {
        Thread.currentThread().interrupt();
        try {
            send(endpoint).close();
        } finally {
            System.out.println("still interrupted: " + Thread.interrupted());
        }
    }

    private static void sendFromNewThread(String endpoint) throws Exception {
        FutureTask<NativeWriter> sending = new FutureTask<>(() -> send(endpoint));
        Thread thread = new Thread(sending);
        thread.start();
        thread.join();
        sending.get().close();
    }

    private static void sendAndUnload(String endpoint) throws Exception {
        WeakReference<ClassLoader> loader = sendFromOwnLoader(endpoint);
        while (loader.get() != null) {
            System.gc();
        }
    }

    private static WeakReference<ClassLoader> sendFromOwnLoader(String endpoint) throws Exception {
        List<URL> path = new ArrayList<>();
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
            path.add(new File(entry).toURI().toURL());
        }
        try (var loader =
                new URLClassLoader(
                        path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
            loader.loadClass(Probe.class.getName())
                    .getMethod("main", String[].class)
                    .invoke(null, (Object) new String[] {endpoint, "send"});
            return new WeakReference<>(loader);
        }
    }

    private static void runJob(String endpoint) throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.createLocalEnvironment(1);
        env.fromData("row").sinkTo(Strings.sink(endpoint).build());
        env.execute();
    }
}
