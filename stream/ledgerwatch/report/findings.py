"""Alerts and incidents as they finally stand, in order of the money at stake."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import msgspec
import pandas as pd

from ledgerwatch.database.alerts import id_of
from ledgerwatch.engine.alerts.stakes import Stake, counted_once
from ledgerwatch.engine.books.rates import Rates
from ledgerwatch.engine.books.worth import weights
from ledgerwatch.engine.published import Alert, AlertEvent, Incident, IncidentEvent
from ledgerwatch.report.phrases import stake


def by_worth(alerts: Sequence[Alert], rates: Rates | None = None) -> list[Alert]:
    """The most at stake first, whatever their currencies."""
    worth = weights((alert.currency or "" for alert in alerts), rates)
    return sorted(alerts, key=lambda alert: -float(stake(alert)) * worth[alert.currency or ""])


@dataclass(frozen=True)
class Finding:
    """An incident with its alerts, largest first, or an alert that stands alone."""

    subject: Alert | Incident
    alerts: list[Alert]

    @property
    def incident(self) -> str | None:
        return self.subject.incident if isinstance(self.subject, Incident) else None

    @cached_property
    def stakes(self) -> dict[str, Decimal]:
        """By currency, without what has been corrected. Money on both sides of an incident counts once."""
        uncorrected = [alert for alert in self.alerts if not alert.corrected]
        own = (Stake(stake(one), one.currency or "", one.direction, self.incident) for one in uncorrected)
        return dict(sorted(counted_once(own).items()))


def findings(events: Sequence[AlertEvent | IncidentEvent], rates: Rates | None = None) -> list[Finding]:
    """What is worth most comes first, and what has been corrected last."""
    standing = [event.data for event in latest(events).values() if event.change != "withdrawn"]
    alone = {data.alert: data for data in standing if isinstance(data, Alert)}
    found = []
    for incident in (data for data in standing if isinstance(data, Incident)):
        members = [alone.pop(name) for name in incident.alerts if name in alone]
        if unlisted := incident.count - len(incident.alerts):
            # A large incident lists only its first alerts. The others began on its days.
            begun = [
                alert
                for alert in alone.values()
                if incident.start <= alert.start <= incident.end and alert.entity == incident.entity
            ]
            members += [alone.pop(alert.alert) for alert in begun[:unlisted]]
        found.append(Finding(incident, by_worth(members, rates)))
    found += [Finding(alert, [alert]) for alert in alone.values()]
    worth = weights((currency for finding in found for currency in finding.stakes), rates)
    return sorted(found, key=lambda one: -sum(float(one.stakes[code]) * worth[code] for code in one.stakes))


def at_stake(found: Sequence[Finding]) -> dict[str, Decimal]:
    """By currency, without what has been corrected."""
    sums: dict[str, Decimal] = defaultdict(Decimal)
    for finding in found:
        for currency, amount in finding.stakes.items():
            sums[currency] += amount
    return dict(sorted(sums.items()))


def latest(events: Sequence[AlertEvent | IncidentEvent]) -> dict[str, AlertEvent | IncidentEvent]:
    ordered = sorted(events, key=lambda event: event.data.revision)
    return {id_of(event.data): event for event in ordered}


def alert_frame(found: Sequence[Finding]) -> pd.DataFrame:
    """One row for each alert. Amounts are floats; the events hold them exactly."""
    rows = [
        msgspec.structs.asdict(alert) | {"stake": stake(alert), "incident": finding.incident}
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
