package dev.flinknative.cloudtasks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinknative.cloudtasks.internal.workaround.NextTimer;
import dev.flinknative.cloudtasks.internal.workaround.PersistedColumns;

import org.apache.flink.streaming.api.operators.InternalTimerService;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.table.connector.ChangelogMode;
import org.junit.jupiter.api.Test;

import java.lang.reflect.Proxy;
import java.util.List;

/** On the oldest Flink, whose planner has the fault. */
class WorkaroundsTest {
    private static final List<Column> COLUMNS = List.of(Column.physical("id", DataTypes.INT()));

    @Test
    void timerServiceOfAnotherKindHasNoNextTimer() {
        Object timers =
                Proxy.newProxyInstance(
                        getClass().getClassLoader(),
                        new Class<?>[] {InternalTimerService.class},
                        (proxy, method, arguments) -> null);

        assertThat(new NextTimer((InternalTimerService<?>) timers).millis())
                .isEqualTo(NextTimer.NONE);
    }

    @Test
    void schemaIsLeftAloneUnlessThePlanCanHaveAMaterializerWithMetadata() {
        ResolvedSchema keyed =
                new ResolvedSchema(
                        COLUMNS, List.of(), UniqueConstraint.primaryKey("key", List.of("id")));

        assertThat(PersistedColumns.installIfNeeded(keyed, COLUMNS, ChangelogMode.insertOnly()))
                .isNull();
        assertThat(PersistedColumns.installIfNeeded(keyed, List.of(), ChangelogMode.all()))
                .isNull();
        assertThat(
                        PersistedColumns.installIfNeeded(
                                ResolvedSchema.of(COLUMNS), COLUMNS, ChangelogMode.all()))
                .isNull();
        assertThat(keyed.getColumns()).isNotInstanceOf(PersistedColumns.class);
        assertThat(PersistedColumns.installIfNeeded(keyed, COLUMNS, ChangelogMode.all()))
                .isSameAs(keyed.getColumns());
    }
}
