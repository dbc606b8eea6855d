CREATE TABLE input (id STRING, note STRING, due STRING, url STRING) WITH (
  'connector' = 'filesystem', 'path' = '/tmp/input', 'format' = 'csv', 'source.monitor-interval' = '200 ms');
CREATE TABLE reminders (
  id STRING, note STRING, due STRING METADATA FROM 'schedule-time', url STRING METADATA,
  PRIMARY KEY (id) NOT ENFORCED
) WITH (
  'connector' = 'cloud-tasks', 'emulator-endpoint' = 'localhost:8123', 'format' = 'csv',
  'queue' = 'projects/test-project/locations/us-central1/queues/rows',
  'http.oidc.service-account-email' = 'invoker@test-project.iam.gserviceaccount.com',
  'sink.failure-policy' = 'dead-letter', 'sink.dead-letter.path' = 'letters',
  'sink.schedule.lead-time' = '1 h');
EXECUTE STATEMENT SET BEGIN INSERT INTO reminders SELECT * FROM input WHERE note = 'first'; INSERT INTO reminders SELECT * FROM input WHERE note = 'second'; END;
