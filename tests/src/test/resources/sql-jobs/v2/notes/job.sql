CREATE TABLE input (note STRING, due STRING, id BYTES) WITH (
  'connector' = 'filesystem', 'path' = '/tmp/input', 'format' = 'csv', 'source.monitor-interval' = '200 ms');
CREATE TABLE notes (
  note STRING, due STRING METADATA FROM 'schedule-time', id BYTES METADATA FROM 'task-id',
  queue STRING METADATA VIRTUAL
) WITH (
  'connector' = 'cloud-tasks', 'emulator-endpoint' = 'localhost:8123', 'format' = 'raw',
  'queue' = 'projects/test-project/locations/us-central1/queues/rows', 'http.url' = 'https://example.com/');
INSERT INTO notes SELECT * FROM input;
