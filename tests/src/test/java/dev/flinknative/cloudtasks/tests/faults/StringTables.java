package dev.flinknative.cloudtasks.tests.faults;

import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.DeadLetterQueue;
import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.testing.CloudTasksEmulator;
import dev.flinknative.cloudtasks.tests.support.DeadLetters;
import dev.flinknative.cloudtasks.tests.support.Job;
import dev.flinknative.cloudtasks.tests.support.StringJobs;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.functions.ScalarFunction;
import org.junit.jupiter.api.io.TempDir;

import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A base for tests that feed strings into a builder's sink or a table. Both keep dead letters. */
abstract class StringTables extends StringJobs {
    final Map<String, Class<? extends ScalarFunction>> functions = new HashMap<>();

    @TempDir Path letters;

    CloudTasksSinkBuilder<String> deadLettering() {
        DeadLetterQueue files = DeadLetterQueue.files(letters.toString());
        return sink().failedTaskHandler(FailureHandler.sendToDeadLetterQueue(files));
    }

    /** Starts a job that selects from the feed, whose column is {@code f0}, into a new table. */
    Job insert(String columns, String options, String selection) {
        StreamExecutionEnvironment env = FLINK.env();
        StreamTableEnvironment tables = StreamTableEnvironment.create(env);
        functions.forEach(tables::createTemporaryFunction);
        tables.createTemporaryView("feed", feed.in(env));
        tables.executeSql(
                """
                CREATE TABLE t (%s) WITH (
                  'connector' = 'cloud-tasks', 'emulator-endpoint' = '%s', 'queue' = '%s',
                  'sink.failure-policy' = 'dead-letter', 'sink.dead-letter.path' = '%s', %s)\
                """
                        .formatted(
                                columns,
                                EMULATOR.endpoint(),
                                CloudTasksEmulator.queueName(Strings.QUEUE),
                                letters,
                                options));
        var result = tables.executeSql("INSERT INTO t SELECT " + selection + " FROM feed");
        return FLINK.job(result.getJobClient().orElseThrow().getJobID());
    }

    /** This member of each dead letter. */
    List<String> ofLetters(String member) throws IOException {
        return DeadLetters.in(letters).stream()
                .map(letter -> letter.path(member).asText())
                .toList();
    }
}
