# The whole service on one machine, with a simulated feed. docs/operations.md explains it.
name: ledgerwatch

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local} # rotates

x-ledgerwatch: &ledgerwatch
  <<: *service
  build: {context: ., dockerfile: ops/Dockerfile, target: worker}
  init: true
  read_only: true
  tmpfs: [/tmp]
  stop_grace_period: 30s
  environment: &settings
    LEDGERWATCH_CONFIG: /etc/ledgerwatch/ledgerwatch.toml
    LEDGERWATCH_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
    LEDGERWATCH_DATABASE__URL: postgresql://ledgerwatch@/ledgerwatch?host=/var/run/postgresql
    LEDGERWATCH_ALERTMANAGER__URLS: '["http://alertmanager:9093"]'
  # A folder, since a file that is mounted alone misses the edits of most editors.
  volumes: [./ops/demo:/etc/ledgerwatch:ro, postgres-socket:/var/run/postgresql:ro]
  depends_on:
    kafka: {condition: service_healthy}
    postgres: {condition: service_started} # counting does not wait for it

services:
  kafka:
    <<: *service
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:29093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://127.0.0.1:29093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: [kafka:/var/lib/kafka/data]
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 30s
      start_period: 2m

  # It has no network, and so needs no password: the containers that may use it mount its socket.
  postgres:
    <<: *service
    image: postgres:17.6
    user: postgres
    network_mode: none
    command: [postgres, --hba_file=/docker-entrypoint-initdb.d/pg_hba.conf]
    environment:
      POSTGRES_HOST_AUTH_METHOD: trust # or the image asks for a password. pg_hba.conf decides
    volumes:
      - ./ops/postgres/compose:/docker-entrypoint-initdb.d:ro
      - postgres:/var/lib/postgresql/data
      - postgres-socket:/var/run/postgresql
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, psql, --username=ledgerwatch, --command=SELECT 1]
      interval: 15s
      start_period: 1m

  worker:
    <<: *ledgerwatch
    command: [worker]
    deploy: {replicas: 2}

  forecaster:
    <<: *ledgerwatch
    build: {context: ., dockerfile: ops/Dockerfile, target: forecaster}
    command: [forecaster, --history=ledger/daily.csv]
    volumes:
      - ./ops/demo:/etc/ledgerwatch:ro
      - postgres-socket:/var/run/postgresql:ro
      - ledger:/home/ledgerwatch/ledger:ro
      - cache:/home/ledgerwatch/.cache # the model's weights, and its forecasts
    depends_on:
      kafka: {condition: service_healthy}
      demo-feed: {condition: service_healthy}

  # Its log has the link that signs you in.
  review:
    <<: *ledgerwatch
    command: [serve]
    environment:
      <<: *settings
      LEDGERWATCH_SERVE__HOST: 0.0.0.0
    ports: ["127.0.0.1:8400:8400"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8400))"]
      interval: 15s
      start_period: 1m

  demo-feed:
    <<: *ledgerwatch
    entrypoint: [python, /etc/ledgerwatch/feed.py]
    command: [ledger]
    volumes:
      - ./ops/demo:/etc/ledgerwatch:ro
      - ledger:/home/ledgerwatch/ledger
    healthcheck:
      test: [CMD, test, -f, ledger/progress.json]
      interval: 10s
      start_period: 5m

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.external-url=http://127.0.0.1:9090
    ports: ["127.0.0.1:9090:9090"]
    volumes: [./ops/prometheus:/etc/prometheus:ro, prometheus:/prometheus]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 15s
      start_period: 1m

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      # Its log of what it has sent is what stops a repeat: keep it long, and save it often.
      - --data.retention=2400h
      - --data.maintenance-interval=1m
      - --web.external-url=http://127.0.0.1:9093
    ports: ["127.0.0.1:9093:9093"]
    volumes: [./ops/alertmanager:/etc/alertmanager:ro, alertmanager:/alertmanager]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9093/-/ready"]
      interval: 15s
      start_period: 1m

  grafana:
    <<: *service
    image: grafana/grafana:12.3.1
    environment:
      # No account exists, so no password does. Whoever reaches the port may look, and change nothing.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/finance.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./ops/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./ops/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./ops/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
      - postgres-socket:/var/run/postgresql:ro
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 15s
      start_period: 2m

volumes:
  kafka:
  postgres:
  postgres-socket:
  ledger:
  cache:
  prometheus:
  alertmanager:
  grafana:
