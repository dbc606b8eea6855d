package dev.flinknative.cloudtasks.tests.guides;

import dev.flinknative.cloudtasks.tests.cluster.Built;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The guides' scripts. */
public final class Guides {
    static final List<String> NAMES = List.of("quickstart", "tenants", "reminders", "batches");

    private Guides() {}

    static String read(String file) throws IOException {
        return Files.readString(Built.REPOSITORY.resolve("examples/sql").resolve(file));
    }

    static String dryRun(String name, Path folder) throws IOException {
        return read(name + ".sql").replace("file:///tmp/", folder.toUri().toString());
    }

    /** With the change that the first guide makes to its hint. */
    public static String forEmulator(String name, Path folder, String endpoint) throws IOException {
        return dryRun(name, folder)
                .replace("'sink.dry-run' = 'true'", "'emulator-endpoint' = '" + endpoint + "'");
    }
}
