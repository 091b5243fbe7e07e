"""Tells a nightly batch from a stream, so that a day waits for its batch."""

from collections.abc import Callable, Sequence
from statistics import median_low

import msgspec
import numpy as np

from ledgerwatch.engine.days import DAY_MS, Days
from ledgerwatch.engine.lines import LINE, NO_TIME, Lines, Rows

OVERDUE_MS = DAY_MS // 2
"""A batch is waited for this long past its usual time."""
_DAYS_REMEMBERED = 7


class Rhythm(msgspec.Struct):
    """Of one source partition."""

    lags: list[int] = []
    """How long after each of the latest days its first line came. A stream's are below 0."""
    newest_day: int = 0

    @property
    def batch_wait(self) -> int:
        """How long past its end a day waits for its batch, or 0 for a stream."""
        lag = median_low(self.lags) if self.lags else -1
        return lag + OVERDUE_MS if 0 <= lag <= DAY_MS else 0

    def observe(self, rows: Rows, days: Days, written: Callable[[int], int]) -> None:
        """`written` gives the instant at which the line at a place was sent."""
        fresh = np.flatnonzero((rows["day"] > self.newest_day) & (rows["time"] != NO_TIME))
        fresh = fresh[rows["time"][fresh] >= days.starts(rows["day"][fresh])]  # not those dated ahead
        new_days, firsts = np.unique(rows["day"][fresh], return_index=True)
        for day, row in zip(new_days.tolist(), rows[fresh[firsts]], strict=True):
            booked_later = row["time"] >= days.end(day)
            came = int(row["time"]) if booked_later else written(int(row["place"]))
            self.lags, self.newest_day = [*self.lags, came - days.end(day)][-_DAYS_REMEMBERED:], day


def rhythm_of(chunks: Sequence[Lines], days: Days, before: int = 2**30) -> Rhythm:
    """Of a file's last days, whatever the order of its rows."""
    rhythm, latest = (
        Rhythm(),
        max((chunk.rows["day"][chunk.rows["day"] < before].max(initial=0) for chunk in chunks), default=0),
    )
    recent = [
        chunk.rows[(latest - 31 < chunk.rows["day"]) & (chunk.rows["day"] <= latest)] for chunk in chunks
    ]
    rows = np.concatenate([np.zeros(0, LINE), *recent])
    rhythm.observe(rows[np.argsort(rows["time"], kind="stable")], days, written=lambda place: NO_TIME)
    return rhythm
