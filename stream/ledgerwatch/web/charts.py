"""Stored days, as the shared chart."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from sqlalchemy import Connection

from ledgerwatch.database import adjustments
from ledgerwatch.database.totals import StoredTotal
from ledgerwatch.engine.days import to_date
from ledgerwatch.report import phrases
from ledgerwatch.report.day_chart import ChartDay, day_chart
from ledgerwatch.web.visit import address
from ledgerwatch_models.history import Series


def chart(
    connection: Connection,
    series: Series,
    days: Sequence[StoredTotal],
    span: tuple[int, int],
    focus: tuple[date, date] | None = None,
) -> dict[str, Any]:
    first, last = map(to_date, span)
    label = f"{series.account}: actual and expected amounts, {phrases.period(first, last)}"
    calendar = adjustments.plan_in_force(connection).of(series.entity).calendar(first.year, last.year)
    events = [event for event in calendar.events if event.touches(series.account, series.entity)]
    link = address("/account", **series._asdict()) + "&day="
    drawn = map(_debits if _nets_to_nothing(days) else _chart_day, days)
    return day_chart(label, (first, last), drawn, events, focus, link)


def _nets_to_nothing(days: Sequence[StoredTotal]) -> bool:
    """As a clearing account does, whose totals would draw an empty chart."""
    net, debits = sum(abs(float(day.amount)) for day in days), sum(float(day.debits) for day in days)
    return net < debits / 100 and not any(day.flagged for day in days)


def _debits(total: StoredTotal) -> ChartDay:
    reason = (
        f"These are its debits, since they and the credits cancel. The net was {phrases.exact(total.amount)}."
    )
    return ChartDay(total.date, total.debits, reason=reason)


def _chart_day(total: StoredTotal) -> ChartDay:
    if total.lower is None or total.expected is None or total.upper is None:
        return ChartDay(total.date, total.amount, reason=phrases.reason(total))
    band = float(total.lower), float(total.expected), float(total.upper)
    eventless = None if total.eventless is None else float(total.eventless)
    return ChartDay(total.date, total.amount, band, eventless, total.flagged, phrases.reason(total))
