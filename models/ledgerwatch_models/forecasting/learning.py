"""Decides which past days a forecast may learn from.

An incident is left out, so that it is flagged when it recurs. What lasts or keeps recurring is normal.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ledgerwatch_models.embeddings.profiles import typical_day
from ledgerwatch_models.history import Floats

Mask = NDArray[np.bool_]
Span = tuple[int, int]
SMALL_CHANGE = 0.08
"""In typical days."""
LASTING_DAYS = 42
HABIT_RUNS, HABIT_DAYS = 4, 100
"""This many runs that begin within this many days are a pattern, such as four month-ends."""
YEAR, YEAR_SLACK = 365, 7
SAME_RUN = 5
"""Flagged days this close together are one run."""


@dataclass(frozen=True)
class Past:
    """One series' days, in units of its typical day and signed so that this is positive."""

    unit: float
    posted: Floats
    """All its activity. NaN where unknown."""
    totals: Floats
    """The same without incidents."""
    amounts: Floats
    """`totals` in money."""
    shifts: list[Span]
    """Runs that lasted so long that the account may have changed for good."""


def learnable(posted: Floats, flagged: Mask, settled: int) -> Past:
    """Only the first `settled` days can make a run last or a habit, so a weekly renewal accepts neither."""
    totals, shifts = posted, []
    if flagged.any():
        idle = ~(np.abs(posted) > SMALL_CHANGE * abs(typical_day(posted[:settled])))
        shifts = _lasting(flagged[:settled], idle[:settled])
        incidents = flagged.copy()
        for first, stop in shifts + _habits(flagged[:settled]):
            incidents[first:stop] = False
        totals = np.where(incidents, np.nan, posted)
    unit = typical_day(totals[:settled]) or typical_day(totals) or typical_day(posted)
    # Rounding makes the forecast the same in any unit of money, and for either sign.
    return Past(unit, (posted / (unit or 1)).round(6), (totals / (unit or 1)).round(6), totals, shifts)


def spans(marked: Mask, reach: int, clock: NDArray[np.int64] | None = None) -> list[Span]:
    """Each run's first day and the day after its last. Days within `reach` on the clock are one run."""
    days = np.flatnonzero(marked)
    breaks = np.flatnonzero(np.diff(days if clock is None else clock[days]) > reach) + 1
    return [(int(run[0]), int(run[-1]) + 1) for run in np.split(days, breaks) if len(run)]


def comes_yearly(start: int, runs: Sequence[Span]) -> bool:
    return any(abs(abs(other - start) - YEAR) <= YEAR_SLACK for other, _ in runs)


def _lasting(flagged: Mask, idle: Mask) -> list[Span]:
    """Runs with most of their active days flagged. An idle day counts for little, so months can be a run."""
    active = flagged | ~idle
    clock = np.cumsum(np.where(active, 8, 1))
    return [
        (start, stop)
        for start, stop in spans(flagged, 8 * SAME_RUN + 4, clock)
        if stop - start >= LASTING_DAYS and 2 * flagged[start:stop].sum() > active[start:stop].sum()
    ]


def _habits(flagged: Mask) -> list[Span]:
    runs = spans(flagged, SAME_RUN)
    habits = [run for run in runs if comes_yearly(run[0], runs) or run[1] - run[0] >= LASTING_DAYS]
    for first in range(len(runs) - HABIT_RUNS + 1):
        group = runs[first : first + HABIT_RUNS]
        if group[-1][0] - group[0][0] <= HABIT_DAYS:
            habits += group
    return habits
