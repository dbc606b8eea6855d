# Run with: promtool test rules alerts-test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a job that is gone fires for a day
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_oldestTaskAgeMillis{job_name="shop", operator_name="reminders:_Writer"}'
        values: 0x20 stale
      - series: 'flink_jobmanager_job_numberOfCompletedCheckpoints{job_name="shop"}'
        values: 0+2x20 stale
    alert_rule_test:
      - {alertname: CloudTasksJobStalled, eval_time: 25m}
      - alertname: CloudTasksJobStalled
        eval_time: 31m
        exp_alerts: &stalled
          - exp_labels: {severity: critical, job_name: shop}
            exp_annotations:
              summary: "shop is down or completes no checkpoints."
              description: Read the job's latest exception. Restore it with its state before its lead time runs out.
      - {alertname: CloudTasksJobStalled, eval_time: 23h, exp_alerts: *stalled}
      - {alertname: CloudTasksJobStalled, eval_time: 25h}

  - name: a job that runs without completing checkpoints fires, unless it has no sink
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_oldestTaskAgeMillis{job_name="shop", operator_name="reminders:_Writer"}'
        values: 0x40
      - series: 'flink_jobmanager_job_numberOfCompletedCheckpoints{job_name="shop"}'
        values: 0+2x20 40x20
      - series: 'flink_jobmanager_job_numberOfCompletedCheckpoints{job_name="other"}'
        values: 7x40
    alert_rule_test:
      - {alertname: CloudTasksJobStalled, eval_time: 20m}
      - {alertname: CloudTasksJobStalled, eval_time: 31m, exp_alerts: *stalled}

  - name: an upgrade of four minutes, after which checkpoints count from zero, is quiet
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_oldestTaskAgeMillis{job_name="shop", operator_name="reminders:_Writer"}'
        values: 0x20 stale _x3 0x20
      - series: 'flink_jobmanager_job_numberOfCompletedCheckpoints{job_name="shop", job_id="old"}'
        values: 100+2x20 stale
      - series: 'flink_jobmanager_job_numberOfCompletedCheckpoints{job_name="shop", job_id="new"}'
        values: _x25 0+2x20
    alert_rule_test:
      - {alertname: CloudTasksJobStalled, eval_time: 26m}
      - {alertname: CloudTasksJobStalled, eval_time: 30m}
      - {alertname: CloudTasksJobStalled, eval_time: 40m}

  - name: a slow queue fires once, with its name
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_oldestTaskAgeMillis{job_name="shop", operator_name="reminders:_Writer"}'
        values: 0+60000x3 0
      - series: 'flink_taskmanager_job_task_operator_destination_oldestTaskAgeMillis{job_name="shop", operator_name="reminders:_Writer", destination="slow"}'
        values: 0+60000x3 0
      - series: 'flink_taskmanager_job_task_operator_destination_oldestTaskAgeMillis{job_name="shop", operator_name="reminders:_Writer", destination="fast"}'
        values: 1500x4
    alert_rule_test:
      - {alertname: CloudTasksNotCreated, eval_time: 2m}
      - alertname: CloudTasksNotCreated
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, job_name: shop, operator_name: "reminders:_Writer", destination: slow}
            exp_annotations:
              summary: "shop has waited over 2 minutes to create a task in slow."
              description: The TaskManager's log has the service's answer. Check the queue, the job's roles and the quota.
      - {alertname: CloudTasksNotCreated, eval_time: 4m}

  - name: an old task fires when no queue is named
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_oldestTaskAgeMillis{job_name="shop", operator_name="reminders:_Writer"}'
        values: 0+60000x3
    alert_rule_test:
      - {alertname: CloudTasksNotCreated, eval_time: 2m}
      - alertname: CloudTasksNotCreated
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, job_name: shop, operator_name: "reminders:_Writer"}
            exp_annotations:
              summary: "shop has waited over 2 minutes to create a task."
              description: The TaskManager's log has the service's answer. Check the queue, the job's roles and the quota.

  - name: a bad row fires for a quarter of an hour
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_rowsSendErrors{job_name="shop", operator_name="reminders:_Writer"}'
        values: 0x29 1x30
    alert_rule_test:
      - {alertname: CloudTasksBadRows, eval_time: 5m}
      - {alertname: CloudTasksBadRows, eval_time: 29m}
      - alertname: CloudTasksBadRows
        eval_time: 30m
        exp_alerts: &bad
          - exp_labels: {severity: warning, job_name: shop, operator_name: "reminders:_Writer"}
            exp_annotations:
              summary: "shop had rows that made no task, in reminders:_Writer."
              description: The dead letters or the TaskManager's log give the reason. Correct it, and send the letters again.
      - {alertname: CloudTasksBadRows, eval_time: 43m, exp_alerts: *bad}
      - {alertname: CloudTasksBadRows, eval_time: 46m}

  - name: a bad row between a restart and the next scrape fires
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_rowsSendErrors{job_name="shop", operator_name="reminders:_Writer", task_attempt_num="0"}'
        values: 5x29 stale
      - series: 'flink_taskmanager_job_task_operator_rowsSendErrors{job_name="shop", operator_name="reminders:_Writer", task_attempt_num="1"}'
        values: _x30 1x30
    alert_rule_test:
      - {alertname: CloudTasksBadRows, eval_time: 29m}
      - {alertname: CloudTasksBadRows, eval_time: 30m, exp_alerts: *bad}
      - {alertname: CloudTasksBadRows, eval_time: 46m}

  - name: old bad rows are quiet after missed scrapes and after a restart
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_rowsSendErrors{job_name="shop", operator_name="reminders:_Writer", task_attempt_num="0"}'
        values: 5x19 stale _x6 5x22 stale
      - series: 'flink_taskmanager_job_task_operator_rowsSendErrors{job_name="shop", operator_name="reminders:_Writer", task_attempt_num="1"}'
        values: _x50 0x10
    alert_rule_test:
      - {alertname: CloudTasksBadRows, eval_time: 28m}
      - {alertname: CloudTasksBadRows, eval_time: 40m}
      - {alertname: CloudTasksBadRows, eval_time: 55m}

  - name: releases that fall behind fire until none is overdue, though the last one left late
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_handOverDelayMillis{job_name="shop", operator_name="reminders:_Hold", subtask_index="0"}'
        values: 0+60000x10 600000x10
      - series: 'flink_taskmanager_job_task_operator_timeToNextHandOverMillis{job_name="shop", operator_name="reminders:_Hold", subtask_index="0"}'
        values: 0x10 3600000x10
      - series: 'flink_taskmanager_job_task_operator_timeToNextHandOverMillis{job_name="shop", operator_name="reminders:_Hold", subtask_index="1"}'
        values: -1x20
    alert_rule_test:
      - {alertname: CloudTasksReleasedLate, eval_time: 7m}
      - alertname: CloudTasksReleasedLate
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, job_name: shop, operator_name: "reminders:_Hold"}
            exp_annotations:
              summary: "shop is over 5 minutes behind with held tasks, in reminders:_Hold."
              description: Tasks run late once the delay passes the lead time. Look for backpressure, a rate limit or a slow queue.
      - {alertname: CloudTasksReleasedLate, eval_time: 12m}
