/** What the sink does only because Flink lacks something. Each class says in which releases. */
@NullMarked
package dev.flinknative.cloudtasks.internal.workaround;

import org.jspecify.annotations.NullMarked;
