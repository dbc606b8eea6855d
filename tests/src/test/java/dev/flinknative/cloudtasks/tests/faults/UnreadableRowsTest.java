package dev.flinknative.cloudtasks.tests.faults;

import static dev.flinknative.cloudtasks.tests.support.Strings.URL;
import static dev.flinknative.cloudtasks.tests.support.Strings.rows;
import static dev.flinknative.cloudtasks.tests.support.Strings.target;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.CloudTasksSinkBuilder;
import dev.flinknative.cloudtasks.CloudTasksWriterOptions;
import dev.flinknative.cloudtasks.FailureHandler;
import dev.flinknative.cloudtasks.tests.support.Job;

import org.junit.jupiter.api.Test;

import java.io.Serializable;
import java.net.ConnectException;
import java.time.Duration;
import java.time.Instant;
import java.util.function.UnaryOperator;

/** The circuit breaker, where the format or a function throws on every row. */
class UnreadableRowsTest extends StringTables {
    private static final String COLUMNS = "id STRING, counts MAP<STRING, INT>";
    private static final String JSON = "'format' = 'json', 'http.url' = '" + URL + "'";
    private static final String BAD_ROWS = "numRecordsSendErrors";

    @Test
    void nullMapKeyFailsTheJobWithTheFormatsAdviceWhichMendsIt() throws Exception {
        feed.sendAll(rows(500)).end();
        String selection = "f0, MAP[CAST(NULL AS STRING), 1]";

        Job failed = insert(COLUMNS, JSON, selection);

        assertThat(failed.awaitFailure())
                .contains("100 rows in a row could not be read", "map-null-key.mode")
                .doesNotContain("row-");
        assertThat(failed.metric(BAD_ROWS)).isEqualTo(99);
        insert(COLUMNS, JSON + ", 'json.map-null-key.mode' = 'DROP'", selection).awaitFinished();
        assertThat(bodies()).hasSize(500);
    }

    @Test
    void registryThatIsDownFailsAJobThatDropsUntilTheBreakerIsLifted() throws Exception {
        feed.sendAll(rows(500)).end();
        CloudTasksSinkBuilder<String> sink = dropping(new Throwing(false));

        assertThat(start(sink).awaitFailure())
                .contains(
                        "caused by java.net.ConnectException: Connection refused",
                        "maxConsecutiveRefusals()");

        sink.writerOptions(CloudTasksWriterOptions.builder().maxConsecutiveRefusals(0).build());
        assertThat(start(sink).awaitFinished().metric(BAD_ROWS)).isEqualTo(500);
    }

    @Test
    void messageThatQuotesWhatTheRowsShareDoesNotShowIt() throws Exception {
        feed.sendAll(rows(200).stream().map(row -> "s3cr3t " + row).toList());

        assertThat(start(dropping(new Throwing(true))).awaitFailure())
                .contains("ConnectException: Cannot use ***")
                .doesNotContain("s3cr3t");
    }

    @Test
    void rowsThatAreHeldStartTheCountAnewThoughNoneIsSent() throws Exception {
        CloudTasksSinkBuilder<String> sink =
                sink().failedTaskHandler(FailureHandler.logAndDrop())
                        .serializer(target().withScheduleTime(Instant::parse))
                        .leadTime(Duration.ofHours(1));
        String later = Instant.now().plus(Duration.ofDays(2)).toString();
        feed.sendAll(rows(99)).send(later).sendAll(rows(99)).send(later);
        Job job = startWithCheckpoints(sink);
        job.awaitMetric(BAD_ROWS, 198);

        feed.sendAll(rows(100));

        assertThat(job.awaitFailure())
                .contains("100 rows in a row", "DateTimeParseException")
                .doesNotContain("row-");
    }

    private static CloudTasksSinkBuilder<String> dropping(Throwing id) {
        return sink().failedTaskHandler(FailureHandler.logAndDrop()).taskIdExtractor(id::apply);
    }

    private record Throwing(boolean quotes) implements UnaryOperator<String>, Serializable {
        @Override
        public String apply(String row) {
            String message = quotes ? "Cannot use " + row.split(" ")[0] : "Connection refused";
            throw new IllegalStateException("Cannot write " + row, new ConnectException(message));
        }
    }
}
