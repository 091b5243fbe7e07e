"""A quarter is a count of quarter-hours since 1970. The timer tells the alert stage as each one passes."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.aggregate.watermark import Watermark
from ledgerwatch.engine.days import Days
from ledgerwatch.engine.lines import NO_TIME
from ledgerwatch.engine.messages import Tick
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State

QUARTER_MS = 900_000
HOUR, DAY = 4, 96


def first_quarter(days: Days, day: int) -> int:
    return days.end(day - 1) // QUARTER_MS


def day_of(days: Days, quarter: int) -> int:
    return days.day((quarter + 1) * QUARTER_MS - 1)


@lru_cache(maxsize=256)
def on_the_clock(days: Days, day: int) -> NDArray[np.int64]:
    """For each quarter of a day, its place in a day of 24 hours. A change of clocks skips or repeats some."""
    quarters = range(first_quarter(days, day), first_quarter(days, day + 1))
    if len(quarters) == DAY:
        return np.arange(DAY)
    times = [local(days, quarter * QUARTER_MS) for quarter in quarters]
    minutes = np.array([time.hour * 60 + time.minute for time in times])
    return np.asarray((minutes // 15 - (days.cutoff.hour * 60 + days.cutoff.minute) // 15) % DAY)


def smoothed(values: NDArray[Any], width: int) -> NDArray[np.float64]:
    """The moving mean along a last axis of DAY quarters."""
    near = np.abs(np.arange(DAY)[:, None] - np.arange(DAY)) <= width // 2
    return np.asarray(values @ (near / near.sum(axis=0)))


def local(days: Days, instant: int) -> datetime:
    return datetime.fromtimestamp(instant // 1000, ZoneInfo(days.zone))


def utc_text(instant: int) -> str:
    return datetime.fromtimestamp(instant // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def spoken(days: Days, instant: int) -> str:
    return f"{local(days, instant):%H:%M %Z on %Y-%m-%d}"


class Timer:
    """Of one inbox partition. An outage sends no line, but the router's heartbeats move the watermark."""

    def __init__(self, rules: Rules, partition: int, state: State) -> None:
        self._rules, self._partition, self._saved = rules, partition, state.table("tick", int)
        self._quarter = self._saved.get((), int)

    def ticks(self, watermark: Watermark, wall: int) -> list[Tick]:
        # A nightly source holds the day open, but must not hide that a stream beside it has stopped.
        streams = {name: source for name, source in watermark.sources.items() if not source.batches}
        time = Watermark(streams).time(self._rules)
        if not wall and time != NO_TIME:
            # An export need not hold the hours of grace after its last day.
            time = self._rules.days.end(min(self._rules.passed(time), self._rules.last_day))
        if time // QUARTER_MS <= self._quarter:
            return []
        self._quarter = self._saved[()] = time // QUARTER_MS
        return [Tick(self._partition, self._quarter, wall)]
