"""What the `<day-chart>` element of assets/day_chart.js draws: one series, day by day, against its band."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

from ledgerwatch_models.calendar.events import Event


@dataclass(frozen=True)
class ChartDay:
    date: date
    actual: str | None
    """A decimal string, so that the page shows it to the cent."""
    band: tuple[float, float, float] | None = None
    """Lower, expected and upper."""
    eventless: float | None = None
    flagged: bool = False
    reason: str = ""
    """Why it was flagged, or was not."""


def day_chart(
    label: str,
    span: tuple[date, date],
    days: Iterable[ChartDay],
    events: Iterable[Event] = (),
    focus: tuple[date, date] | None = None,
    link: str | None = None,
) -> dict[str, Any]:
    """The element's `data-chart`, once it is JSON.

    The days of `focus` are marked and always shown whole. `link` with a date appended is that day's page.
    """
    first, last = span
    rows: list[list[Any] | None] = [None] * ((last - first).days + 1)
    reasons: dict[str, int] = {}
    for day in days:
        if first <= day.date <= last:
            row: list[Any] = [day.actual, int(day.flagged), reasons.setdefault(day.reason, len(reasons))]
            band = [round(edge, 2) for edge in day.band] if day.band else [None] * 3
            if day.eventless is not None and round(day.eventless, 2) != band[1]:
                row += [*band, round(day.eventless, 2)]
            elif day.band:
                row += band
            rows[(day.date - first).days] = row
    return {
        "label": label,
        "first": first.isoformat(),
        "days": rows,
        "reasons": list(reasons),
        "events": [
            [event.name, (event.start - first).days, (event.end - first).days]
            for event in events
            if event.start <= last and event.end >= first
        ],
        "focus": [(edge - first).days for edge in focus] if focus else None,
        "link": link,
    }
