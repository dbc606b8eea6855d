package dev.flinknative.cloudtasks.table;

import dev.flinknative.cloudtasks.internal.workaround.JobInserts;

import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.factories.DynamicTableSinkFactory;

import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** The {@code cloud-tasks} connector. */
@Internal
public final class CloudTasksTableFactory implements DynamicTableSinkFactory {
    @Override
    public String factoryIdentifier() {
        return "cloud-tasks";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return options(option -> true);
    }

    @Override
    public Set<ConfigOption<?>> forwardOptions() {
        return options(option -> option.tuning);
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        JobInserts.startJob();
        try {
            return new CloudTasksTableSink(new TableDefinition(context));
        } catch (RuntimeException e) {
            return new RefusedTableSink(context, e);
        }
    }

    private static Set<ConfigOption<?>> options(Predicate<Option> wanted) {
        return Option.ALL.stream()
                .filter(wanted)
                .map(Option::toConfigOption)
                .collect(Collectors.toSet());
    }
}
