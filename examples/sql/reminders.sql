-- Reminds a customer a day before their booking, unless they move or cancel it.

SET 'execution.checkpointing.interval' = '10 s';
SET 'execution.checkpointing.dir' = 'file:///tmp/flink-checkpoints';
SET 'execution.checkpointing.externalized-checkpoint-retention' = 'RETAIN_ON_CANCELLATION';

-- Stands in for a stream of changes: b-1 is moved by a day, and b-2 is cancelled.
CREATE VIEW bookings AS
SELECT booking_id, cancelled, TIMESTAMPADD(DAY, in_days, CURRENT_TIMESTAMP) AS starts_at
FROM (VALUES ('b-1', FALSE, 3), ('b-2', FALSE, 3), ('b-1', FALSE, 4), ('b-2', TRUE, 3))
  AS changes (booking_id, cancelled, in_days);

CREATE TABLE reminders (
  booking_id STRING,
  remind_at  TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time',
  PRIMARY KEY (booking_id) NOT ENFORCED
) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/reminders',
  'http.url' = 'https://shop.example.com/remind',
  'http.oidc.service-account-email' = 'task-dispatcher@my-project.iam.gserviceaccount.com',
  'http.oidc.audience' = 'https://shop.example.com',
  'http.headers.Content-Type' = 'application/json',
  'format' = 'json',
  'sink.schedule.lead-time' = '10 min',
  'sink.schedule.max-lateness' = '6 h'
);

INSERT INTO reminders /*+ OPTIONS('sink.dry-run' = 'true') */
SELECT booking_id, CASE WHEN NOT cancelled THEN starts_at - INTERVAL '1' DAY END FROM bookings;
