package dev.flinknative.cloudtasks;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.flinknative.cloudtasks.internal.Sinks;
import dev.flinknative.cloudtasks.internal.bridge.Description;
import dev.flinknative.cloudtasks.internal.bridge.Field;
import dev.flinknative.cloudtasks.internal.bridge.Options;
import dev.flinknative.cloudtasks.internal.bridge.RowField;
import dev.flinknative.cloudtasks.internal.bridge.TaskRecord;
import dev.flinknative.cloudtasks.internal.element.ElementMapper;
import dev.flinknative.cloudtasks.internal.element.FieldReader;
import dev.flinknative.cloudtasks.internal.writer.SinkSpec;

import org.apache.flink.api.connector.sink2.Sink;
import org.jspecify.annotations.Nullable;

import java.time.Duration;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** Builds a sink. It needs a {@link #serializer}, and a {@link #queue} or a resolver. */
public final class CloudTasksSinkBuilder<T> {
    private final Options options = new Options();
    private final Map<Field, FieldReader<T, ?>> fields = new EnumMap<>(Field.class);
    private @Nullable CloudTasksSerializationSchema<? super T> serializer;
    private @Nullable DestinationResolver<? super T> resolver;

    private @Nullable Extractor<? super T, String> key;
    private @Nullable Extractor<? super T, Boolean> cancels;

    private @Nullable CloudTasksStagedOptions stagedOptions;
    private @Nullable CloudTasksBatchOptions batchOptions;
    private @Nullable BodySignature signature;
    private CloudTasksWriterOptions writerOptions = CloudTasksWriterOptions.builder().build();
    private FailureHandler failureHandler = FailureHandler.failJob();
    private CloudTasksDeliveryGuarantee guarantee = CloudTasksDeliveryGuarantee.AT_LEAST_ONCE;

    CloudTasksSinkBuilder() {}

    /** The queue of every task for which no resolver chooses another. */
    public CloudTasksSinkBuilder<T> queue(QueueDestination queue) {
        return option("queue", requireNonNull(queue, "queue").getName());
    }

    /** Chooses each element's queue. One client serves any number of them. */
    public CloudTasksSinkBuilder<T> destinationResolver(DestinationResolver<? super T> resolver) {
        this.resolver = requireNonNull(resolver, "resolver");
        return this;
    }

    /** Turns each element into a task. */
    public CloudTasksSinkBuilder<T> serializer(CloudTasksSerializationSchema<? super T> schema) {
        this.serializer = requireNonNull(schema, "schema");
        return this;
    }

    /**
     * Names each task by the SHA-256 of this id. While the queue remembers the name, a later task
     * with the same id counts as done and is not created. A null or empty id makes a bad row.
     */
    public CloudTasksSinkBuilder<T> taskIdExtractor(Extractor<? super T, String> extractor) {
        return reads(
                Field.TASK_ID,
                "taskIdExtractor()",
                extractor,
                (record, id) -> record.taskId = id.getBytes(UTF_8));
    }

    /** Puts many elements in one task. It cannot go with a task id or a lead time. */
    public CloudTasksSinkBuilder<T> batch(CloudTasksBatchOptions batchOptions) {
        this.batchOptions = requireNonNull(batchOptions, "batchOptions");
        return this;
    }

    /** Compresses each task's body. The size limit and the signature apply to the result. */
    public CloudTasksSinkBuilder<T> compression(BodyCompression compression) {
        return option("body.compression", compression);
    }

    /** Limits, retries and metrics. */
    public CloudTasksSinkBuilder<T> writerOptions(CloudTasksWriterOptions writerOptions) {
        this.writerOptions = requireNonNull(writerOptions, "writerOptions");
        return this;
    }

    /** What becomes of a bad row. The default is {@link FailureHandler#failJob}. */
    public CloudTasksSinkBuilder<T> failedTaskHandler(FailureHandler handler) {
        this.failureHandler = requireNonNull(handler, "handler");
        return this;
    }

    /**
     * Prints each request and bad row to standard output, and creates no task. It needs no
     * credentials, calls no failure handler, and writes no audit log. A source still commits its
     * offsets, so give it a consumer group or subscription of its own.
     */
    public CloudTasksSinkBuilder<T> dryRun(boolean dryRun) {
        return option("sink.dry-run", dryRun);
    }

    /**
     * Writes a line of JSON for each thing that happens to a task, to this folder on any of Flink's
     * file systems, such as {@code gs://bucket/audit}.
     */
    public CloudTasksSinkBuilder<T> auditPath(String folder) {
        return option("sink.audit.path", folder);
    }

    /** The default is at-least-once. */
    public CloudTasksSinkBuilder<T> deliveryGuarantee(CloudTasksDeliveryGuarantee guarantee) {
        this.guarantee = requireNonNull(guarantee, "guarantee");
        return this;
    }

    /** The settings of exactly-once. */
    public CloudTasksSinkBuilder<T> stagedOptions(CloudTasksStagedOptions stagedOptions) {
        this.stagedOptions = requireNonNull(stagedOptions, "stagedOptions");
        return this;
    }

    /** Holds each task in Flink's state until this long before its schedule time. */
    public CloudTasksSinkBuilder<T> leadTime(Duration leadTime) {
        return option("sink.schedule.lead-time", leadTime);
    }

    /**
     * With {@link #leadTime}, lets an element replace the held task of the same key. An element
     * that the serializer skips, or that has no schedule time, cancels it. A null key makes a bad
     * row.
     */
    public CloudTasksSinkBuilder<T> keyExtractor(Extractor<? super T, String> extractor) {
        this.key = requireNonNull(extractor, "extractor");
        return this;
    }

    /** With {@link #keyExtractor}, tells which elements cancel their key's held task. */
    public CloudTasksSinkBuilder<T> cancelWhen(Extractor<? super T, Boolean> condition) {
        this.cancels = requireNonNull(condition, "condition");
        return this;
    }

    /**
     * Required with {@link #keyExtractor}: makes one task of each key and schedule time, for good.
     * An element whose time is further back than this makes no task and cancels its key's held one,
     * and the sink remembers each release until this long after its schedule time.
     */
    public CloudTasksSinkBuilder<T> maxLateness(Duration maxLateness) {
        return option("sink.schedule.max-lateness", maxLateness);
    }

    /**
     * With {@link #keyExtractor}, makes a task so long before an element's schedule time, for each
     * of these. They are whole seconds, and may be zero. Of those that are past, only the latest is
     * sent.
     */
    public CloudTasksSinkBuilder<T> before(Duration... durations) {
        return option("sink.schedule.before", durations);
    }

    /**
     * With {@link #keyExtractor}, makes a task at each time of a five-field cron text, such as
     * {@code 0 9 * * MON}, until the key is cancelled. A schedule time is the earliest start.
     */
    public CloudTasksSinkBuilder<T> repeat(String cron) {
        return option("sink.schedule.repeat", cron);
    }

    /** Gives each element its own cron text. Null means the fixed one, or else a single task. */
    public CloudTasksSinkBuilder<T> repeat(Extractor<? super T, String> cron) {
        return reads(Field.REPEAT, "repeat()", cron, (record, text) -> record.repeat = text);
    }

    /** The IANA zone that a cron text is read in. The default is UTC. */
    public CloudTasksSinkBuilder<T> timeZone(ZoneId zone) {
        boolean isUtc = requireNonNull(zone, "zone").equals(ZoneOffset.UTC);
        return option("sink.schedule.time-zone", isUtc ? "UTC" : zone.getId());
    }

    /** Gives each element its own zone, such as {@code Europe/Berlin}. Null means the fixed one. */
    public CloudTasksSinkBuilder<T> timeZone(Extractor<? super T, String> zone) {
        return reads(Field.TIME_ZONE, "timeZone()", zone, (record, name) -> record.timeZone = name);
    }

    /**
     * With {@link #keyExtractor}, lets later elements put a key's task off by at most this much
     * beyond the time that it was first held for.
     */
    public CloudTasksSinkBuilder<T> maxDelay(Duration maxDelay) {
        return option("sink.schedule.max-delay", maxDelay);
    }

    /**
     * With {@link #keyExtractor}, leaves the sink's uid out of task names, so that sinks with the
     * same queue, key, URL and schedule time make one task. The default is false.
     */
    public CloudTasksSinkBuilder<T> sharedTaskNames(boolean shared) {
        return option("sink.schedule.shared-task-names", shared);
    }

    /**
     * Makes a task for any other host a bad row. {@code *.example.com} covers subdomains, and
     * {@code *} every host. It is required where elements choose the URL that a token or secret
     * goes to.
     */
    public CloudTasksSinkBuilder<T> allowedHosts(String... hosts) {
        return option("http.allowed-hosts", String.join(",", List.of(hosts)));
    }

    /**
     * Adds a header to every HTTP task as it is sent, so that its value is in no job graph, log,
     * checkpoint or dead letter. Whoever may read the queue's tasks can see it.
     *
     * @param source {@code env:VARIABLE} or {@code file:PATH}, read on the TaskManager. A file that
     *     changes is read again.
     */
    public CloudTasksSinkBuilder<T> secretHeader(String name, String source) {
        return option("http.secret-headers." + requireNonNull(name, "name"), source);
    }

    /** Signs the body of every HTTP task. */
    public CloudTasksSinkBuilder<T> signature(BodySignature signature) {
        this.signature = requireNonNull(signature, "signature");
        return this;
    }

    /**
     * Gives each element its own key for the {@link #signature}, in UTF-8. Null means the
     * signature's key, and is a bad row without one.
     */
    public CloudTasksSinkBuilder<T> signingKeyExtractor(Extractor<? super T, String> extractor) {
        return reads(
                Field.SIGNING_KEY,
                "signingKeyExtractor()",
                extractor,
                (record, key) -> record.signingKey = key.getBytes(UTF_8));
    }

    /** A key file on the TaskManagers, in place of Application Default Credentials. */
    public CloudTasksSinkBuilder<T> serviceAccountKeyFile(String path) {
        return option("service-account-key-file", path);
    }

    /** Creates tasks as this service account, which the credentials must be allowed to become. */
    public CloudTasksSinkBuilder<T> impersonateServiceAccount(String email) {
        return option("impersonate-service-account", email);
    }

    /** Another TLS endpoint than Google's global one, as {@code host} or {@code host:port}. */
    public CloudTasksSinkBuilder<T> endpoint(String endpoint) {
        return option("endpoint", endpoint);
    }

    /** An emulator's {@code host:port}, which is called in plaintext and without credentials. */
    public CloudTasksSinkBuilder<T> emulatorEndpoint(String endpoint) {
        return option("emulator-endpoint", endpoint);
    }

    /**
     * Returns the sink, for {@code DataStream.sinkTo}. Later changes to this builder leave it
     * alone.
     *
     * @throws IllegalArgumentException for a mistake in the settings
     */
    public Sink<T> build() {
        if (serializer == null) {
            throw new IllegalArgumentException(
                    "The sink has no serializer. Call serializer(), for example with"
                            + " CloudTasksSerializationSchema.httpTarget(url).withBody(schema).");
        }
        require(
                stagedOptions == null || guarantee == CloudTasksDeliveryGuarantee.EXACTLY_ONCE,
                "stagedOptions() needs deliveryGuarantee(EXACTLY_ONCE)");
        require(cancels == null || key != null, "cancelWhen() needs keyExtractor()");
        Options all =
                new Options()
                        .setAll(options)
                        .setAll(writerOptions.options)
                        .set("sink.delivery-guarantee", guarantee);
        if (stagedOptions != null) {
            all.setAll(stagedOptions.options);
        }
        if (batchOptions != null) {
            all.setAll(batchOptions.options);
        }
        if (signature != null) {
            all.setAll(signature.options);
        }
        return Sinks.of(
                new SinkSpec(all, describe(), failureHandler, Task::new),
                new ElementMapper<>(
                        serializer,
                        taskReader(serializer),
                        resolver,
                        fields.values(),
                        key,
                        cancels));
    }

    private Description describe() {
        Description description = new Description();
        description.dataStream = true;
        if (serializer instanceof Target) {
            ((Target<?, ?>) serializer).describeTo(description);
        }
        fields.values().forEach(reader -> description.rowFields.add(reader.field));
        if (resolver != null) {
            description.rowFields.add(new RowField(Field.QUEUE, "destinationResolver()"));
        }
        if (key != null) {
            description.rowFields.add(new RowField(Field.KEY, "keyExtractor()"));
        }
        return description;
    }

    /** A target's records leave its fixed parts out, since the description has them. */
    private static <T> ElementMapper.TaskReader<T> taskReader(
            CloudTasksSerializationSchema<? super T> schema) {
        if (schema instanceof Target) {
            Target<? super T, ?> target = (Target<? super T, ?>) schema;
            return (element, unreadable) -> target.read(element, new TaskRecord(), unreadable);
        }
        return (element, unreadable) -> {
            Task task = schema.serialize(element);
            return task == null ? null : task.toRecord();
        };
    }

    private <R> CloudTasksSinkBuilder<T> reads(
            Field field,
            String source,
            Extractor<? super T, R> extractor,
            FieldReader.Setter<R> setter) {
        fields.put(field, new FieldReader<>(field, source, extractor, setter));
        return this;
    }

    private CloudTasksSinkBuilder<T> option(String key, Object value) {
        options.set(key, value);
        return this;
    }

    private static void require(boolean met, String rule) {
        if (!met) {
            throw new IllegalArgumentException(rule + ". Use both or neither.");
        }
    }
}
