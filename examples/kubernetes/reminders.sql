-- Reminds each customer a day before their booking, unless they move or cancel it.

-- Flink finds the state of this table and of the view by their place in the job.
-- Keep both as they are, and keep using the same columns of them, or it refuses to restore.
CREATE TABLE booking_changes (
  booking_id STRING NOT NULL,
  revision   BIGINT,
  status     STRING,
  starts_at  TIMESTAMP_LTZ(3)
) WITH (
  'connector' = 'filesystem',
  'path' = 'gs://my-bucket/booking-changes',
  'source.monitor-interval' = '10 s',
  'format' = 'json',
  'json.timestamp-format.standard' = 'ISO-8601'
);

-- Files are read in any order, so the revision says which of a booking's rows is the latest.
CREATE VIEW bookings AS
SELECT booking_id, status, starts_at
FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY booking_id ORDER BY revision DESC) AS place
  FROM booking_changes
)
WHERE place = 1;

-- Held tasks are found by the state name. With that and the key kept, an upgrade may change the rest.
CREATE TABLE reminders (
  booking_id STRING,
  starts_at  TIMESTAMP_LTZ(3),
  remind_at  TIMESTAMP_LTZ(3) METADATA FROM 'schedule-time',
  PRIMARY KEY (booking_id) NOT ENFORCED
) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/reminders',
  'http.url' = 'https://shop.example.com/bookings/{booking_id}/remind',
  'http.headers.Content-Type' = 'application/json',
  'http.oidc.service-account-email' = 'task-dispatcher@my-project.iam.gserviceaccount.com',
  'http.oidc.audience' = 'https://shop.example.com',
  'format' = 'json',
  'json.timestamp-format.standard' = 'ISO-8601',
  'sink.schedule.state-name' = 'booking-reminders',
  'sink.schedule.lead-time' = '1 h',
  'sink.schedule.max-lateness' = '12 h',
  'sink.failure-policy' = 'dead-letter',
  'sink.dead-letter.path' = 'gs://my-bucket/reminders/dead-letters'
);

-- A NULL time cancels the booking's reminder.
INSERT INTO reminders
SELECT booking_id, starts_at, CASE WHEN status = 'booked' THEN starts_at - INTERVAL '1' DAY END
FROM bookings;
