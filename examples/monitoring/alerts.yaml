# Prometheus rules for jobs with a Cloud Tasks sink. Scrape the JobManager and every TaskManager.
#
# The sink's work ends when a task exists, so nothing here fires when a handler fails. For that, alert in
# Cloud Monitoring on cloudtasks.googleapis.com/queue/task_attempt_count with a response_code other than ok.
groups:
  - name: cloud-tasks-sink
    rules:
      # A job that is down exports nothing, so this looks for a sink in the last day. Silence it when you retire a job.
      # Keep the window of five minutes above your longest checkpoint interval.
      - alert: CloudTasksJobStalled
        expr: |
          group by (job_name) (last_over_time(flink_taskmanager_job_task_operator_oldestTaskAgeMillis[1d]))
          unless
          sum by (job_name) (increase(flink_jobmanager_job_numberOfCompletedCheckpoints[5m])) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job_name }} is down or completes no checkpoints."
          description: Read the job's latest exception. Restore it with its state before its lead time runs out.

      # The sink gives up after sink.recovery.timeout, 5 minutes by default. Under exactly-once a task also
      # waits for its checkpoint, so add the interval to the two minutes.
      - alert: CloudTasksNotCreated
        expr: |
          max by (job_name, operator_name, destination) (flink_taskmanager_job_task_operator_destination_oldestTaskAgeMillis) > 120000
          or on (job_name, operator_name)
          max by (job_name, operator_name) (flink_taskmanager_job_task_operator_oldestTaskAgeMillis) > 120000
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job_name }} has waited over 2 minutes to create a task{{ with $labels.destination }} in {{ . }}{{ end }}."
          description: The TaskManager's log has the service's answer. Check the queue, the job's roles and the quota.

      # Flink exports this counter as a gauge, and each restart begins a new series of it.
      # increase() misses what a series counted before its first scrape, which the second part catches.
      - alert: CloudTasksBadRows
        expr: |
          group by (job_name, operator_name) (
            increase(flink_taskmanager_job_task_operator_rowsSendErrors[15m]) > 0
            or (
              max_over_time(flink_taskmanager_job_task_operator_rowsSendErrors[15m]) > 0
              unless last_over_time(flink_taskmanager_job_task_operator_rowsSendErrors[1h] offset 15m)
            )
          )
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job_name }} had rows that made no task, in {{ $labels.operator_name }}."
          description: The dead letters or the TaskManager's log give the reason. Correct it, and send the letters again.

      # Keep the five minutes well below your shortest sink.schedule.lead-time.
      - alert: CloudTasksReleasedLate
        expr: |
          max by (job_name, operator_name) (
            flink_taskmanager_job_task_operator_handOverDelayMillis > 300000
            and flink_taskmanager_job_task_operator_timeToNextHandOverMillis == 0
          )
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job_name }} is over 5 minutes behind with held tasks, in {{ $labels.operator_name }}."
          description: Tasks run late once the delay passes the lead time. Look for backpressure, a rate limit or a slow queue.
