-- A Firebase task function, a workflow and a Cloud Run job as targets.

CREATE TABLE firebase_reminders (
  id   STRING,
  data ROW<customer STRING, items INT>,
  due  TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time',
  PRIMARY KEY (id) NOT ENFORCED
) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/remind',
  'emulator-endpoint' = 'localhost:8123',
  'http.url' = 'https://us-central1-my-project.cloudfunctions.net/remind',
  'http.oidc.service-account-email' = 'invoker@my-project.iam.gserviceaccount.com',
  'http.headers.Content-Type' = 'application/json',
  'format' = 'json',
  'body.exclude-columns' = 'id',
  'sink.schedule.lead-time' = '10 min',
  'sink.schedule.max-lateness' = '1 d'
);

INSERT INTO firebase_reminders VALUES ('cart-7', ROW('ada', 2), CURRENT_TIMESTAMP + INTERVAL '1' DAY);

CREATE TABLE workflow_executions (argument STRING) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/webhooks',
  'emulator-endpoint' = 'localhost:8123',
  'http.url' = 'https://workflowexecutions.googleapis.com/v1/projects/my-project/locations/us-central1/workflows/refund/executions',
  'http.oauth.service-account-email' = 'invoker@my-project.iam.gserviceaccount.com',
  'http.headers.Content-Type' = 'application/json',
  'format' = 'json'
);

INSERT INTO workflow_executions SELECT JSON_OBJECT('order' VALUE 'o-7');

CREATE TABLE job_runs (
  overrides ROW<containerOverrides ARRAY<ROW<args ARRAY<STRING>>>>
) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/webhooks',
  'emulator-endpoint' = 'localhost:8123',
  'http.url' = 'https://run.googleapis.com/v2/projects/my-project/locations/us-central1/jobs/export:run',
  'http.oauth.service-account-email' = 'invoker@my-project.iam.gserviceaccount.com',
  'http.headers.Content-Type' = 'application/json',
  'format' = 'json'
);

INSERT INTO job_runs SELECT ROW(ARRAY[ROW(ARRAY['--tenant', tenant])]) FROM (VALUES 'acme') AS exports (tenant);
