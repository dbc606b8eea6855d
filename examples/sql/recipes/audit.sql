-- Asks the audit log of a table whose PRIMARY KEY is (user_id, appointment_id).

SET 'execution.runtime-mode' = 'batch';

SET 'sql-client.execution.result-mode' = 'tableau';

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
CREATE VIEW reminders AS
SELECT
  JSON_VALUE(`key`, '$[0]') AS user_id,
  JSON_VALUE(`key`, '$[1]') AS appointment_id,
  scheduleTime,
  CASE
    WHEN task IS NULL THEN event
    WHEN scheduleTime > CURRENT_TIMESTAMP THEN 'queued'
    ELSE 'sent'
  END AS status,
  task
FROM (
  SELECT *,
    ROW_NUMBER() OVER (
      PARTITION BY sink, `key`, scheduleTime ORDER BY CASE WHEN task IS NULL THEN 1 ELSE 0 END, `time` DESC) AS place,
    MAX(CASE WHEN event IN ('held', 'cancelled') THEN `time` END) OVER (PARTITION BY sink, `key`) AS last_change
  FROM audit
  WHERE `key` IS NOT NULL)
WHERE place = 1 AND (event <> 'held' OR `time` = last_change);

SELECT * FROM reminders WHERE user_id = '42' AND status IN ('held', 'queued');

SELECT * FROM reminders WHERE appointment_id = '7';
