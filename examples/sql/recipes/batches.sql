-- Many rows in one request. Gzip is in the jar of `./gradlew :examples:jar`.

-- Four orders within a minute. The two of globex are so large that they do not fit in one task.
CREATE TABLE orders (
  order_id  BIGINT,
  tenant    AS CASE WHEN order_id <= 2 THEN 'acme' ELSE 'globex' END,
  note      AS REPEAT('x', CASE WHEN order_id <= 2 THEN 1 ELSE 600000 END),
  placed_at AS TO_TIMESTAMP_LTZ(order_id * 1000, 3),
  WATERMARK FOR placed_at AS placed_at
) WITH (
  'connector' = 'datagen',
  'fields.order_id.kind' = 'sequence',
  'fields.order_id.start' = '1',
  'fields.order_id.end' = '4'
);

CREATE VIEW order_minutes AS
SELECT window_start, window_end, tenant, order_id,
       JSON_OBJECT('id' VALUE order_id, 'note' VALUE note) AS item
FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(placed_at), INTERVAL '1' MINUTE));

CREATE TABLE order_arrays (tenant STRING, body STRING) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/webhooks',
  'emulator-endpoint' = 'localhost:8123',
  'http.url' = 'http://localhost:8080/arrays/{tenant}',
  'http.headers.Content-Type' = 'application/json',
  'format' = 'raw',
  'body.exclude-columns' = 'tenant',
  'sink.failure-policy' = 'dead-letter',
  'sink.dead-letter.path' = 'file:///tmp/dead-letters'
);

INSERT INTO order_arrays
SELECT tenant, '[' || LISTAGG(item, ',') || ']'
FROM order_minutes
GROUP BY window_start, window_end, tenant;

CREATE TABLE order_lines WITH (
  'http.url' = 'http://localhost:8080/lines/{tenant}',
  'http.headers.Content-Type' = 'application/x-ndjson'
) LIKE order_arrays;

INSERT INTO order_lines
SELECT tenant, LISTAGG(item, U&'\000A') || U&'\000A'
FROM order_minutes
GROUP BY window_start, window_end, tenant;

CREATE TABLE order_parts WITH ('http.url' = 'http://localhost:8080/parts/{tenant}') LIKE order_arrays;

INSERT INTO order_parts
SELECT tenant, '[' || LISTAGG(item, ',') || ']'
FROM order_minutes
GROUP BY window_start, window_end, tenant, MOD(order_id, 2);

CREATE TEMPORARY FUNCTION GZIP AS 'dev.flinknative.cloudtasks.examples.recipes.Gzip';

CREATE TABLE order_archives (tenant STRING, body BYTES) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/webhooks',
  'emulator-endpoint' = 'localhost:8123',
  'http.url' = 'http://localhost:8080/archives/{tenant}',
  'http.headers.Content-Type' = 'application/json',
  'http.headers.Content-Encoding' = 'gzip',
  'format' = 'raw',
  'body.exclude-columns' = 'tenant'
);

INSERT INTO order_archives
SELECT tenant, GZIP('[' || LISTAGG(item, ',') || ']')
FROM order_minutes
GROUP BY window_start, window_end, tenant;
