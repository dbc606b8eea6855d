/**
 * The program behind {@code ./gradlew benchmark}; docs/reference/performance.md gives its method.
 */
@NullMarked
package dev.flinknative.cloudtasks.benchmark;

import org.jspecify.annotations.NullMarked;
