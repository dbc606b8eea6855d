/** Stores dead letters and the audit log on any of Flink's file systems. */
@NullMarked
package dev.flinknative.cloudtasks.internal.files;

import org.jspecify.annotations.NullMarked;
