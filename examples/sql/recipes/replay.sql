-- Sends dead letters again, once their queue exists and admits the job.

CREATE TABLE dead_letters (
  `time`  STRING,
  code    STRING,
  reason  STRING,
  sink    STRING,
  queue   STRING,
  taskId  STRING,
  `key`   STRING,
  taskIdBytes     BYTES,
  signatureHeader STRING,
  request ROW<task ROW<
    name             STRING,
    scheduleTime     TIMESTAMP_LTZ(6),
    dispatchDeadline STRING,
    retryConfig      ROW<maxAttempts INT, maxRetryDuration STRING>,
    httpRequest      ROW<url STRING, httpMethod STRING, headers MAP<STRING, STRING>, body BYTES>>>,
  file_name STRING METADATA FROM 'file.name'
) WITH (
  'connector' = 'filesystem',
  'path' = 'file:///tmp/dead-letters',
  'format' = 'json',
  'json.timestamp-format.standard' = 'ISO-8601'
);

-- A letter that has a code and no signatureHeader does not say whether its table signed, and fails this job.
-- Replace 'unknown' in this view by that table's signature header, or by '' if it had none.
CREATE VIEW letters AS
SELECT *, COALESCE(signatureHeader, CASE WHEN code IS NULL THEN '' ELSE 'unknown' END) AS signed_in FROM dead_letters;

-- Add the first table's token, secret headers, allowed hosts and `task.retry.*` options.
CREATE TABLE resent (
  body          BYTES,
  queue         STRING METADATA,
  url           STRING METADATA,
  http_method   STRING METADATA FROM 'http-method',
  headers       MAP<STRING, STRING> METADATA,
  due           TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time',
  deadline      INT METADATA FROM 'dispatch-deadline-seconds',
  max_attempts  INT METADATA FROM 'retry-max-attempts',
  max_duration  INT METADATA FROM 'retry-max-duration-seconds',
  task_id       BYTES METADATA FROM 'task-id'
) WITH (
  'connector' = 'cloud-tasks',
  'emulator-endpoint' = 'localhost:8123',
  'format' = 'raw'
);

INSERT INTO resent
SELECT
  d.request.task.httpRequest.body,
  CASE signed_in WHEN 'unknown' THEN 'say in the view whether this table signed' ELSE queue END,
  d.request.task.httpRequest.url,
  d.request.task.httpRequest.httpMethod,
  d.request.task.httpRequest.headers,
  d.request.task.scheduleTime,
  CAST(REGEXP_EXTRACT(d.request.task.dispatchDeadline, '\d+', 0) AS INT),
  d.request.task.retryConfig.maxAttempts,
  CAST(REGEXP_EXTRACT(d.request.task.retryConfig.maxRetryDuration, '\d+', 0) AS INT),
  COALESCE(taskIdBytes, CAST(COALESCE(taskId, d.request.task.name, file_name || `time` || reason) AS BYTES))
FROM letters AS d
WHERE (signed_in = '' OR signed_in = 'unknown' OR d.request.task.httpRequest.headers[signed_in] IS NOT NULL)
  AND (code IN ('queue-not-found', 'queue-denied') OR code IS NULL AND reason LIKE '%The queue was not found%');
