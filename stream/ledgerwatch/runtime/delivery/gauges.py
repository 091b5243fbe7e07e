"""The open alerts with the most money at stake, as gauges for the finance dashboard."""

from collections import Counter
from collections.abc import Iterable

from ledgerwatch.engine.published import Alert
from ledgerwatch.runtime import metrics
from ledgerwatch.runtime.delivery.notices import Notice


def show(notices: Iterable[Notice]) -> None:
    open_ = [notice for notice in notices if notice.state == "open"]
    incidents = [notice.incident for notice in open_ if notice.incident]
    metrics.OPEN_INCIDENTS.set(len(incidents))
    metrics.INCIDENT_ALERTS.set(sum(incident.count for incident in incidents))
    top = _by_stake([notice.alert for notice in open_ if notice.alert])[: metrics.TOP_ALERTS]
    for figure, gauge in metrics.TOP.items():
        gauge.clear()
        for alert in top:
            labels = alert.account, alert.currency or "", alert.owner or "", alert.severity, str(alert.start)
            gauge.labels(*labels, alert.entity or "").set(float(getattr(alert, figure)))


def _by_stake(alerts: list[Alert]) -> list[Alert]:
    """Amounts in two currencies do not compare, so each currency's largest comes before any second."""
    places: dict[str, int] = {}
    ahead: Counter[str | None] = Counter()
    alerts = sorted(alerts, key=lambda alert: -abs(float(alert.actual) - float(alert.expected)))
    for alert in alerts:
        places[alert.alert] = ahead[alert.currency]
        ahead[alert.currency] += 1
    return sorted(alerts, key=lambda alert: places[alert.alert])
