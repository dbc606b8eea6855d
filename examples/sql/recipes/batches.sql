-- Many rows in one task.

CREATE TABLE orders (
  order_id BIGINT,
  tenant   AS CASE WHEN order_id <= 2 THEN 'acme' ELSE 'globex' END,
  item     AS 'kettle'
) WITH (
  'connector' = 'datagen',
  'fields.order_id.kind' = 'sequence',
  'fields.order_id.start' = '1',
  'fields.order_id.end' = '252'
);

CREATE TABLE order_batches (
  tenant   STRING,
  order_id BIGINT,
  item     STRING
) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/webhooks',
  'emulator-endpoint' = 'localhost:8123',
  'http.url' = 'http://localhost:8080/batches/{tenant}',
  'http.headers.Content-Type' = 'application/json',
  'format' = 'json',
  'body.exclude-columns' = 'tenant',
  'sink.batch.max-rows' = '100',
  'sink.batch.max-wait' = '30 s',
  'sink.batch.wrapper' = '{"events":{rows}}'
);

INSERT INTO order_batches SELECT tenant, order_id, item FROM orders;

CREATE TABLE order_lines WITH (
  'http.url' = 'http://localhost:8080/lines/{tenant}',
  'http.headers.Content-Type' = 'text/csv',
  'format' = 'csv',
  'sink.batch.wrapper' = U&'order_id,item\000A{rows}',
  'body.compression' = 'gzip'
) LIKE order_batches;

INSERT INTO order_lines SELECT tenant, order_id, item FROM orders;

CREATE TABLE order_backfill (
  due TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time'
) WITH (
  'http.url' = 'http://localhost:8080/backfill/{tenant}'
) LIKE order_batches;

INSERT INTO order_backfill
SELECT tenant, order_id, item,
       TO_TIMESTAMP_LTZ((UNIX_TIMESTAMP() / 60 + MOD(order_id, 60)) * 60, 0)
FROM orders;
