package dev.flinknative.cloudtasks.table;

import org.apache.flink.table.api.ValidationException;

/** The kinds of handler that a table's tasks can go to. */
enum TargetType {
    HTTP("http", "http.url"),
    APP_ENGINE("app-engine", "app-engine.relative-uri");

    /** The value of {@code target.type}, which also starts the keys of this target's options. */
    final String word;

    final String addressKey;

    TargetType(String word, String addressKey) {
        this.word = word;
        this.addressKey = addressKey;
    }

    /** Refuses something that only this target has, in a table of the other. */
    ValidationException notIn(TargetType actual, String what) {
        return new ValidationException(
                String.format(
                        "%s is for 'target.type' = '%s', and this table's is '%s'. Remove it, or"
                                + " set 'target.type'.",
                        what, word, actual.word));
    }
}
