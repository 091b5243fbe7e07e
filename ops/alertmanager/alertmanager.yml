templates: [slack.tmpl]

route:
  receiver: engineers
  group_by: [alertname]
  repeat_interval: 12h
  routes:
    # One message for each anomaly, and one when it is resolved. In a shared group, each would repeat the others.
    - matchers: ['alertname =~ "LedgerAlert|LedgerIncident"']
      receiver: finance
      group_by: [ledger, id]
      group_wait: 5s
      group_interval: 1m
      repeat_interval: 90d # needs a longer --data.retention
    # Flows that fail together share a message.
    - matchers: ['alertname = "LedgerWarning"']
      receiver: finance
      group_by: [ledger, alertname, day, owner]
      group_wait: 5s
      group_interval: 1m
      repeat_interval: 90d
    - matchers: ['alertname = "LedgerwatchHeartbeat"']
      receiver: heartbeat
      group_interval: 1m
      repeat_interval: 1m

# With `escalate`, an alert that has become major is told as major only.
inhibit_rules:
  - source_matchers: ['alertname = "LedgerAlert"', 'severity = "major"']
    target_matchers: ['alertname = "LedgerAlert"', 'severity != "major"']
    equal: [ledger, id]

# Nobody hears until these have a Slack, mail, paging or webhook integration: see docs/notifications.md.
receivers:
  - name: finance
  - name: engineers
  - name: heartbeat
