"""Which day a line counts on, and how far it may move the clock."""

from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.days import DAY_MS, EARLIEST_DAY, FUTURE_DAYS, Days, to_date
from ledgerwatch.engine.lines import NO_TIME
from ledgerwatch.ingest.messages.faults import Ints, Mask
from ledgerwatch.ingest.messages.table import Table, matching
from ledgerwatch.ingest.messages.times import Kind, times
from ledgerwatch.ingest.source import Source

MAX_SKEW_MS = 5 * 60_000
"""A producer's clock may run this far ahead of the record's timestamp."""


def date_lines(table: Table, source: Source, days: Days, written: Ints) -> tuple[NDArray[np.int32], Ints]:
    """Each line's day and time. `written` is when its record was written, and is never after now."""
    present, day, time = _place(table, source.timestamp, source, days, written)
    table.reject(
        ~present | (day < EARLIEST_DAY), "date", source.timestamp, f"is before {to_date(EARLIEST_DAY)}"
    )
    ahead = day > written // DAY_MS + FUTURE_DAYS
    table.reject(ahead, "date", source.timestamp, f"is over {FUTURE_DAYS} days after the message was written")
    if not table.absent(source.posted_at):
        posted, posted_day, posted_time = _place(table, source.posted_at, source, days, written)
        # Feeds write an unset time as year 1 or 1970.
        time = np.where(posted & (posted_day >= EARLIEST_DAY), posted_time, time)
    return day, np.where(time > written + MAX_SKEW_MS, NO_TIME, np.minimum(time, written))


def _place(
    table: Table, path: str, source: Source, days: Days, written: Ints
) -> tuple[Mask, NDArray[np.int32], Ints]:
    kinds, values = times(table, path)
    # Wild values stay out of range, but come near enough for a calendar.
    values = np.clip(values, (EARLIEST_DAY - 5) * DAY_MS, written + (FUTURE_DAYS + 5) * DAY_MS)
    local = kinds == Kind.LOCAL
    if source.local_epochs:
        local |= (kinds == Kind.EPOCH) | ((kinds == Kind.UTC) & ~_has_numeric_time(table, source))
    if local.any():
        values[local] -= _offsets(values[local], source.zone or days.zone)
    day = days.of(values)
    if (bare := kinds == Kind.DATE).any():
        day[bare] = values[bare] // DAY_MS
        start, end, at = days.starts(day[bare]), days.starts(day[bare] + 1), written[bare]
        values[bare] = np.where((start <= at) & (at < end), at, start)
    return kinds != Kind.MISSING, day, values


def _has_numeric_time(table: Table, source: Source) -> Mask:
    """A feed that writes its local times as numbers keeps `Z` for true instants."""
    paths = filter(None, (source.timestamp, source.posted_at))
    return np.asarray(np.any([matching(table.words(path), "^[0-9]+$") for path in paths], axis=0))


def _offsets(local: Ints, zone: str) -> Ints:
    """From UTC. A time that a change of clocks repeats or skips gets the offset before the change."""
    midnights, inverse = np.unique(local - local % DAY_MS, return_inverse=True)
    bounds = np.array([(_offset(at, zone), _offset(at + DAY_MS, zone)) for at in midnights.tolist()])
    offsets: Ints = bounds[inverse, 0]
    changing = offsets != bounds[inverse, 1]
    offsets[changing] = [_offset(at - at % 60_000, zone) for at in local[changing].tolist()]
    return offsets


@lru_cache(maxsize=16_384)
def _offset(local: int, zone: str) -> int:
    offset = ZoneInfo(zone).utcoffset(datetime(1970, 1, 1) + timedelta(milliseconds=local))
    return (offset or timedelta()) // timedelta(milliseconds=1)
