"""What a busy flow usually does at each time of each weekday, and how far it strays from that."""

from dataclasses import dataclass

import numpy as np

from ledgerwatch.engine.books.keys import Mask
from ledgerwatch.engine.detect.robust import quantile
from ledgerwatch.engine.intraday.quarters import DAY, HOUR, smoothed
from ledgerwatch.engine.intraday.silence import Pace, learn_pace
from ledgerwatch.engine.lines import Rows
from ledgerwatch_models.history import Floats

WEEKS = 8
BUSY_LINES, BUSY_HOURS = 16, 6
"""On its median open day, a busy flow has this many lines, in this many different hours."""
LEAST_OPEN_DAYS = 10
LEAST_WEEKS = 4
"""For slumps and surges. A stop needs less, since weekdays that are alike are pooled."""
WINDOWS = (HOUR, 3 * HOUR, 2 * DAY)
"""The last hour, the last three, and the day so far. None reaches back into the day before."""
LINES, MONEY = 0, 1

SHIFT_SPREADS = 5.0
_TIMES_STRAY = 1.7
_LEAST_SPREAD = 0.05
_CUSHION_SHARE, _CUSHION_LINES = 0.05, 3


@dataclass(frozen=True)
class Habit:
    """A weekday is a day modulo 7, and a time is a quarter on the clock."""

    pace: Pace
    dependable: Mask
    """(weekdays,): it nearly always opens."""
    known: Mask
    """(weekdays,): it has opened often enough to tell a slump or a surge."""
    usual: Floats
    """(measures, windows, weekdays, times): the median of the window that ends with the quarter."""
    chance: float
    """1 where lines come at random, and 0 where their number never varies."""
    cushion: Floats
    """(measures,): added to both sides of a ratio, so that a few lines more or less do not move it."""
    tolerance: Floats
    """(sides, measures, windows, times): how far a log ratio may fall, and rise."""


def learn(cells: Rows, days: Rows) -> Habit | None:
    """From (days, times) of one flow's working days. None unless it is busy."""
    occupied = cells["lines"] > 0
    quarters = occupied.sum(axis=1)
    begun = np.cumsum(quarters > 0) > 1  # its first day may have been followed only in part
    is_open = begun & (quarters >= max(HOUR, quarters.max(initial=0) / 8))
    if is_open.sum() < LEAST_OPEN_DAYS:
        return None
    cells, occupied, weekdays = cells[is_open], occupied[is_open], days[is_open] % 7
    hours = occupied.reshape(len(cells), -1, HOUR).any(axis=2).sum(axis=1)
    if np.median(hours) < BUSY_HOURS or np.median(cells["lines"].sum(axis=1)) < BUSY_LINES:
        return None
    opened = np.bincount(weekdays, minlength=7)
    sums = windows(cells)
    usual = np.zeros((*sums.shape[:2], 7, DAY))
    for weekday in np.flatnonzero(opened):
        usual[:, :, weekday] = quantile(sums[:, :, weekdays == weekday].swapaxes(2, 3), None, halfway=True)
    hour = np.maximum(quantile(sums[:, -1, :, -1] / hours, None, halfway=True), 0.01)
    chance = _chance(sums[LINES, 0], usual[LINES, 0, weekdays])
    cushion = hour * (_CUSHION_SHARE + chance * _CUSHION_LINES / hour[LINES])
    return Habit(
        learn_pace(cells, weekdays),
        opened > 0.75 * np.bincount(days[begun] % 7, minlength=7),
        opened >= LEAST_WEEKS,
        usual,
        chance,
        cushion,
        _tolerance(sums, usual[:, :, weekdays], cushion),
    )


def windows(cells: Rows) -> Floats:
    """(measures, windows, ...): the sums of the windows that end with each of a day's quarters."""
    so_far = np.cumsum(np.stack([cells["lines"], cells["cents"] / 100]), axis=-1)
    sums = np.stack([so_far] * len(WINDOWS), axis=1)
    for at, width in enumerate(WINDOWS):
        sums[:, at, ..., width:] -= so_far[..., :-width]
    return np.asarray(np.maximum(sums, 0))


def log_ratio(actual: Floats, expected: Floats, cushion: Floats) -> Floats:
    cushion = cushion.reshape(-1, *[1] * (actual.ndim - 1))
    return np.asarray(np.log((actual + cushion) / (expected + cushion)))


def is_trading(usual: Floats, cushion: Floats) -> Mask:
    """Where the last hour is usually busy enough to be judged. It has no axis of windows."""
    return np.asarray(usual[:, 0] >= cushion.reshape(-1, *[1] * (usual.ndim - 2)))


def _chance(lines: Floats, usual: Floats) -> float:
    """The variance of an hour's lines over their mean. A median square is about a third of a variance."""
    return min(1, 3 * float(np.median((lines - usual)[usual > 0] ** 2 / usual[usual > 0])))


def _tolerance(sums: Floats, usual: Floats, cushion: Floats) -> Floats:
    """So many spreads for the time of day, or more where a day's worst moment is often far out."""
    trading = is_trading(usual, cushion)[:, None]
    ratios = log_ratio(sums, usual, cushion) * trading
    # The mean absolute deviation, with the wildest days held back.
    sizes = np.abs(ratios)
    sizes = np.minimum(sizes, quantile(sizes.swapaxes(2, 3), None, 0.9, halfway=True)[:, :, None])
    total, days = smoothed(sizes.sum(axis=2), HOUR + 1), smoothed(trading.sum(axis=2), HOUR + 1)
    spread = np.maximum(1.4 * total / np.maximum(days, 1), _LEAST_SPREAD)
    strays = ratios / spread[:, :, None]
    worst = quantile(np.stack([-strays.min(axis=3), strays.max(axis=3)]), None, 0.75, halfway=True)
    return np.asarray(np.maximum(SHIFT_SPREADS, _TIMES_STRAY * worst)[..., None] * spread)
