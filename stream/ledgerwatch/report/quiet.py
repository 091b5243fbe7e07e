"""What knowing the events kept quiet: days that would have looked abnormal without them."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cache

import numpy as np

from ledgerwatch.engine.days import to_date
from ledgerwatch.report.account_days import RULE, AccountDays
from ledgerwatch_models.calendar.events import Calendar, Event
from ledgerwatch_models.history import Series

LEAD_DAYS, LAG_DAYS = 7, 14
"""How far from an event a day may be put down to it."""
MATERIAL = 0.3
"""The least swing worth a mention, against the account's mean active day."""


@dataclass
class Swing:
    """One account's quiet days around one event."""

    series: Series
    start: date
    end: date
    days: int = 0
    amount: float = 0.0
    """The distance of each day from the forecast without events, summed."""


def kept_quiet(table: AccountDays, calendar: Calendar) -> dict[Event, list[Swing]]:
    """Unflagged days outside the band that there would have been without events, largest first."""
    actual, lower, expected, upper, eventless, flagged = table.values[:RULE]
    swing, without = np.abs(actual - eventless), actual + (expected - eventless)
    active = np.abs(actual) > 0
    sums, counts = (
        np.bincount(table.codes[active], weights, len(table.series))
        for weights in (np.abs(actual[active]), None)
    )
    quiet = ((without < lower) | (without > upper)) & (flagged == 0) & (np.abs(actual - expected) < swing / 2)
    quiet &= swing >= MATERIAL * (sums / np.maximum(counts, 1))[table.codes]

    @cache
    def nearest_first(day: date) -> list[Event]:
        near = [
            e for e in calendar.events if (e.start - day).days <= LEAD_DAYS and (day - e.end).days <= LAG_DAYS
        ]
        # Responses trail their events more often than they lead them.
        return sorted(near, key=lambda event: max(3 * (event.start - day).days, (day - event.end).days, 0))

    swings: dict[Event, dict[Series, Swing]] = defaultdict(dict)
    for at in np.flatnonzero(quiet).tolist():
        series, day = table.series[table.codes[at]], to_date(int(table.days[at]))
        own = (event for event in nearest_first(day) if event.touches(series.account, series.entity))
        if event := next(own, None):
            found = swings[event].setdefault(series, Swing(series, day, day))
            found.end, found.days, found.amount = day, found.days + 1, found.amount + float(swing[at])
    ranked = {event: sorted(own.values(), key=lambda one: -one.amount) for event, own in swings.items()}
    return dict(sorted(ranked.items(), key=lambda item: -sum(one.amount for one in item[1])))
