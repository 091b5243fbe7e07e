# promtool test rules ops/prometheus/rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 5m

tests:
  - name: a service is down only when its last copy is
    interval: 5m
    input_series:
      - {series: 'up{job="ledgerwatch-worker", instance="a"}', values: 0x12}
      - {series: 'up{job="ledgerwatch-worker", instance="b"}', values: 1x5 0x6}
    alert_rule_test:
      - alertname: LedgerwatchDown
        eval_time: 25m
        exp_alerts:
          - &no-forecaster
            exp_labels: {severity: critical, job: ledgerwatch-forecaster}
            exp_annotations: {summary: No ledgerwatch-forecaster answers.}
      - alertname: LedgerwatchDown
        eval_time: 45m
        exp_alerts:
          - *no-forecaster
          - exp_labels: {severity: critical, job: ledgerwatch-worker}
            exp_annotations: {summary: No ledgerwatch-worker answers.}

  - name: a hand-over is no alert, but a partition that nobody takes is
    interval: 5m
    input_series:
      - {series: 'ledgerwatch_partitions{instance="a"}', values: 2x12}
      - {series: 'ledgerwatch_partitions{instance="b"}', values: 0x12}
      - {series: 'ledgerwatch_closed_timestamp_seconds{instance="a", partition="0"}', values: 1x12}
      - {series: 'ledgerwatch_closed_timestamp_seconds{instance="b", partition="1"}', values: 1 1 stale 1 1 1 stale}
    alert_rule_test:
      - {alertname: LedgerwatchPartitionsUnheld, eval_time: 10m}
      - {alertname: LedgerwatchPartitionsUnheld, eval_time: 25m}
      - alertname: LedgerwatchPartitionsUnheld
        eval_time: 45m
        exp_alerts: &unheld
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Workers are running, but some partition is not being judged."}

  - name: workers that hold nothing at all
    interval: 5m
    input_series:
      - {series: ledgerwatch_partitions, values: 0x4}
    alert_rule_test:
      - {alertname: LedgerwatchPartitionsUnheld, eval_time: 15m, exp_alerts: *unheld}

  - name: a broker's restart is no alert, but a stage that keeps failing is
    interval: 1m
    input_series:
      - {series: 'ledgerwatch_restarts_total{stage="route"}', values: 0x10 8x30}
      - {series: 'ledgerwatch_restarts_total{stage="judge"}', values: 0+3x40}
    alert_rule_test:
      - alertname: LedgerwatchRestarting
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, stage: judge}
            exp_annotations: {summary: The judge stage keeps failing and starting again.}

  - name: a burst is no alert, but lasting lag is
    interval: 5m
    input_series:
      - {series: 'ledgerwatch_lag_messages{stage="judge", partition="0"}', values: 0 0 0 90000 90000}
      - {series: 'ledgerwatch_lag_messages{stage="route", partition="0"}', values: 700x4}
      - {series: 'ledgerwatch_lag_messages{stage="route", partition="1"}', values: 800x4}
    alert_rule_test:
      - alertname: LedgerwatchLagging
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, stage: route}
            exp_annotations: {summary: The route stage is 1.5k messages behind.}

  - name: the clock is stuck once one partition is past the day, the grace period and the slack
    interval: 5m
    input_series:
      - {series: ledgerwatch_grace_seconds, values: 21600x420}
      - {series: 'ledgerwatch_closed_timestamp_seconds{partition="0"}', values: 1x360 86401x60}
      - {series: 'ledgerwatch_closed_timestamp_seconds{partition="1"}', values: 1x420}
    alert_rule_test:
      - {alertname: LedgerwatchClockStuck, eval_time: 32h}
      - alertname: LedgerwatchClockStuck
        eval_time: 34h
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "A day is overdue to close, so nothing newer is being judged."}

  - name: a replay that moves is not stuck, and a clock that never started has its own alert
    interval: 5m
    input_series:
      - {series: ledgerwatch_grace_seconds, values: 3600x600}
      - {series: 'ledgerwatch_closed_timestamp_seconds{partition="0"}', values: 1+1x600}
      - {series: 'ledgerwatch_closed_timestamp_seconds{partition="1"}', values: 0x600}
    alert_rule_test:
      - {alertname: LedgerwatchClockStuck, eval_time: 47h}
      - {alertname: LedgerwatchClockNotStarted, eval_time: 47h}
      - alertname: LedgerwatchClockNotStarted
        eval_time: 49h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: No day has closed in the two days since the service started.}

  - name: a long queue of forecasts is stale only once it stops moving
    interval: 5m
    input_series:
      - {series: ledgerwatch_forecasts_waiting, values: 5000x48}
      - {series: ledgerwatch_forecasts_total, values: 0+32x23 736x24}
      - {series: ledgerwatch_forecast_failures_total, values: 0x48}
    alert_rule_test:
      - {alertname: LedgerwatchForecastsStale, eval_time: 2h}
      - alertname: LedgerwatchForecastsStale
        eval_time: 3h30m
        exp_alerts: &stale
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Forecasts are wanted, and none has been made for an hour."}

  - name: a forecaster with nothing to do is fine, but one that only fails is stale
    interval: 5m
    input_series:
      - {series: ledgerwatch_forecasts_waiting, values: 0x48}
      - {series: ledgerwatch_forecasts_total, values: 64x48}
      - {series: ledgerwatch_forecast_failures_total, values: 0x23 0+50x24}
    alert_rule_test:
      - {alertname: LedgerwatchForecastsStale, eval_time: 2h}
      - {alertname: LedgerwatchForecastsStale, eval_time: 3h30m, exp_alerts: *stale}

  - name: days may wait for the month's forecasts, but not for six hours
    interval: 5m
    input_series:
      - {series: 'ledgerwatch_totals_unscored{partition="0"}', values: 30x80}
      - {series: 'ledgerwatch_totals_unscored{partition="1"}', values: 12x80}
    alert_rule_test:
      - {alertname: LedgerwatchDaysUnscored, eval_time: 5h}
      - alertname: LedgerwatchDaysUnscored
        eval_time: 6h30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 42 closed account-days wait for a forecast.}

  - name: one rejected line alerts for an hour
    interval: 5m
    input_series:
      - {series: 'ledgerwatch_rejections_total{code="amount"}', values: 0x3 1x30}
      - {series: 'ledgerwatch_rejections_total{code="date"}', values: 7x34}
    alert_rule_test:
      - alertname: LedgerwatchRejecting
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, code: amount}
            exp_annotations: {summary: "Totals lack lines that were rejected with the code amount."}
      - {alertname: LedgerwatchRejecting, eval_time: 2h}

  - name: an invalid edit alerts until it is put right
    interval: 5m
    input_series:
      - {series: ledgerwatch_plan_valid, values: 1 0 0 1}
    alert_rule_test:
      - alertname: LedgerwatchEditRefused
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An edit of the calendar, accounts or thresholds is invalid. The last good version stands.
      - {alertname: LedgerwatchEditRefused, eval_time: 15m}

  - name: the Alertmanager that fails is named, and the heartbeat always fires
    interval: 5m
    input_series:
      - {series: 'ledgerwatch_alertmanager_up{url="http://a:9093"}', values: 1 1 0}
      - {series: 'ledgerwatch_alertmanager_up{url="http://b:9093"}', values: 1 0 0}
    alert_rule_test:
      - alertname: LedgerwatchDeliveryFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, url: "http://b:9093"}
            exp_annotations: {summary: "Alertmanager at http://b:9093 is not taking the ledger's alerts."}
      - alertname: LedgerwatchHeartbeat
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: none}
            exp_annotations: {summary: "Always fires. If it stops arriving, Prometheus or Alertmanager is down."}

  - name: the database is away, for a moment and then for long
    interval: 1m
    input_series:
      - {series: 'ledgerwatch_database_up{ledger="books"}', values: 1 0 0 1 0x10}
    alert_rule_test:
      - {alertname: LedgerwatchDatabaseFailing, eval_time: 7m}
      - alertname: LedgerwatchDatabaseFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, ledger: books}
            exp_annotations: {summary: "The database of books is not being written, so the review app is out of date."}

  - name: a fallback stands in for an hour, and a receiver refuses
    interval: 5m
    input_series:
      - {series: 'ledgerwatch_accounts_on_fallback{partition="0"}', values: 0 7x11 0}
      - {series: 'ledgerwatch_accounts_on_fallback{partition="1"}', values: 0 5x11 0}
      - {series: 'ledgerwatch_receiver_up{receiver="notify.urls, number 1 (Slack)"}', values: 1 0x5}
    alert_rule_test:
      - {alertname: LedgerwatchOnFallback, eval_time: 30m}
      - alertname: LedgerwatchOnFallback
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "12 accounts are judged by a fallback forecast, which misses smaller errors."}
      - {alertname: LedgerwatchOnFallback, eval_time: 65m}
      - alertname: LedgerwatchReceiverFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, receiver: "notify.urls, number 1 (Slack)"}
            exp_annotations: {summary: "notify.urls, number 1 (Slack) is not taking the ledger's news."}
