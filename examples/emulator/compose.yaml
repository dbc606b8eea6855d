# Add your handler as a service named `worker`. It creates tasks at tasks:8123, over gRPC or REST,
# and verifies their tokens against http://tasks:8980.
services:
  tasks:
    build:
      context: ../..
      dockerfile: native/emulator/Containerfile
    command: --queue-file /queues.json --allow-host worker --openid-issuer http://tasks:8980
    volumes:
      - ./queues.json:/queues.json:ro
    ports:
      # Nothing checks credentials, so only this machine gets in.
      - 127.0.0.1:8123:8123
      - 127.0.0.1:8124:8124
