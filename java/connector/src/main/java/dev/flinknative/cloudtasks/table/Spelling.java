package dev.flinknative.cloudtasks.table;

import org.jspecify.annotations.Nullable;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;

/** Finds the key that somebody meant to type. */
final class Spelling {
    private Spelling() {}

    /** Null if none is near. */
    static @Nullable String nearest(String typed, Collection<String> keys) {
        String plain = plain(typed);
        return keys.stream()
                .filter(key -> cost(plain, plain(key)) <= allowedSlips(plain, plain(key)))
                .min(Comparator.comparingInt(key -> cost(plain, plain(key))))
                .orElse(null);
    }

    /** A group that both are in, such as 'sink.schedule.', says nothing about the rest. */
    private static int allowedSlips(String typed, String key) {
        int group = typed.lastIndexOf('.');
        while (group >= 0 && !key.regionMatches(0, typed, 0, group + 1)) {
            group = typed.lastIndexOf('.', group - 1);
        }
        return 1 + (typed.length() - group - 1) / 3;
    }

    private static String plain(String key) {
        return key.trim().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** Leaving out or adding whole groups, as in 'url' for 'http.url', counts as one slip. */
    private static int cost(String typed, String key) {
        if (key.startsWith(typed + ".") || typed.startsWith(key + ".")) {
            return 1;
        }
        int cost = edits(typed, key);
        String firstGroup = key.substring(0, key.indexOf('.') + 1);
        for (int dot = key.indexOf('.'); dot >= 0; dot = key.indexOf('.', dot + 1)) {
            String end = key.substring(dot + 1);
            int further = Math.min(edits(typed, end), edits(typed, firstGroup + end));
            cost = further <= 1 ? Math.min(cost, 1 + further) : cost;
        }
        return cost;
    }

    /** The Levenshtein distance. */
    private static int edits(String from, String to) {
        int[] row = new int[to.length() + 1];
        for (int j = 0; j < row.length; j++) {
            row[j] = j;
        }
        for (int i = 0; i < from.length(); i++) {
            int diagonal = row[0]++;
            for (int j = 0; j < to.length(); j++) {
                int replace = diagonal + (from.charAt(i) == to.charAt(j) ? 0 : 1);
                diagonal = row[j + 1];
                row[j + 1] = Math.min(replace, 1 + Math.min(diagonal, row[j]));
            }
        }
        return row[to.length()];
    }
}
