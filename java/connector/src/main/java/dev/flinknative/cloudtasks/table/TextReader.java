package dev.flinknative.cloudtasks.table;

import org.apache.flink.table.data.TimestampData;
import org.jspecify.annotations.Nullable;

import java.io.Serializable;
import java.text.ParsePosition;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.time.temporal.TemporalAccessor;
import java.time.temporal.TemporalQueries;
import java.util.Locale;
import java.util.Objects;

/** Reads a time or a number from a column of text, where Flink's cast would fail the job. */
final class TextReader implements Serializable {
    private static final long serialVersionUID = 1L;

    private static final DateTimeFormatter DATE =
            DateTimeFormatter.ofPattern("uuuu-M-d", Locale.ROOT)
                    .withResolverStyle(ResolverStyle.STRICT);

    /** RFC 3339, and the forms that Flink and PostgreSQL write. */
    private static final DateTimeFormatter DATE_TIME =
            new DateTimeFormatterBuilder()
                    .parseCaseInsensitive()
                    .append(DATE)
                    .appendPattern("[['T'][' ']H:m[:s")
                    .appendFraction(ChronoField.NANO_OF_SECOND, 0, 9, true)
                    .appendPattern("][[' ']")
                    .parseLenient()
                    .appendOffset("+HH", "Z")
                    .toFormatter(Locale.ROOT);

    private final MetadataType type;
    private final ZoneId sessionZone;

    TextReader(MetadataType type, ZoneId sessionZone) {
        this.type = type;
        this.sessionZone = sessionZone;
    }

    /** The value in Flink's internal form, or null if the text is none. */
    @Nullable Object read(String text) {
        try {
            return type == MetadataType.INSTANT
                    ? instant(text.strip())
                    : Integer.valueOf(text.strip());
        } catch (DateTimeException | NumberFormatException e) {
            return null;
        }
    }

    /** What is wrong with a text that {@link #read} refuses. */
    String rule() {
        return type == MetadataType.INSTANT
                ? "is no time; write it as 2027-03-01T08:30:00Z, or without an offset for the"
                        + " session's time zone"
                : "is no whole number that fits an INT";
    }

    private TimestampData instant(String text) {
        // The other formatter takes 24:00, as Flink does, but would also take 30 February.
        var unused = DATE.parse(text, new ParsePosition(0));
        TemporalAccessor parts = DATE_TIME.parse(text);
        LocalTime time = parts.query(TemporalQueries.localTime());
        ZoneId offset = parts.query(TemporalQueries.offset());
        return TimestampData.fromInstant(
                LocalDate.from(parts)
                        .atTime(Objects.requireNonNullElse(time, LocalTime.MIDNIGHT))
                        .atZone(Objects.requireNonNullElse(offset, sessionZone))
                        .toInstant()
                        .truncatedTo(ChronoUnit.MICROS));
    }
}
