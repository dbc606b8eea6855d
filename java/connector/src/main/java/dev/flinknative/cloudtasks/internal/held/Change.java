package dev.flinknative.cloudtasks.internal.held;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.flinknative.cloudtasks.internal.bridge.HoldEvent;

import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.api.java.tuple.Tuple2;
import org.jspecify.annotations.Nullable;

import java.util.Arrays;

/**
 * What flows from the rows to the writer: a state key and that key's new {@link HeldTask}, or
 * {@link #NO_TASK}. Unaligned checkpoints store it, so it is a type whose serializer is Flink's.
 */
final class Change {
    static final byte[] NO_TASK = {};

    /** No task either, but a row for the key may follow. Only the hold operator gets it. */
    static final byte[] UPDATE_BEFORE = {0};

    /** That row has come and is bad, so the key's task stays. Likewise. */
    static final byte[] BAD_UPDATE = {1};

    static final TypeInformation<String> KEY_TYPE = Types.STRING;
    static final TypeInformation<Tuple2<String, byte[]>> TYPE =
            Types.TUPLE(KEY_TYPE, PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO);

    /** What a state key starts with if it is that of a row's key. */
    private static final String ROWS_KEY = "k";

    // No state key starts like these.
    private static final String DRAIN = "drain ";
    private static final String NEWS = "news ";

    private Change() {}

    static String stateKey(byte[] rowsKey) {
        return ROWS_KEY + new String(rowsKey, ISO_8859_1);
    }

    /** Whether later rows can have this state key too. */
    static boolean isRowsKey(String stateKey) {
        return stateKey.startsWith(ROWS_KEY);
    }

    /** Tells the writer that all of a subtask's held tasks follow. */
    static Tuple2<String, byte[]> drain(long tasks) {
        return Tuple2.of(DRAIN + tasks, NO_TASK);
    }

    static boolean startsDrain(Tuple2<String, byte[]> change) {
        return change.f0.startsWith(DRAIN);
    }

    static long tasksToDrain(Tuple2<String, byte[]> change) {
        return Long.parseLong(change.f0.substring(DRAIN.length()));
    }

    /** Tells the writer what has happened to a task, which it is not to create. */
    static Tuple2<String, byte[]> news(HoldEvent event, HeldTask task) {
        return Tuple2.of(NEWS + event.name(), task.encode());
    }

    static @Nullable HoldEvent event(Tuple2<String, byte[]> change) {
        return change.f0.startsWith(NEWS)
                ? HoldEvent.valueOf(change.f0.substring(NEWS.length()))
                : null;
    }

    static boolean hasTask(Tuple2<String, byte[]> change) {
        return change.f1.length > UPDATE_BEFORE.length;
    }

    static boolean is(byte[] marker, Tuple2<String, byte[]> change) {
        return Arrays.equals(marker, change.f1);
    }

    static final class StateKey implements KeySelector<Tuple2<String, byte[]>, String> {
        private static final long serialVersionUID = 1L;

        @Override
        public String getKey(Tuple2<String, byte[]> change) {
            return change.f0;
        }
    }
}
