package dev.flinknative.cloudtasks.tests.staged;

import dev.flinknative.cloudtasks.CloudTasksDeliveryGuarantee;
import dev.flinknative.cloudtasks.CloudTasksSerializationSchema;
import dev.flinknative.cloudtasks.CloudTasksSink;
import dev.flinknative.cloudtasks.QueueDestination;

import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;

import java.time.Duration;
import java.time.Instant;

/**
 * The job of {@link KilledTaskManagerTest}: exactly-once from DataStream, SQL and held SQL rows.
 */
public final class KilledJob {
    static final int ROWS = 2000;
    static final int KEYS = 10;

    private static final String QUEUES = "projects/test-project/locations/us-central1/queues/";

    private KilledJob() {}

    public static void main(String... args) throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.setParallelism(2).enableCheckpointing(300);
        StreamTableEnvironment tables = StreamTableEnvironment.create(env);
        tables.executeSql(
                """
                CREATE TABLE numbers (n INT) WITH (
                  'connector' = 'datagen', 'rows-per-second' = '1000',
                  'fields.n.kind' = 'sequence', 'fields.n.start' = '0', 'fields.n.end' = '%s')\
                """
                        .formatted(ROWS - 1));
        String with =
                """
                WITH ('connector' = 'cloud-tasks', 'emulator-endpoint' = '%s', 'format' = 'json',
                  'http.url' = 'http://127.0.0.1:1/', 'sink.delivery-guarantee' = 'exactly-once',
                  'sink.audit.path' = '%s', 'queue' = '%s\
                """
                        .formatted(args[0], args[1], QUEUES);
        tables.executeSql("CREATE TABLE plain (n INT) " + with + "sql')");
        tables.executeSql(
                "CREATE TABLE held (k STRING PRIMARY KEY NOT ENFORCED, seen BIGINT,"
                        + " due TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time') "
                        + with
                        + "held', 'sink.schedule.lead-time' = '1 h', 'sink.schedule.max-lateness' ="
                        + " '1 d')");
        long tomorrow = Instant.now().plus(Duration.ofDays(1)).getEpochSecond();
        tables.createStatementSet()
                .addInsertSql("INSERT INTO plain SELECT n FROM numbers")
                .addInsertSql(
                        """
                        INSERT INTO held
                        SELECT 'key-' || CAST(k AS STRING), COUNT(*), TO_TIMESTAMP_LTZ(%s, 0)
                        FROM (SELECT MOD(n, %s) AS k FROM numbers) GROUP BY k\
                        """
                                .formatted(tomorrow, KEYS))
                .attachAsDataStream();
        tables.toDataStream(tables.from("numbers"))
                .map(row -> "{\"n\":" + row.getField(0) + "}")
                .sinkTo(
                        CloudTasksSink.<String>builder()
                                .queue(QueueDestination.of(QUEUES + "rows"))
                                .emulatorEndpoint(args[0])
                                .auditPath(args[1])
                                .serializer(
                                        CloudTasksSerializationSchema.httpTarget(
                                                        "http://127.0.0.1:1/")
                                                .withBody(new SimpleStringSchema()))
                                .deliveryGuarantee(CloudTasksDeliveryGuarantee.EXACTLY_ONCE)
                                .build());
        env.execute();
    }
}
