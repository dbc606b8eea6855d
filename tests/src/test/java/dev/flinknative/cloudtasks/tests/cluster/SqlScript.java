package dev.flinknative.cloudtasks.tests.cluster;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Runs a file of statements, each of which ends its line with a semicolon. */
public final class SqlScript {
    private SqlScript() {}

    public static void main(String[] args) throws Exception {
        Configuration config = new Configuration();
        List<String> statements = new ArrayList<>();
        for (String statement : Files.readString(Path.of(args[0])).split(";\n")) {
            if (statement.startsWith("SET ")) {
                config.setString(statement.split("'")[1], statement.split("'")[3]);
            } else {
                statements.add(statement);
            }
        }
        statements.forEach(TableEnvironment.create(config)::executeSql);
    }
}
