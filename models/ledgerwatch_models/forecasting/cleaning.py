"""Decides which past days a forecast may learn from.

An incident is left out, so that it is flagged when it recurs. What lasts or keeps recurring is normal.
"""

import numpy as np
from numpy.typing import NDArray

from ledgerwatch_models.forecasting.loglinear import Factors
from ledgerwatch_models.history import Floats

Mask = NDArray[np.bool_]
Span = tuple[int, int]
MISTYPED = 100.0
"""A total this many times the third largest is a slip of the keyboard."""
LASTING_DAYS = 28
HABIT_RUNS, HABIT_DAYS = 4, 100
"""This many runs that begin within this many days are a pattern, such as four month-ends."""
YEAR, YEAR_SLACK = 365, 7
INCIDENT_DAYS, INCIDENT_SCORE = 3, 3.5
SAME_RUN = 5
"""Marked days this close together are one run."""


def without_mistypes(totals: Floats) -> Floats:
    sizes = np.sort(np.abs(totals[np.abs(totals) > 0]))
    if len(sizes) < 2:
        return totals
    return np.where(np.abs(totals) > MISTYPED * sizes[-3:][0], np.nan, totals)


def runs(marked: Mask, idle: Mask | None = None) -> list[Span]:
    """Each run's first day and the day after its last. Up to a month of `idle` days does not end a run."""
    days = np.flatnonzero(marked)
    gaps = np.diff(days)
    if idle is not None:
        gaps = np.where(gaps <= 35, np.diff(np.cumsum(~idle | marked)[days]), gaps)
    return [
        (int(run[0]), int(run[-1]) + 1)
        for run in np.split(days, np.flatnonzero(gaps > SAME_RUN) + 1)
        if len(run)
    ]


def lasting_runs(flagged: Mask, idle: Mask) -> list[Span]:
    """Runs that went on for four weeks, with most of their working days flagged."""
    return [
        (start, stop)
        for start, stop in runs(flagged, idle)
        if stop - start >= LASTING_DAYS
        and 2 * flagged[start:stop].sum() > (flagged | ~idle)[start:stop].sum()
    ]


def unscored_incidents(totals: Floats, factors: Factors) -> Mask:
    """Days in a row that lie far to one side of the fit: incidents that no detector was there to flag."""
    expected = np.exp(factors.mean)
    scores = np.log(np.maximum(totals / expected, 0.01)) / factors.spread
    working = np.flatnonzero(np.isfinite(totals) & _usually_active(totals))
    found = np.zeros(len(totals), dtype=bool)
    for side in 1, -1:
        far = np.concatenate([[0], side * scores[working] > INCIDENT_SCORE, [0]])
        for start, stop in np.flatnonzero(np.diff(far)).reshape(-1, 2):
            if stop - start >= INCIDENT_DAYS and working[stop - 1] - working[start] < LASTING_DAYS:
                found[working[start:stop]] = True
    return found


def one_offs(marked: Mask) -> Mask:
    """The marked days, less those that have become a habit or have come round a year apart."""
    spans = runs(marked)
    kept = marked.copy()
    # A weekly pattern may chain into few runs, so count its days as well.
    starts = np.array([start for start, _ in spans])
    for start, stop in spans:
        apart = starts - start
        habit = any(
            ((apart >= first) & (apart <= first + HABIT_DAYS)).sum() >= HABIT_RUNS
            for first in apart[(apart <= 0) & (apart >= -HABIT_DAYS)]
        )
        if habit or stop - start >= LASTING_DAYS or (np.abs(np.abs(apart) - YEAR) <= YEAR_SLACK).any():
            kept[start:stop] = False
    return kept


def _usually_active(totals: Floats) -> Mask:
    weekday = np.arange(len(totals)) % 7
    busy = np.bincount(weekday, totals > 0.08, 7) > 0.8 * np.bincount(weekday, np.isfinite(totals), 7)
    return np.asarray(busy[weekday])
