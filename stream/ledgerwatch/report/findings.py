"""Alerts and incidents as they finally stand, in order of the money at stake."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import msgspec
import pandas as pd

from ledgerwatch.engine.published import Alert, AlertEvent, Incident, IncidentEvent
from ledgerwatch.report.phrases import stake


def stakes(alerts: Sequence[Alert]) -> dict[str, Decimal]:
    """By currency."""
    sums: dict[str, Decimal] = defaultdict(Decimal)
    for alert in alerts:
        sums[alert.currency or ""] += stake(alert)
    return dict(sorted(sums.items()))


@dataclass(frozen=True)
class Finding:
    """An incident with its alerts, largest first, or an alert that stands alone."""

    subject: Alert | Incident
    alerts: list[Alert]

    @cached_property
    def stakes(self) -> dict[str, Decimal]:
        return stakes(self.alerts)


def findings(events: Sequence[AlertEvent | IncidentEvent]) -> list[Finding]:
    """Currencies are not compared: the largest of each comes first, then the second of each."""
    standing = [event.data for event in latest(events).values() if event.change != "withdrawn"]
    alone = {data.alert: data for data in standing if isinstance(data, Alert)}
    found = []
    for incident in (data for data in standing if isinstance(data, Incident)):
        members = [alone.pop(name) for name in incident.alerts if name in alone]
        if unlisted := incident.count - len(incident.alerts):
            # A large incident lists only its first alerts. The others began on its days.
            begun = [alert for alert in alone.values() if incident.start <= alert.start <= incident.end]
            members += [alone.pop(alert.alert) for alert in begun[:unlisted]]
        found.append(Finding(incident, sorted(members, key=stake, reverse=True)))
    found += [Finding(alert, [alert]) for alert in alone.values()]

    by_currency = defaultdict(list)
    for at, finding in enumerate(found):
        for currency, amount in finding.stakes.items():
            by_currency[currency].append((-amount, at))
    ranks = [len(found)] * len(found)
    for ranking in by_currency.values():
        for rank, (_, at) in enumerate(sorted(ranking)):
            ranks[at] = min(ranks[at], rank)
    return [found[at] for at in sorted(range(len(found)), key=ranks.__getitem__)]


def latest(events: Sequence[AlertEvent | IncidentEvent]) -> dict[str, AlertEvent | IncidentEvent]:
    ordered = sorted(events, key=lambda event: event.data.revision)
    return {identity(event.data): event for event in ordered}


def identity(data: Alert | Incident) -> str:
    return data.alert if isinstance(data, Alert) else f"incident-{data.incident}"


def alert_frame(found: Sequence[Finding]) -> pd.DataFrame:
    """One row for each alert. Amounts are floats; the events hold them exactly."""
    rows = [
        msgspec.structs.asdict(alert)
        | {"stake": stake(alert), "incident": getattr(finding.subject, "incident", None)}
        for finding in found
        for alert in finding.alerts
    ]
    amounts = ["stake", "actual", "expected", "lower", "upper"]
    columns = ["entity", "account", "currency", "start", "end", "severity", "direction", *amounts]
    frame = pd.DataFrame(rows, columns=[*columns, "events", "owner", "summary", "alert", "incident"])
    frame = frame.astype(
        dict.fromkeys(amounts, "float64") | dict.fromkeys(("start", "end"), "datetime64[ns]")
    )
    return frame.drop(columns=[name for name in ("entity", "currency") if not frame[name].any()])
