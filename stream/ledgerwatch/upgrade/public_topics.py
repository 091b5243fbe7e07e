"""Fills a database from the public topics, which are all that the first release kept for ever."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.detect.totals.band import THRESHOLDS, Rule
from ledgerwatch.engine.lines import series_name
from ledgerwatch.engine.messages import Note
from ledgerwatch.engine.published import AlertEvent, IncidentEvent, Total
from ledgerwatch.engine.stored import STATUSES, TOTAL, Announced, DayTotals, Settled, ToDatabase

_RULES = {rule.word: rule for rule in Rule}


def stored_totals(totals: Iterable[Total]) -> Iterator[ToDatabase]:
    """From the totals topic, in the order in which it holds them."""
    groups = defaultdict(list)
    for total in totals:
        groups[to_day(total.date), total.revision].append(total)
    for (day, _), group in sorted(groups.items()):
        rows, notes = np.zeros(len(group), TOTAL), dict[tuple[str, ...], int]()
        for row, total in zip(rows, group, strict=True):
            _fill(row, total)
            row["note"] = notes.setdefault(total.events, len(notes))
        names = [series_name(total.account, total.currency or "", total.entity or "") for total in group]
        yield DayTotals(day, names, rows, list(map(Note, notes)))
    if groups:
        yield Settled(max(groups)[0])


def stored_events(events: list[AlertEvent | IncidentEvent]) -> Iterator[Announced]:
    """From the alerts topic."""
    incidents = [event.data for event in events if isinstance(event, IncidentEvent)]
    within = {alert: incident.incident for incident in incidents for alert in incident.alerts}
    for event in sorted(events, key=lambda event: (event.time, event.data.revision)):
        if isinstance(event, AlertEvent):
            yield Announced(alert=event, within=within.get(event.data.alert))
        else:
            yield Announced(incident=event)


def _fill(row: Any, total: Total) -> None:
    row["debits"] = divmod(_millionths(total.debits), money.BASE)
    row["credits"] = divmod(-_millionths(total.credits), money.BASE)
    row["count"], row["revision"], row["status"] = total.count, total.revision, STATUSES.index(total.status)
    if total.rule is None:
        return
    for edge in "lower", "expected", "upper", "eventless", "scale", "materiality":
        row[edge] = float(getattr(total, edge))
    row["rule"], row["fallback"] = _RULES[total.rule], total.fallback
    row["flagged"] = total.flagged * (1 if float(total.amount) > row["expected"] else -1)
    row["thresholds"] = tuple((total.thresholds or {}).get(name, 0) for name in THRESHOLDS.names or ())


def _millionths(amount: str) -> int:
    return int(f"{Decimal(amount):.6f}".replace(".", ""))
