global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

# The rules rely on these two job names. Compose gives a service one address for each copy.
scrape_configs:
  - job_name: ledgerwatch-worker
    dns_sd_configs:
      - {names: [worker], type: A, port: 9464}
  - job_name: ledgerwatch-forecaster
    dns_sd_configs:
      - {names: [forecaster], type: A, port: 9464}
