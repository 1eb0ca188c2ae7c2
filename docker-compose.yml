# The stack of devstack, on the same ports. Its passwords are for development only.
name: crosswalk

x-temporal-tools: &temporal-tools
  image: temporalio/admin-tools:1.31.2
  entrypoint: [/bin/sh, -ec]

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: crosswalk
      POSTGRES_PASSWORD: crosswalk
    configs:
      - source: databases
        target: /docker-entrypoint-initdb.d/databases.sql
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, crosswalk]
      interval: 2s
      retries: 60
    ports: ["127.0.0.1:54329:5432"]
    volumes: ["data:/var/lib/postgresql/data"]

  temporal-schema:
    <<: *temporal-tools
    environment:
      SQL_PLUGIN: postgres12_pgx
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: crosswalk
      SQL_PASSWORD: crosswalk
    command:
      - |
        temporal-sql-tool --database temporal setup-schema --version 0.0
        temporal-sql-tool --database temporal update-schema --schema-name postgresql/v12/temporal
        temporal-sql-tool --database temporal_visibility setup-schema --version 0.0
        temporal-sql-tool --database temporal_visibility update-schema --schema-name postgresql/v12/visibility
    depends_on:
      postgres: {condition: service_healthy}

  temporal:
    image: temporalio/server:1.31.2
    restart: unless-stopped
    environment:
      DB: postgres12_pgx
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: crosswalk
      POSTGRES_PWD: crosswalk
      BIND_ON_IP: 0.0.0.0
      # The number of shards can never change once there is data.
      NUM_HISTORY_SHARDS: "4"
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    configs:
      - source: temporal-dynamic
        target: /etc/temporal/dynamic.yaml
    ports: ["127.0.0.1:7233:7233"]
    depends_on:
      temporal-schema: {condition: service_completed_successfully}

  temporal-namespace:
    <<: *temporal-tools
    restart: on-failure
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      - |
        until temporal operator cluster health; do sleep 1; done
        temporal operator namespace describe --namespace default || temporal operator namespace create --namespace default
    depends_on: [temporal]

  ui:
    image: temporalio/ui:2.52.0
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_CSRF_COOKIE_INSECURE: "true"
    ports: ["127.0.0.1:8233:8080"]
    depends_on: [temporal]

  worker:
    build: .
    restart: unless-stopped
    stop_grace_period: 30s
    environment:
      CROSSWALK_DATABASE_URL: postgres://crosswalk:crosswalk@postgres:5432/crosswalk
      CROSSWALK_TEMPORAL_ADDRESS: temporal:7233
      CROSSWALK_TEMPORAL_UI: http://127.0.0.1:8233
    depends_on:
      postgres: {condition: service_healthy}
      # `up --wait` takes a service that ends for a failure, unless another waits for it to end.
      temporal-namespace: {condition: service_completed_successfully}

configs:
  databases:
    content: |
      alter role crosswalk set search_path = public;
      create database temporal;
      create database temporal_visibility;
  temporal-dynamic:
    content: "{}"

volumes:
  data:
