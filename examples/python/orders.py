"""Creates two tasks from PyFlink: flink run -py orders.py CONNECTOR-JAR [EMULATOR-ENDPOINT]"""

import sys
from pathlib import Path

from pyflink.table import EnvironmentSettings, TableEnvironment

jar = Path(sys.argv[1]).resolve()
emulator = sys.argv[2] if len(sys.argv) > 2 else "localhost:8123"

tables = TableEnvironment.create(EnvironmentSettings.in_streaming_mode())
tables.get_config().set("pipeline.jars", jar.as_uri())
tables.execute_sql(f"""
    CREATE TABLE order_tasks (order_id STRING, item STRING) WITH (
      'connector' = 'cloud-tasks',
      'queue' = 'projects/my-project/locations/us-central1/queues/webhooks',
      'emulator-endpoint' = '{emulator}',
      'http.url' = 'http://localhost:8080/orders/{{order_id}}',
      'http.headers.Content-Type' = 'application/json',
      'format' = 'json'
    )""")
orders = tables.from_elements([("o-1", "kettle"), ("o-2", "teapot")], ["order_id", "item"])
orders.execute_insert("order_tasks").wait()
