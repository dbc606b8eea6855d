-- A signed webhook with its own retries, and a task for each change of a result.

CREATE TABLE signed_hooks (order_id STRING) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/webhooks',
  'emulator-endpoint' = 'localhost:8123',
  'http.url' = 'http://localhost:8080/signed',
  'http.headers.Content-Type' = 'application/json',
  'http.signature.header' = 'X-Hub-Signature-256',
  'http.signature.prefix' = 'sha256=',
  'http.signature.key' = 'env:WEBHOOK_KEY',
  'task.retry.max-attempts' = '5',
  'format' = 'json'
);

INSERT INTO signed_hooks VALUES ('o-7');

CREATE VIEW visits (customer) AS VALUES 'ada', 'ada';

CREATE TABLE visit_counts (
  customer STRING,
  visits   BIGINT,
  PRIMARY KEY (customer) NOT ENFORCED
) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/webhooks',
  'emulator-endpoint' = 'localhost:8123',
  'http.url' = 'http://localhost:8080/changes',
  'http.headers.Content-Type' = 'application/json',
  'format' = 'debezium-json'
);

INSERT INTO visit_counts SELECT customer, COUNT(*) FROM visits GROUP BY customer;
