package dev.flinknative.cloudtasks.tests.staged;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinknative.cloudtasks.CloudTasksDeliveryGuarantee;
import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.CloudTasksSink;
import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.CloudTasksStagedOptions;
import dev.flinknative.cloudtasks.CloudTasksStagedOptions.ExpiredEnvelopePolicy;
import dev.flinknative.cloudtasks.CloudTasksWriterOptions;
import dev.flinknative.cloudtasks.DeadLetterQueue;
import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.HttpTarget;
import dev.flinknative.cloudtasks.QueueDestination;
import dev.flinknative.cloudtasks.tests.support.Strings;

import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.TimeUtils;

import java.time.Duration;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The two ways to end a stream of {@link Rows} in the sink. Both take SQL's options. */
public enum Api {
    DATASTREAM {
        @Override
        void attach(DataStream<Row> rows, Map<String, String> options, boolean keyed, boolean ids) {
            HttpTarget<Row> plain =
                    CloudTasksSerializationSchema.httpTarget(Strings.URL)
                            .<Row>withBody(row -> Rows.json(row).getBytes(UTF_8))
                            .withHeader("Content-Type", "application/json")
                            .withScheduleTime(row -> row.getFieldAs(Rows.DUE));
            String account = options.get(ACCOUNT);
            HttpTarget<Row> target = account == null ? plain : plain.withOidcToken(account);
            CloudTasksSinkBuilder<Row> sink =
                    CloudTasksSink.<Row>builder()
                            .destinationResolver(
                                    (row, context) -> destination(row.getFieldAs(Rows.QUEUE)))
                            .serializer(
                                    row ->
                                            row.getKind() == RowKind.DELETE
                                                    ? null
                                                    : target.serialize(row));
            if (account != null) {
                // Only a target tells the sink which account is the job's.
                sink.serializer(target);
            }
            if (keyed) {
                sink.keyExtractor(row -> row.getFieldAs(Rows.KEY));
            }
            if (ids) {
                sink.taskIdExtractor(row -> row.getFieldAs(Rows.KEY));
            }
            options.forEach(new Setters(sink)::set);
            rows.sinkTo(sink.build()).uid("tasks");
        }
    },
    SQL {
        @Override
        void attach(DataStream<Row> rows, Map<String, String> options, boolean keyed, boolean ids) {
            StreamTableEnvironment tables =
                    StreamTableEnvironment.create(rows.getExecutionEnvironment());
            Table input =
                    keyed
                            ? tables.fromChangelogStream(
                                    rows,
                                    Schema.newBuilder().primaryKey("k").build(),
                                    ChangelogMode.upsert())
                            : tables.fromDataStream(rows);
            tables.createTemporaryView("input", input);
            String id = ids ? ", id STRING METADATA FROM 'task-id'" : "";
            tables.executeSql(table(id + (keyed ? PRIMARY_KEY : ""), options));
            tables.createStatementSet()
                    .addInsertSql("INSERT INTO tasks SELECT *" + (ids ? ", k" : "") + " FROM input")
                    .attachAsDataStream();
        }
    };

    public static final String PRIMARY_KEY = ", PRIMARY KEY (k) NOT ENFORCED";
    public static final String ACCOUNT = "http.oidc.service-account-email";

    abstract void attach(
            DataStream<Row> rows, Map<String, String> options, boolean keyed, boolean ids);

    /** The table {@code tasks}, with the columns of {@link Rows} and these. */
    public static String table(String moreColumns, Map<String, String> options) {
        Map<String, String> all = new HashMap<>(options);
        all.putIfAbsent("location", "us-central1");
        return """
        CREATE TABLE tasks (
          k STRING,
          note STRING,
          due TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time',
          queue STRING METADATA %s
        ) WITH (
          'connector' = 'cloud-tasks', 'project' = 'test-project',
          'http.url' = '%s', 'http.headers.Content-Type' = 'application/json', 'format' = 'json' %s
        )\
        """
                .formatted(
                        moreColumns,
                        Strings.URL,
                        all.entrySet().stream()
                                .map(o -> ", '%s' = '%s'".formatted(o.getKey(), o.getValue()))
                                .collect(Collectors.joining()));
    }

    private static QueueDestination destination(String queue) {
        if (queue == null) {
            return null;
        }
        return queue.contains("/") ? QueueDestination.of(queue) : Strings.queue(queue);
    }

    private static final class Setters {
        private final CloudTasksSinkBuilder<Row> sink;
        private final CloudTasksStagedOptions.Builder staged = CloudTasksStagedOptions.builder();
        private final CloudTasksWriterOptions.Builder writer = CloudTasksWriterOptions.builder();

        Setters(CloudTasksSinkBuilder<Row> sink) {
            this.sink = sink;
        }

        void set(String key, String value) {
            if (key.startsWith("sink.staged.")) {
                sink.stagedOptions(stage(key.substring("sink.staged.".length()), value).build());
                return;
            }
            switch (key) {
                case "emulator-endpoint" -> sink.emulatorEndpoint(value);
                case "sink.delivery-guarantee" ->
                        sink.deliveryGuarantee(constant(CloudTasksDeliveryGuarantee.class, value));
                case "sink.schedule.lead-time" -> sink.leadTime(duration(value));
                case "sink.schedule.max-lateness" -> sink.maxLateness(duration(value));
                case "sink.schedule.shared-task-names" ->
                        sink.sharedTaskNames(Boolean.parseBoolean(value));
                case "sink.schedule.before" ->
                        sink.before(
                                Stream.of(value.split(","))
                                        .map(Setters::duration)
                                        .toArray(Duration[]::new));
                case "sink.schedule.repeat" -> sink.repeat(value).repeat(Rows::cron);
                case "sink.schedule.time-zone" -> sink.timeZone(ZoneId.of(value));
                case "sink.schedule.max-delay" -> sink.maxDelay(duration(value));
                case "queue" -> sink.queue(destination(value));
                case "http.secret-headers.X-Key" -> sink.secretHeader("X-Key", value);
                case ACCOUNT -> {}
                case "sink.failure-policy" -> {
                    if (value.equals("drop")) {
                        sink.failedTaskHandler(FailureHandler.logAndDrop());
                    }
                }
                case "sink.dead-letter.path" ->
                        sink.failedTaskHandler(
                                FailureHandler.sendToDeadLetterQueue(DeadLetterQueue.files(value)));
                default -> sink.writerOptions(write(key, value).build());
            }
        }

        private CloudTasksWriterOptions.Builder write(String key, String value) {
            return switch (key.replaceFirst("^sink\\.", "")) {
                case "rate-limit.tasks-per-second" ->
                        writer.rateLimitTasksPerSecond(Double.parseDouble(value));
                case "in-flight.max-tasks" -> writer.maxInFlightTasks(Integer.parseInt(value));
                case "flush.max-wait" -> writer.flushMaxWait(duration(value));
                case "flush.max-carried-bytes" -> writer.maxCarriedBytes(Long.parseLong(value));
                case "recovery.max-backoff" -> writer.recoveryMaxBackoff(duration(value));
                case "recovery.timeout" -> writer.recoveryTimeout(duration(value));
                case "recovery.queue-grace" -> writer.queueGrace(duration(value));
                case "recovery.max-consecutive-refusals" ->
                        writer.maxConsecutiveRefusals(Integer.parseInt(value));
                case "recovery.not-found.max-backoff" ->
                        writer.notFoundRecoveryMaxBackoff(duration(value));
                default -> throw new IllegalArgumentException("No setter for " + key);
            };
        }

        private CloudTasksStagedOptions.Builder stage(String key, String value) {
            return switch (key) {
                case "name-retention" -> staged.nameRetention(duration(value));
                case "clock-skew-allowance" -> staged.clockSkewAllowance(duration(value));
                case "request-timeout" -> staged.requestTimeout(duration(value));
                case "max-tasks" -> staged.maxStagedTasks(Integer.parseInt(value));
                case "max-bytes" -> staged.maxStagedBytes(Long.parseLong(value));
                case "verify-queue-retention" ->
                        staged.verifyQueueRetention(Boolean.parseBoolean(value));
                case "expired-envelope-policy" ->
                        staged.expiredEnvelopePolicy(constant(ExpiredEnvelopePolicy.class, value));
                default -> throw new IllegalArgumentException("No setter for " + key);
            };
        }

        private static Duration duration(String value) {
            return TimeUtils.parseDuration(value);
        }

        private static <E extends Enum<E>> E constant(Class<E> type, String value) {
            return Enum.valueOf(type, value.toUpperCase(Locale.ROOT).replace('-', '_'));
        }
    }
}
