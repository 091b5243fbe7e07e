apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData: {timeInterval: 15s}
  - name: PostgreSQL
    uid: postgres
    type: grafana-postgresql-datasource
    access: proxy
    url: /var/run/postgresql
    user: ledgerwatch_reader
    jsonData: {database: ledgerwatch, sslmode: disable, maxOpenConns: 5, postgresVersion: 1500}
