apiVersion: 1
providers:
  - name: ledgerwatch
    type: file
    options: {path: /etc/grafana/dashboards}
