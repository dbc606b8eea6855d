package dev.flinknative.cloudtasks.internal.staged;

import org.apache.flink.runtime.util.EnvironmentInformation;

import java.util.regex.Pattern;

/** What exactly-once needs of the Flink that runs it. */
public final class FlinkRelease {
    private static final Pattern FAULTY = Pattern.compile("(1\\.20\\.[01]|2\\.0\\.0)(\\D.*)?");

    private FlinkRelease() {}

    public static void requireSoundCommitter() {
        String release = EnvironmentInformation.getVersion();
        if (FAULTY.matcher(release).matches()) {
            throw new IllegalArgumentException(
                    "An exactly-once Cloud Tasks sink cannot run on Flink "
                            + release
                            + ", whose committer can lose or refuse staged tasks on a restore. Use"
                            + " Flink 1.20.2, 2.0.1 or a later release, or at-least-once with"
                            + " task ids.");
        }
    }
}
