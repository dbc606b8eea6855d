-- Creates a task for each order. Until you remove the hint, it only prints their requests.

SET 'execution.checkpointing.interval' = '10 s';

CREATE TABLE order_tasks (
  order_id STRING,
  item     STRING,
  task_id  STRING METADATA FROM 'task-id'  -- rows with the same id make one task
) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/orders',
  'http.url' = 'https://shop.example.com/orders/{order_id}',
  'http.oidc.service-account-email' = 'task-dispatcher@my-project.iam.gserviceaccount.com',
  'http.oidc.audience' = 'https://shop.example.com',
  'http.headers.Content-Type' = 'application/json',
  'format' = 'json'
);

INSERT INTO order_tasks /*+ OPTIONS('sink.dry-run' = 'true') */
VALUES ('o-1', 'kettle', 'o-1'), ('o-2', 'teapot', 'o-2');
