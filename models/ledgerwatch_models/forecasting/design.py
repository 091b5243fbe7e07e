"""The columns of the log-linear model: calendar position, slow change, and each event's days."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from enum import IntEnum
from functools import cached_property, lru_cache

import numpy as np

from ledgerwatch_models.calendar.events import HOLIDAY, PERIOD_END, Calendar, Event
from ledgerwatch_models.calendar.position import Ints, Position, Weekend, position
from ledgerwatch_models.forecasting.store import fingerprint
from ledgerwatch_models.history import Floats

MAX_EVENTS = 40
"""Events with columns of their own: the coming, then the most frequent. Others go by their kind."""
LEVEL_STEP = 28
BEFORE = (1, 3, 7, 15)
AFTER = (4, 7, 14)
SETTLING = (1, 2, 3)
"""Business days after an event, for an account that rests on the others."""
FALLING_DUE = (1, 2, 3, 4)
"""Calendar days after an event. What falls due while an account is shut arrives when it opens."""
WINDOWS = len(BEFORE) + len(AFTER) + len(SETTLING) + len(FALLING_DUE) + 3
"""Columns for each event. They overlap, so that neighbouring days inform each other."""


class Group(IntEnum):
    """Columns of a group share a prior variance, which each account's own data sets."""

    LEVEL = 0
    WALK = 1
    SEASON = 2
    WEEKDAY = 3
    PERIOD = 4
    DURING = 5
    AROUND = 6
    KIND = 7
    BORROWED = 8
    CLOSE = 9
    TIMETABLE = 10
    MONTH = 11
    TREND = 12
    SHIFT = 13


class Part(IntEnum):
    """What a column explains."""

    CALENDAR = 0
    HOLIDAY = 1
    EVENT = 2


@dataclass(frozen=True, eq=False)
class Design:
    position: Position
    past: int
    """Days before the origin. The rest are the horizon."""
    columns: Floats
    """(days, columns)."""
    groups: Ints
    windows: dict[str, Floats]
    """For each event with columns of its own, (days, WINDOWS)."""
    parts: Ints
    """What each column is a part of."""

    @cached_property
    def digest(self) -> bytes:
        """Equal for calendars that differ only in what this design cannot see, such as next year's events."""
        return fingerprint(self.past, self.columns, self.parts, *vars(self.position).values())


@lru_cache(maxsize=8)
def design(
    calendar: Calendar, origin: date, past: int, horizon: int, weekend: Weekend, rests: bool
) -> Design:
    """For accounts that are shut on all but business days, if `rests`, or else for those that never are."""
    first, last = origin - timedelta(past), origin + timedelta(horizon - 1)
    at = position(calendar, first, last, weekend)
    events = [
        event
        for event in calendar.events
        if event.kind != PERIOD_END
        and (first - event.end).days <= AFTER[-1]
        and (event.start - last).days <= BEFORE[-1]
    ]
    counts = Counter(event.key for event in events)
    coming = {event.key for event in events if (origin - event.end).days <= AFTER[-1]}
    keys = sorted(sorted(counts, key=lambda key: (key not in coming, -counts[key], key))[:MAX_EVENTS])
    windows = {key: np.zeros((past + horizon, WINDOWS)) for key in keys}
    kinds: dict[Part, Floats] = defaultdict(lambda: np.zeros((past + horizon, WINDOWS)))
    parts = {event.key: _part(event) for event in events}
    for event in events:
        days = _windows(event, first, at, rests)
        for held in (
            kinds[_part(event)],
            windows.get(event.key, days),
        ):
            np.maximum(held, days, out=held)

    blocks = [
        (block, np.full(block.shape[1], group), Part.CALENDAR) for group, block in _calendar_blocks(at, past)
    ]
    blocks += [(block, np.full(WINDOWS, Group.KIND), part) for part, block in kinds.items()]
    own = np.array([Group.DURING] + [Group.AROUND] * (WINDOWS - 1))
    blocks += [(block, own, parts[key]) for key, block in windows.items()]
    return Design(
        position=at,
        past=past,
        columns=np.hstack([block for block, _, _ in blocks], dtype=float),
        groups=np.concatenate([groups for _, groups, _ in blocks]),
        windows=windows,
        parts=np.concatenate([np.full(len(groups), part) for _, groups, part in blocks]),
    )


def _part(event: Event) -> Part:
    return Part.HOLIDAY if event.kind == HOLIDAY else Part.EVENT


def _calendar_blocks(at: Position, past: int) -> Iterator[tuple[Group, np.ndarray]]:
    day = np.arange(len(at.weekday))[:, None] - past
    angle = 2 * np.pi * at.day_of_year[:, None] / 365.25 * np.array([1, 2])
    yield Group.LEVEL, np.ones(day.shape)
    yield Group.WALK, day < -np.arange(LEVEL_STEP, past, LEVEL_STEP)
    yield Group.TREND, np.minimum(day, 90) / 365
    yield Group.SEASON, np.hstack([np.sin(angle) / [1, 3], np.cos(angle) / [1, 3]])
    yield Group.MONTH, at.month[:, None] == np.arange(1, 13)
    yield Group.WEEKDAY, np.column_stack([at.weekday[:, None] == np.arange(7), at.weekend])
    business_left = np.where(at.business, at.business_days_left, 99)[:, None]
    closing = (at.days_left < 4) | (at.business_days_left < 3)
    yield (
        Group.PERIOD,
        np.column_stack(
            [
                at.days_left[:, None] < [1, 2, 3],
                business_left < [1, 2, 3],
                (at.business * at.business_day)[:, None] == [1, 2],
                closing & (at.month_of_quarter == 3),
                closing & (at.month == 12),
            ]
        ),
    )
    yield Group.CLOSE, closing[:, None] & (at.month[:, None] == np.arange(1, 13))


def _windows(event: Event, first: date, at: Position, rests: bool) -> Floats:
    day = np.arange(len(at.weekday))
    until, since = (event.start - first).days - day, day - (event.end - first).days
    # Settlement waits for the banks, so the days after an event are also counted in business days.
    # Where the past cannot tell the two counts apart, the band allows for both.
    settling = np.cumsum(at.business * (since > 0)) * at.business * (since <= AFTER[-1])
    due = np.array(FALLING_DUE)[:, None]
    arriving = since == due
    if rests:
        arriving = (at.business > 0) & (since - at.closed_before <= due) & (due <= since)
    return np.column_stack(
        [
            (until <= 0) & (since <= 0),
            until == 0,
            *((until > 0) * np.clip(2 - until / (0.5 * reach + 0.5), 0, 1) for reach in BEFORE),
            *((since > 0) & (since <= reach) for reach in AFTER),
            *((settling == lag) & rests for lag in SETTLING),
            (settling > 0) & (settling <= AFTER[0]),
            # Arrivals on one day add up, which is less than their ratios multiplied.
            *(arriving / np.sqrt(np.maximum(arriving.sum(axis=0), 1))),
        ]
    )
