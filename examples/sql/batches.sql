-- Puts each tenant's orders in one task.

SET 'execution.checkpointing.interval' = '1 min';

CREATE TABLE order_batches (
  tenant   STRING,
  order_id INT
) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/orders',
  'http.url' = 'https://shop.example.com/batches/{tenant}',
  'http.oidc.service-account-email' = 'task-dispatcher@my-project.iam.gserviceaccount.com',
  'http.oidc.audience' = 'https://shop.example.com',
  'http.headers.Content-Type' = 'application/json',
  'format' = 'json',
  'body.exclude-columns' = 'tenant',
  'sink.batch.max-rows' = '100',
  'sink.batch.max-wait' = '30 s',
  'sink.batch.wrapper' = '{"events":{rows}}'
);

INSERT INTO order_batches /*+ OPTIONS('sink.dry-run' = 'true') */
VALUES ('acme', 1), ('beta', 2), ('acme', 3);
