apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: reminders
  namespace: default
spec:
  # Give each build a new tag: the operator upgrades only when this file changes.
  image: us-central1-docker.pkg.dev/my-project/flink/reminders:1
  flinkVersion: v2_3
  # The operator starts the image's standalone-job, which needs no job jar.
  mode: standalone
  serviceAccount: reminders
  job:
    entryClass: org.apache.flink.table.runtime.application.SqlDriver
    args: [--scriptUri, "file:///opt/flink/sql/reminders.sql"]
    parallelism: 2
    # The default, stateless, drops every held task at the first upgrade.
    upgradeMode: savepoint
    allowNonRestoredState: false
  flinkConfiguration:
    execution.checkpointing.interval: 30 s
    execution.checkpointing.dir: gs://my-bucket/reminders/checkpoints
    execution.checkpointing.savepoint-dir: gs://my-bucket/reminders/savepoints
    execution.checkpointing.externalized-checkpoint-retention: RETAIN_ON_CANCELLATION
    execution.checkpointing.incremental: "true"
    state.backend.type: rocksdb
    # Without these two, a JobManager's new pod would not find the latest checkpoint.
    high-availability.type: kubernetes
    high-availability.storageDir: gs://my-bucket/reminders/high-availability
    taskmanager.numberOfTaskSlots: "2"
    metrics.reporter.prometheus.factory.class: org.apache.flink.metrics.prometheus.PrometheusReporterFactory
    metrics.reporter.prometheus.port: "9249"
  jobManager:
    resource: {cpu: 1, memory: 2048m}
  taskManager:
    resource: {cpu: 1, memory: 2048m}
  podTemplate:
    spec:
      containers:
        - name: flink-main-container
          ports:
            - {name: metrics, containerPort: 9249}
