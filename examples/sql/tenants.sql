-- Sends each tenant its signed webhooks, through a queue of its own.

SET 'execution.checkpointing.interval' = '10 s';
SET 'execution.checkpointing.dir' = 'file:///tmp/flink-checkpoints';
SET 'execution.checkpointing.externalized-checkpoint-retention' = 'RETAIN_ON_CANCELLATION';

-- These stand in for a stream and a database's table.
CREATE VIEW events (event_id, tenant, order_id) AS VALUES ('e-1', 'acme', 'o-1'), ('e-2', 'globex', 'o-2');

CREATE VIEW tenants (tenant, url, signing_key) AS VALUES
  ('acme', 'https://acme.example.com/hooks', 'acme-key'),
  ('globex', 'https://globex.example.com/events', 'globex-key');

CREATE TABLE webhooks (
  event_id    STRING,
  order_id    STRING,
  queue       STRING METADATA,
  url         STRING METADATA,
  signing_key STRING METADATA FROM 'signing-key',
  task_id     STRING METADATA FROM 'task-id'
) WITH (
  'connector' = 'cloud-tasks',
  'project' = 'my-project',
  'location' = 'us-central1',
  'http.allowed-hosts' = '*.example.com',
  'http.headers.Content-Type' = 'application/json',
  'http.signature.header' = 'X-Hub-Signature-256',
  'http.signature.prefix' = 'sha256=',
  'format' = 'json',
  'sink.flush.max-wait' = '1 s',
  'sink.failure-policy' = 'dead-letter',
  'sink.dead-letter.path' = 'file:///tmp/dead-letters'
);

INSERT INTO webhooks /*+ OPTIONS('sink.dry-run' = 'true') */
SELECT e.event_id, e.order_id, t.tenant, t.url, t.signing_key, e.event_id
FROM events AS e JOIN tenants AS t ON t.tenant = e.tenant;
