package dev.flinknative.cloudtasks.internal.failure;

/** A handler that stores each row, so that it may be given one that could be sent later. */
public interface KeepsBadRows {}
