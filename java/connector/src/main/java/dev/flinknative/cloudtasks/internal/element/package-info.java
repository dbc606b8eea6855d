/** Reads a task's record out of a DataStream element. */
@NullMarked
package dev.flinknative.cloudtasks.internal.element;

import org.jspecify.annotations.NullMarked;
