-- The types that `schedule-time` takes. These times are past, so each task runs at once.

SET 'table.local-time-zone' = 'Asia/Tokyo';

CREATE TABLE calls (label STRING) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/webhooks',
  'emulator-endpoint' = 'localhost:8123',
  'http.url' = 'http://localhost:8080/calls',
  'http.headers.Content-Type' = 'text/plain',
  'format' = 'raw',
  'sink.failure-policy' = 'dead-letter',
  'sink.dead-letter.path' = 'file:///tmp/dead-letters'
);

CREATE TABLE at_instant (due TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time') LIKE calls;
CREATE TABLE at_local_time (due TIMESTAMP(6) METADATA FROM 'schedule-time') LIKE calls;
CREATE TABLE at_date (due DATE METADATA FROM 'schedule-time') LIKE calls;
CREATE TABLE at_text (due STRING METADATA FROM 'schedule-time') LIKE calls;

INSERT INTO at_instant VALUES ('instant', TO_TIMESTAMP_LTZ(1772366400000, 3));
INSERT INTO at_local_time VALUES ('local time', TIMESTAMP '2026-03-01 12:00:00');
INSERT INTO at_date VALUES ('date', DATE '2026-03-01');
INSERT INTO at_text VALUES
  ('text', '2026-03-01 12:00:00'),
  ('UTC', '2026-03-01T12:00:00Z'),
  ('offset', '2026-03-01T12:00:00.250+05:30'),
  ('no such day', '2026-02-30T12:00:00Z'),
  ('no time', 'tomorrow');
