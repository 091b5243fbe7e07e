"""Which accounting day an instant belongs to.

A day is a count of days since 1970-01-01. An instant is a count of milliseconds since then, in UTC.
"""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

DAY_MS = 86_400_000
YEAR = 365
NEVER = 2**30
"""A day after every other."""
_EPOCH = date(1970, 1, 1).toordinal()


def to_day(when: date) -> int:
    return when.toordinal() - _EPOCH


def to_date(day: int) -> date:
    return date.fromordinal(day + _EPOCH)


def month_start(day: int) -> int:
    return day - to_date(day).day + 1


def month_end(day: int) -> int:
    return month_start(month_start(day) + 31) - 1


def closing_from(day: int) -> int:
    """The first day on which the month's closing journals may be dated, a long weekend allowed for."""
    return month_end(day) - 3


_LAST_RENEWAL = 21


def renewal_start(day: int) -> int:
    """Forecasts are renewed on the 1st, 8th, 15th and 22nd. This is the last of those up to `day`."""
    first = month_start(day)
    return first + min((day - first) // 7 * 7, _LAST_RENEWAL)


def renewal_end(day: int) -> int:
    """The day before the next renewal."""
    start = renewal_start(day)
    return month_end(day) if start - month_start(day) == _LAST_RENEWAL else start + 6


EARLIEST_DAY = to_day(date(1980, 1, 1))
"""Earlier dates are taken for mistakes, such as an unset timestamp."""
FUTURE_DAYS = 400
"""A line dated further ahead of when it was written is taken for a mistake."""


@dataclass(frozen=True)
class Days:
    """Days end at `cutoff` in `zone`. From a cut-off other than midnight on, it is the next day."""

    zone: str = "UTC"
    cutoff: time = time(0)

    def end(self, day: int) -> int:
        """The first instant after `day`."""
        return _end(self, day)

    def ending(self, text: str) -> int:
        """The day whose `end_text` this is."""
        return self.day(round(datetime.fromisoformat(text).timestamp() * 1000) - 1)

    def end_text(self, day: int) -> str:
        return datetime.fromtimestamp(self.end(day) / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def starts(self, days: NDArray[np.int32]) -> NDArray[np.int64]:
        """The first instant of each day."""
        distinct, inverse = np.unique(days, return_inverse=True)
        return np.array([self.end(day - 1) for day in distinct.tolist()], dtype=np.int64)[inverse]

    def of(self, instants: NDArray[np.int64]) -> NDArray[np.int32]:
        # Zone and cut-off together move a day by less than two days from the UTC one.
        near = np.unique(np.unique(instants // DAY_MS)[:, None] + np.arange(-2, 4))
        ends = np.array([self.end(day) for day in near.tolist()], dtype=np.int64)
        return near[np.searchsorted(ends, instants, side="right")].astype(np.int32)

    def day(self, instant: int) -> int:
        day = instant // DAY_MS - 2
        while self.end(day) <= instant:
            day += 1
        return day


@lru_cache(maxsize=65_536)
def _end(days: Days, day: int) -> int:
    last = to_date(day) + timedelta(days.cutoff == time(0))
    return int(datetime.combine(last, days.cutoff, ZoneInfo(days.zone)).timestamp()) * 1000
