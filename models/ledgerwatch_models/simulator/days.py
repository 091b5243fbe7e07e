"""The days of a simulation, and where each stands in its week, month and year."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ledgerwatch_models.calendar.events import HOLIDAY, Event
from ledgerwatch_models.errors import InputError

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
LEAST_FIRST_MONTH = 5
"""A close takes two business days, and may move three earlier."""


@dataclass(frozen=True)
class Days:
    """Every array is (days,), but for the closes."""

    start: date
    weekday: Ints
    month: Ints
    year: Ints
    holiday: Mask
    open: Mask
    calendar_closes: Ints
    """(months, 2). The last two days of each month."""
    business_closes: Ints
    """(months, 2). The last two days on which banks are open."""

    def __len__(self) -> int:
        return len(self.weekday)

    def column(self, day: date) -> int:
        return (day - self.start).days

    def day(self, column: int) -> date:
        return self.start + timedelta(int(column))


def days_of(years: range, events: Iterable[Event]) -> Days:
    start = date(years[0], 1, 1)
    index = pd.date_range(start, date(years[-1], 12, 31))
    holiday = np.zeros(len(index), dtype=bool)
    for event in events:
        if event.kind == HOLIDAY:
            holiday[(event.start - start).days : (event.end - start).days + 1] = True
    weekday, month, year = (
        np.asarray(part, np.int64) for part in (index.day_of_week, index.month, index.year)
    )
    is_open = (weekday < 5) & ~holiday
    month_ends = np.flatnonzero(index.is_month_end)[:, None]
    open_days = np.flatnonzero(is_open)
    if np.searchsorted(open_days, month_ends[0, 0], side="right") < LEAST_FIRST_MONTH:
        raise InputError(f"holidays leave January {years[0]} fewer than {LEAST_FIRST_MONTH} business days")
    business = open_days[np.searchsorted(open_days, month_ends, side="right") - np.array([2, 1])]
    return Days(start, weekday, month, year, holiday, is_open, month_ends - np.array([1, 0]), business)
