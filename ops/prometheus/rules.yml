# Alerts on the service itself. docs/runbook.md says what to do about each.
groups:
  - name: ledgerwatch
    rules:
      - alert: LedgerwatchDown
        expr: >
          label_replace(absent(up{job="ledgerwatch-worker"} == 1), "job", "ledgerwatch-worker", "", "")
          or label_replace(absent(up{job="ledgerwatch-forecaster"} == 1), "job", "ledgerwatch-forecaster", "", "")
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.job }} answers.

      - alert: LedgerwatchPartitionsUnheld
        expr: >
          max(ledgerwatch_partitions)
          != (count(count by (partition) (ledgerwatch_closed_timestamp_seconds)) or vector(-1))
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Workers are running, but some partition is not being judged.

      - alert: LedgerwatchRestarting
        expr: sum by (stage) (increase(ledgerwatch_restarts_total[10m])) > 5
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.stage }} stage keeps failing and starting again.

      - alert: LedgerwatchLagging
        expr: sum by (stage) (ledgerwatch_lag_messages) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.stage }} stage is {{ $value | humanize }} messages behind.

      # A day lasts up to 25 hours, and 2 more are slack. A replay is behind too, but it moves.
      - alert: LedgerwatchClockStuck
        expr: >
          max(
            time() - (ledgerwatch_closed_timestamp_seconds > 0)
            and changes(ledgerwatch_closed_timestamp_seconds[30m]) == 0
          ) > 27 * 3600 + max(ledgerwatch_grace_seconds)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: A day is overdue to close, so nothing newer is being judged.

      - alert: LedgerwatchClockNotStarted
        expr: min(ledgerwatch_closed_timestamp_seconds) == 0
        for: 2d
        labels: {severity: warning}
        annotations:
          summary: No day has closed in the two days since the service started.

      - alert: LedgerwatchForecastsStale
        expr: >
          sum(ledgerwatch_forecasts_waiting) + sum(increase(ledgerwatch_forecast_failures_total[10m])) > 0
          and sum(increase(ledgerwatch_forecasts_total[10m])) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Forecasts are wanted, and none has been made for an hour.

      - alert: LedgerwatchDaysUnscored
        expr: sum(ledgerwatch_totals_unscored) > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} closed account-days wait for a forecast."

      - alert: LedgerwatchOnFallback
        expr: sum(ledgerwatch_accounts_on_fallback) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} accounts are judged by a fallback forecast, which misses smaller errors."

      - alert: LedgerwatchRejecting
        expr: sum by (code) (increase(ledgerwatch_rejections_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Totals lack lines that were rejected with the code {{ $labels.code }}.

      - alert: LedgerwatchEditRefused
        expr: min(ledgerwatch_plan_valid) == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: An edit of the calendar, accounts or thresholds is invalid. The last good version stands.

      - alert: LedgerwatchDeliveryFailing
        expr: min by (url) (ledgerwatch_alertmanager_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Alertmanager at {{ $labels.url }} is not taking the ledger's alerts.

      - alert: LedgerwatchReceiverFailing
        expr: min by (receiver) (ledgerwatch_receiver_up) == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.receiver }} is not taking the ledger's news."

      - alert: LedgerwatchDatabaseFailing
        expr: min by (ledger) (ledgerwatch_database_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The database of {{ $labels.ledger }} is not being written, so the review app is out of date.

      - alert: LedgerwatchHeartbeat
        expr: vector(1)
        labels: {severity: none}
        annotations:
          summary: Always fires. If it stops arriving, Prometheus or Alertmanager is down.
