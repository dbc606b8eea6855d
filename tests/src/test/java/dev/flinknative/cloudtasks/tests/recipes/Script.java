package dev.flinknative.cloudtasks.tests.recipes;

import dev.flinknative.cloudtasks.tests.cluster.Built;

import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;

/** A script for the SQL Client, whose INSERTs wait to run together, since each job takes time. */
final class Script {
    private final List<String> statements = new ArrayList<>();
    private final List<String> inserts = new ArrayList<>();

    static String recipe(String name) throws IOException {
        return Files.readString(Built.REPOSITORY.resolve("examples/sql/recipes").resolve(name));
    }

    Script add(String sql) {
        for (String statement : sql.split(";\n")) {
            (statement.strip().startsWith("INSERT") ? inserts : statements).add(statement);
        }
        return this;
    }

    /** Runs the INSERTs since the last call as one job, so many times. */
    Script runInserts(int times) {
        for (int i = 0; i < times; i++) {
            statements.add("BEGIN STATEMENT SET");
            statements.addAll(inserts);
            statements.add("END");
        }
        inserts.clear();
        return this;
    }

    @Override
    public String toString() {
        return String.join(";\n", statements) + ";\n";
    }
}
