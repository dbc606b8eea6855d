/** A dry run. It keeps the real sink's operators, so that it sees the state that they hold. */
@NullMarked
package dev.flinknative.cloudtasks.internal.dryrun;

import org.jspecify.annotations.NullMarked;
