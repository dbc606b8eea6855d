/** Runs a native writer or committer inside a Flink task. */
@NullMarked
package dev.flinknative.cloudtasks.internal.writer;

import org.jspecify.annotations.NullMarked;
