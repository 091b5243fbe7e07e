"""How far the calendar lets a day differ from its weekday."""

from enum import IntEnum

import numpy as np

from ledgerwatch.engine.days import month_end, month_start, to_date, to_day
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.plan import Plan
from ledgerwatch_models.calendar.events import HOLIDAY

_BEFORE, _AFTER = 1, 3
_BRIDGE_DAYS = 7
_SEASON_DAYS = 7
"""By then a longer event has set the level of the last week, and its days are ordinary ones."""


class Occasion(IntEnum):
    ORDINARY = 0
    NEAR = 1
    """Next to an event, or at the turn of the month."""
    EVENT = 2
    BRIDGE = 3
    """Between two holidays that are close together, as at Easter and Christmas."""
    HOLIDAY = 4


class Occasions:
    def __init__(self, plan: Plan, days: range) -> None:
        self._days = np.array(days)
        first, last = to_date(days[0] - _BRIDGE_DAYS), to_date(days[-1] + _BRIDGE_DAYS)
        events = plan.calendar(first.year, last.year).events
        self._events = [event for event in events if event.end >= first and event.start <= last]
        self._turns = np.array([day == month_start(day) or day >= month_end(day) - 1 for day in days])
        self._known: dict[tuple[bool, ...], Rows] = {}

    def of(self, account: str | None) -> Rows:
        """For each day. Every event bears on the feed and its sources, which have no account."""
        bearing = tuple(account is None or event.touches(account) for event in self._events)
        if bearing not in self._known:
            self._known[bearing] = self._mark(bearing)
        return self._known[bearing]

    def _mark(self, bearing: tuple[bool, ...]) -> Rows:
        days, occasions = self._days, self._turns * Occasion.NEAR
        holiday_ended = None
        for event in (event for event, bears in zip(self._events, bearing, strict=True) if bears):
            start, end = to_day(event.start), to_day(event.end)
            during = (start <= days) & (days <= end)
            near = ~during & (start - _BEFORE <= days) & (days <= end + _AFTER)
            if event.kind == HOLIDAY:
                marks = during * Occasion.HOLIDAY
                if holiday_ended and start - holiday_ended <= _BRIDGE_DAYS:
                    occasions[(holiday_ended < days) & (days < start)] = Occasion.BRIDGE
                holiday_ended = max(end, holiday_ended or 0)
            else:
                marks = (during & (days < start + _SEASON_DAYS)) * Occasion.EVENT
            occasions = np.maximum(occasions, marks + near * Occasion.NEAR)
        return np.asarray(occasions)
