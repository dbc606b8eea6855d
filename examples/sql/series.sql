-- Several reminders before an event, a recurring task and a debounced one. As written it uses an emulator:
--   cloud-tasks-emulator --port 8123 --initial-queue projects/my-project/locations/us-central1/queues/webhooks

-- These stand in for streams. Since they end, the held tasks are then created at once, with their times.
CREATE VIEW bookings AS SELECT 'b-1' AS id, TIMESTAMPADD(DAY, 3, CURRENT_TIMESTAMP) AS starts_at;

CREATE VIEW users AS SELECT 'u-1' AS id, 'Asia/Tokyo' AS zone_name;

CREATE VIEW edits AS
SELECT 'd-1' AS document, revision, TIMESTAMPADD(MINUTE, 10 * revision, CURRENT_TIMESTAMP) AS edited_at
FROM (VALUES 1, 2, 3, 4, 5) AS revisions (revision);

CREATE TABLE booking_reminders (
  id        STRING,
  starts_at TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time',
  PRIMARY KEY (id) NOT ENFORCED
) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/webhooks',
  'emulator-endpoint' = 'localhost:8123',
  'http.url' = 'http://localhost:8080/remind',
  'http.headers.Content-Type' = 'application/json',
  'format' = 'json',
  'sink.schedule.lead-time' = '10 min',
  'sink.schedule.max-lateness' = '1 h',
  'sink.schedule.before' = '24 h, 1 h'
);

INSERT INTO booking_reminders SELECT id, starts_at FROM bookings;

CREATE TABLE digests (
  id        STRING,
  zone_name STRING METADATA FROM 'time-zone',
  PRIMARY KEY (id) NOT ENFORCED
) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/webhooks',
  'emulator-endpoint' = 'localhost:8123',
  'http.url' = 'http://localhost:8080/digest',
  'http.headers.Content-Type' = 'application/json',
  'format' = 'json',
  'sink.schedule.lead-time' = '10 min',
  'sink.schedule.max-lateness' = '6 h',
  'sink.schedule.repeat' = '0 9 * * MON'
);

INSERT INTO digests SELECT id, zone_name FROM users;

CREATE TABLE reindexing (
  document STRING,
  revision INT,
  due      TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time',
  PRIMARY KEY (document) NOT ENFORCED
) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/webhooks',
  'emulator-endpoint' = 'localhost:8123',
  'http.url' = 'http://localhost:8080/reindex',
  'http.headers.Content-Type' = 'application/json',
  'format' = 'json',
  'sink.schedule.lead-time' = '0 s',
  'sink.schedule.max-lateness' = '1 d',
  'sink.schedule.max-delay' = '25 min'
);

INSERT INTO reindexing SELECT document, revision, edited_at + INTERVAL '5' MINUTE FROM edits;
