-- JSON that handlers accept, and CloudEvents in both of its modes.

CREATE VIEW payments AS
SELECT 'p-1' AS payment_id,
       CAST(100 AS DECIMAL(10, 2)) AS amount,
       CAST(0.0000001 AS DECIMAL(8, 7)) AS fee,
       CAST(NULL AS STRING) AS coupon,
       TO_TIMESTAMP_LTZ(1772353800250, 3) AS paid_at;

CREATE TABLE payment_hooks (
  payment_id STRING,
  amount     DECIMAL(10, 2),
  fee        DECIMAL(8, 7),
  coupon     STRING,
  paid_at    TIMESTAMP_LTZ(3)
) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/webhooks',
  'emulator-endpoint' = 'localhost:8123',
  'http.url' = 'http://localhost:8080/payments',
  'http.headers.Content-Type' = 'application/json',
  'format' = 'json',
  'json.timestamp-format.standard' = 'ISO-8601',
  'json.encode.decimal-as-plain-number' = 'true',
  'json.encode.ignore-null-fields' = 'true'
);

INSERT INTO payment_hooks SELECT * FROM payments;

CREATE TABLE structured_events (
  specversion STRING,
  id          STRING,
  source      STRING,
  type        STRING,
  `time`      TIMESTAMP_LTZ(3),
  data        ROW<amount DECIMAL(10, 2)>
) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/webhooks',
  'emulator-endpoint' = 'localhost:8123',
  'http.url' = 'http://localhost:8080/events/structured',
  'http.headers.Content-Type' = 'application/cloudevents+json',
  'format' = 'json',
  'json.timestamp-format.standard' = 'ISO-8601',
  'json.encode.decimal-as-plain-number' = 'true'
);

INSERT INTO structured_events
SELECT '1.0', payment_id, '/shop', 'com.example.payment.received', paid_at, ROW(amount) FROM payments;

CREATE TABLE binary_events (
  amount  DECIMAL(10, 2),
  headers MAP<STRING, STRING> METADATA
) WITH (
  'connector' = 'cloud-tasks',
  'queue' = 'projects/my-project/locations/us-central1/queues/webhooks',
  'emulator-endpoint' = 'localhost:8123',
  'http.url' = 'http://localhost:8080/events/binary',
  'http.headers.Content-Type' = 'application/json',
  'http.headers.ce-specversion' = '1.0',
  'http.headers.ce-source' = '/shop',
  'http.headers.ce-type' = 'com.example.payment.received',
  'format' = 'json',
  'json.encode.decimal-as-plain-number' = 'true'
);

INSERT INTO binary_events
SELECT amount, MAP['ce-id', payment_id, 'ce-time', TRIM('"' FROM JSON_STRING(paid_at))] FROM payments;
