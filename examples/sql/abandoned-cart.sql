-- Reminds a customer a day after their last activity, unless they buy. As written it uses an emulator:
--   cloud-tasks-emulator --port 8123 --initial-queue projects/my-project/locations/us-central1/queues/reminders

SET 'execution.checkpointing.interval' = '10 s';
SET 'execution.checkpointing.dir' = 'file:///tmp/flink-checkpoints';
SET 'execution.checkpointing.externalized-checkpoint-retention' = 'RETAIN_ON_CANCELLATION';

-- Stands in for a stream. Since it ends, the held reminders are then created at once, with their times.
CREATE VIEW cart_events AS
SELECT customer, action, TIMESTAMPADD(MINUTE, -minutes_ago, CURRENT_TIMESTAMP) AS happened_at
FROM (VALUES ('c-1', 'add', 50), ('c-2', 'add', 40), ('c-1', 'add', 30), ('c-2', 'buy', 20), ('c-3', 'add', 10))
  AS events (customer, action, minutes_ago);

CREATE TABLE cart_reminders (
  customer  STRING,
  items     BIGINT,
  remind_at TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time',
  PRIMARY KEY (customer) NOT ENFORCED
) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/reminders',
  'emulator-endpoint' = 'localhost:8123',
  'http.url' = 'http://localhost:8080/carts/{customer}/remind',
  'http.headers.Content-Type' = 'application/json',
  'format' = 'json',
  'sink.schedule.lead-time' = '10 min',
  'sink.schedule.max-lateness' = '1 d'
);

INSERT INTO cart_reminders
SELECT customer, COUNT(*), MAX(happened_at) + INTERVAL '1' DAY
FROM cart_events
GROUP BY customer
HAVING COUNT(*) FILTER (WHERE action = 'buy') = 0;
