package dev.flinknative.cloudtasks.internal.failure;

import dev.flinknative.cloudtasks.internal.bridge.Detail;

/** A handler or a dead-letter queue that needs less than all of a bad row, so less is built. */
public interface UsesDetail {
    Detail detail();

    static Detail of(Object user) {
        return user instanceof UsesDetail ? ((UsesDetail) user).detail() : Detail.EVERYTHING;
    }
}
