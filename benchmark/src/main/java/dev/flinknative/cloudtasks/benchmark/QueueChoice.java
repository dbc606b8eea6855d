package dev.flinknative.cloudtasks.benchmark;

import java.io.Serializable;

/** Gives a record the id of its queue. */
interface QueueChoice extends Serializable {
    String of(long number);
}
