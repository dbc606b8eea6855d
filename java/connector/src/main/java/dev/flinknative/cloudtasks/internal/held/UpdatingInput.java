package dev.flinknative.cloudtasks.internal.held;

import org.apache.flink.types.RowKind;

/** A mapper whose input may give an update as its old row and then its new one. */
public interface UpdatingInput<T> {
    RowKind kind(T row);
}
