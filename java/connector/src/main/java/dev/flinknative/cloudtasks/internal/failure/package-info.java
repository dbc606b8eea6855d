/** What the built-in failure handlers are made of. */
@NullMarked
package dev.flinknative.cloudtasks.internal.failure;

import org.jspecify.annotations.NullMarked;
