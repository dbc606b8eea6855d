package dev.flinknative.cloudtasks.internal.writer;

import org.jspecify.annotations.Nullable;

import java.util.Objects;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Says why rows cannot be read, in words that are safe to log. A message may quote its row, so it
 * is shown only once two different rows have caused it, and without the words that they hold.
 */
final class InnermostCause {
    private static final Pattern WORD = Pattern.compile("[\\p{L}\\p{N}]{5,}");
    private static final int LONGEST_MESSAGE = 1000;

    private @Nullable String message;
    private int firstRowHash;
    private @Nullable String shown;

    /** Causes may form a circle. */
    static Stream<Throwable> chain(Throwable exception) {
        return Stream.iterate(exception, Objects::nonNull, Throwable::getCause).limit(10);
    }

    /** Without a row, it shows only what earlier rows have proved safe. */
    String of(Exception exception, @Nullable Supplier<String> row) {
        Throwable cause = chain(exception).reduce((outer, inner) -> inner).orElse(exception);
        String latest = cause.getMessage();
        boolean isSame = latest != null && latest.equals(message);
        if (latest != null && latest.length() <= LONGEST_MESSAGE && row != null) {
            if (!isSame) {
                message = latest;
                firstRowHash = row.get().hashCode();
                shown = null;
            } else if (shown == null) {
                String text = row.get();
                shown = text.hashCode() == firstRowHash ? null : withoutWordsOf(text, latest);
            }
        }
        return cause.getClass().getName() + (isSame && shown != null ? ": " + shown : "");
    }

    private static String withoutWordsOf(String row, String message) {
        return WORD.matcher(message)
                .replaceAll(word -> row.contains(word.group()) ? "***" : word.group());
    }
}
