-- Tells from an audit log what became of each key's tasks.

SET 'execution.runtime-mode' = 'batch';

SET 'sql-client.execution.result-mode' = 'tableau';

SET 'table.display.max-column-width' = '64';

CREATE TABLE audit (
  `time`       STRING,
  sink         STRING,
  event        STRING,
  `key`        STRING,
  scheduleTime TIMESTAMP_LTZ(6),
  task         STRING
) WITH (
  'connector' = 'filesystem',
  'path' = 'file:///tmp/audit',
  'format' = 'json',
  'json.timestamp-format.standard' = 'ISO-8601'
);

-- One row for each key and schedule time. A restart repeats lines, and leaves some that it has undone. So a task that
-- exists beats any other line, the latest line beats the rest, and a later 'held' or 'cancelled' ends a key's 'held'.
CREATE VIEW task_status AS
SELECT
  `key`,
  scheduleTime,
  CASE
    WHEN task IS NULL THEN event
    WHEN scheduleTime > CURRENT_TIMESTAMP THEN 'queued'
    ELSE 'sent'
  END AS status,
  REGEXP_EXTRACT(task, '([^/]+)$') AS task_name
FROM (
  SELECT *,
    ROW_NUMBER() OVER (
      PARTITION BY sink, `key`, scheduleTime ORDER BY CASE WHEN task IS NULL THEN 1 ELSE 0 END, `time` DESC) AS place,
    MAX(CASE WHEN event IN ('held', 'cancelled') THEN `time` END) OVER (PARTITION BY sink, `key`) AS last_change
  FROM audit
  WHERE `key` IS NOT NULL)
WHERE place = 1 AND (event <> 'held' OR `time` = last_change);

-- For PRIMARY KEY (user_id, appointment_id). For a key of one column, write WHERE `key` = 'b-1'.
SELECT * FROM task_status WHERE JSON_VALUE(`key`, '$[0]') = '42' AND status IN ('held', 'queued');

SELECT * FROM task_status WHERE JSON_VALUE(`key`, '$[1]') = '7';
