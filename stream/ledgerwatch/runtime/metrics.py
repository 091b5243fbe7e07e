"""Every metric, declared once. No label grows with the number of accounts or dates."""

from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from ledgerwatch.ingest.messages.faults import Code

disable_created_metrics()  # type: ignore[no-untyped-call]
WORKER, FORECASTER = CollectorRegistry(), CollectorRegistry()
for _registry in WORKER, FORECASTER:
    ProcessCollector(namespace="ledgerwatch", registry=_registry)


def _counter(name: str, meaning: str, *labels: str, registry: CollectorRegistry = WORKER) -> Counter:
    return Counter(name, meaning, labels, namespace="ledgerwatch", registry=registry)


def _gauge(name: str, meaning: str, *labels: str, registry: CollectorRegistry = WORKER) -> Gauge:
    return Gauge(name, meaning, labels, namespace="ledgerwatch", registry=registry)


LINES = _counter("lines", "Lines read, by outcome: counted, duplicate, ignored or rejected.", "outcome")
REJECTIONS = _counter("rejections", "Records sent to the rejected topic, by cause.", "code")
ALERT_EVENTS = _counter("alert_events", "Alert events published, by change.", "change")
INCIDENT_EVENTS = _counter("incident_events", "Incident events published, by change.", "change")
RESTARTS = _counter("restarts", "Times that a stage went back to its committed state after a fault.", "stage")
COUNTED = {
    "lines": LINES,
    "rejections": REJECTIONS,
    "alert_events": ALERT_EVENTS,
    "incident_events": INCIDENT_EVENTS,
}
"""By the names in a step's counts."""
COMMIT = Histogram(
    "ledgerwatch_commit_duration_seconds", "Time to commit one step.", ["stage"], registry=WORKER
)
LAG = _gauge("lag_messages", "Offsets not yet processed.", "stage", "topic", "partition")
CLOSED = _gauge("closed_timestamp_seconds", "The end of the last closed day.", "partition")
ACCOUNTS = _gauge("accounts", "Series, by state: watched, warming-up or retired.", "state", "partition")
ON_FALLBACK = _gauge("accounts_on_fallback", "Series that are scored by a fallback forecast.", "partition")
UNSCORED = _gauge("totals_unscored", "Closed account-days that wait for a forecast.", "partition")
OPEN_ALERTS = _gauge("open_alerts", "Series with an open alert.", "partition")
STATE = _gauge("state_bytes", "The packed size of a partition's state.", "partition")
CHECK_RAN = _gauge("check_ran", "1 if the check ran at the entity's last close.", "entity", "check")

# The worker that holds partition 0 sets these. In the others they are 0 or absent.
PARTITIONS = _gauge("partitions", "How many partitions the workers should hold between them.")
DATABASE_UP = _gauge("database_up", "1 if the last write to the database succeeded.", "ledger")
GRACE = _gauge("grace_seconds", "How long after its end a day closes.")
ALERTMANAGER_UP = _gauge("alertmanager_up", "1 if this Alertmanager took the last round of alerts.", "url")
RECEIVER_UP = _gauge("receiver_up", "1 if this receiver took its last message.", "receiver")
NOTIFICATIONS = _counter("notifications", "Alerts and incidents that Alertmanager has taken.")
UNDELIVERED = _gauge("notifications_waiting", "Alerts and incidents that no Alertmanager has taken yet.")
OPEN_INCIDENTS = _gauge("open_incidents", "Incidents that are open.")
INCIDENT_ALERTS = _gauge("open_incident_alerts", "Alerts that the open incidents cover.")
TOP_ALERTS = 20
TOP = {
    figure: _gauge(
        f"top_alert_{figure}",
        f"{meaning}, for the {TOP_ALERTS} open alerts with the most money at stake.",
        *("account", "currency", "owner", "severity", "start", "entity"),
    )
    for figure, meaning in {
        "actual": "The total of the flagged days",
        "expected": "The expected total",
        "lower": "The band's lower edge",
        "upper": "The band's upper edge",
    }.items()
}

FORECASTS = _counter("forecasts", "Forecasts sent, each of one series and about a week.", registry=FORECASTER)
WAITING = _gauge(
    "forecasts_waiting", "Series of this forecaster that wait for a forecast.", registry=FORECASTER
)
FORECAST_FAILURES = _counter(
    "forecast_failures", "Times that forecasting failed and began again.", registry=FORECASTER
)
PLAN_VALID = _gauge(
    "plan_valid",
    "0 while the last edit of the calendar, accounts or thresholds is refused.",
    registry=FORECASTER,
)

# A counter that first appears at 1 shows no increase.
for _outcome in "counted", "duplicate", "ignored", "rejected":
    LINES.labels(_outcome)
for _change in "opened", "updated", "closed", "withdrawn":
    ALERT_EVENTS.labels(_change)
    INCIDENT_EVENTS.labels(_change)
for _code in (*get_args(Code), "too_late", "too_many_accounts"):
    REJECTIONS.labels(_code)
for _stage in "route", "judge", "group", "settle", "deliver", "store":
    RESTARTS.labels(_stage)
