"""Which counterparty, department or source explains an alert's gap, including one that is missing.

Nothing is forecast for each value. One that keeps a rhythm is expected when it is due, and the others share
the rest of what was expected as they lately have. Values are ranked by the part of the gap that they explain.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.books.keys import Ints, Mask
from ledgerwatch.engine.detect.robust import quantile
from ledgerwatch.engine.money import estimate
from ledgerwatch.engine.published import Cause
from ledgerwatch_models.history import Floats

MOST_CAUSES = 5
LEAST_PART = 0.2
"""Of the gap. A value that explains less is not named."""
PEOPLE = ("counterparty", "department")
"""These say whom to ask, so they are named even where the accounts have no other."""
HALF_LIFE = 45
"""In days, of a line's weight in the usual shares."""
RHYTHM_GAPS, SHORTEST_RHYTHM, UNEVENNESS = 4, 5, 0.35
"""A rhythm: all but one of so many gaps lie near their median, which is so many days or more."""


@dataclass(frozen=True)
class Evidence:
    """The lines that an alert measured, on its days and in the year or so before. Later ones are ignored.

    Where it measured only debits, or one side of some journals, these are the lines of that side.
    """

    days: Ints
    amounts: Floats
    dimensions: Mapping[str, NDArray[Any]]
    """Each line's value, or a code for it. Where two explain the same, the earlier dimension comes first."""
    name: Callable[[str, Any], str] = lambda dimension, value: str(value)
    """The text of a value or code. A blank is never a cause."""
    whole_from: int = 0
    """Earlier days may lack their small lines, and so say nothing of the usual shares."""


def find_causes(evidence: Evidence, first: int, last: int, actual: float, expected: float) -> list[Cause]:
    """The likeliest first. `actual` may be the total of those days, or only the part that looks wrong."""
    known = evidence.days <= last
    days, amounts = evidence.days[known].astype(np.int64), evidence.amounts[known]
    if actual == expected or not len(days):
        return []
    is_total = abs(amounts[days >= first].sum() - actual) < 0.01 + 1e-9 * abs(actual)
    alert = _Alert(first, last, actual - expected, expected if is_total else None)
    weights = _recency(days, evidence.whole_from, first, last)
    scored = []
    for dimension, column in evidence.dimensions.items():
        values, index = np.unique(column[known], return_inverse=True)
        if len(values) == 1 and dimension not in PEOPLE:
            continue
        for score, at, own, usual in _explaining(alert, index, days, amounts, weights):
            if name := evidence.name(dimension, values[at]):
                scored.append((score, Cause(dimension, name, estimate(own), estimate(usual))))
    scored.sort(key=lambda pair: -round(pair[0], 2))
    return [cause for _, cause in scored[:MOST_CAUSES]]


@dataclass(frozen=True)
class _Alert:
    first: int
    last: int
    gap: float
    total: float | None
    """What all the lines of its days were expected to come to, if it says."""


def _recency(days: Ints, whole_from: int, first: int, last: int) -> Floats:
    """Weights that turn the earlier lines into a recent average for as many days as the alert has."""
    earlier = np.arange(min(max(int(days.min()), whole_from), first - 1), first)
    by_day = 0.5 ** ((first - earlier) / HALF_LIFE)
    by_day *= (last - first + 1) / by_day.sum()
    return np.asarray(np.append(by_day, 0.0).take(np.clip(days - earlier[0], -1, len(by_day))))


def _explaining(
    alert: _Alert, index: Ints, days: Ints, amounts: Floats, weights: Floats
) -> Iterator[tuple[float, int, float, float]]:
    """Score, value, actual and expected of the values of one dimension that explain most."""
    count, during = int(index.max()) + 1, days >= alert.first
    actual = np.bincount(index, amounts * during, count)
    average = np.bincount(index, amounts * weights, count)
    rhythmic, due, timeliness = _dues(alert, index[~during], days[~during], amounts[~during], count)
    others = np.where(rhythmic, 0, average)
    absent = np.bincount(index, during, count) == 0
    if alert.total is not None:  # What settles an account now and then has no share in its other days.
        others[absent & (others * alert.total < 0)] = 0
    if alert.total is not None and others.sum():
        others *= max((alert.total - (due * timeliness).sum()) / others.sum(), 0)
    expected = due + others

    part = (actual - expected) / alert.gap
    # To explain far more than the gap is a poor fit, and a value that is always there says less.
    fit = np.minimum(part, 1) / np.maximum(part, 1) ** 0.25
    share = np.abs(average) / (np.abs(average).sum() or 1)
    scores = fit * (1 - 0.2 * share) * np.where(absent & rhythmic, timeliness, 1)
    # The best of each dimension is worth more than another rival in the same one.
    best = [at for at in np.argsort(-scores, kind="stable")[:MOST_CAUSES].tolist() if part[at] >= LEAST_PART]
    for rank, at in enumerate(best):
        yield float(scores[at]) * 0.7**rank, at, float(actual[at]), float(expected[at])


def _dues(alert: _Alert, index: Ints, days: Ints, amounts: Floats, count: int) -> tuple[Mask, Floats, Floats]:
    """For each value: whether it keeps a rhythm, what is due on the alert's days, and how surely on them."""
    when, totals = _last_postings(index, days, amounts, count)
    gaps = np.diff(when, axis=1)
    gap, usual = (quantile(rows, ~np.isnan(rows), halfway=True) for rows in (gaps, totals))
    even = np.abs(gaps - gap[:, None]) <= UNEVENNESS * gap[:, None]
    rhythmic = (gap >= SHORTEST_RHYTHM) & (even.sum(axis=1) >= RHYTHM_GAPS - 1)

    next_day = when[:, -1] + gap
    away = np.maximum(np.maximum(alert.first - next_day, next_day - alert.last), 0)
    leeway = 1 + UNEVENNESS / 2 * gap
    is_due = rhythmic & (away <= leeway)
    times = np.maximum((alert.last - next_day) // np.maximum(gap, 1) + 1, 1)
    return rhythmic, np.where(is_due, usual * times, 0), np.where(is_due, 1 - (away / leeway) ** 2 / 2, 0)


def _last_postings(index: Ints, days: Ints, amounts: Floats, count: int) -> tuple[Floats, Floats]:
    """(values, RHYTHM_GAPS + 1): the days and totals of each value's last postings, after any NaNs."""
    last_days, last_totals = np.full((2, count, RHYTHM_GAPS + 1), np.nan)
    if not len(days):
        return last_days, last_totals
    earliest, span = days.min(), days.max() - days.min() + 1
    keys, posting = np.unique(index * span + (days - earliest), return_inverse=True)
    value, day, totals = keys // span, keys % span + earliest, np.bincount(posting, amounts)
    from_end = np.cumsum(np.bincount(value, minlength=count))[value] - np.arange(len(value))
    kept = from_end <= RHYTHM_GAPS + 1
    last_days[value[kept], -from_end[kept]] = day[kept]
    last_totals[value[kept], -from_end[kept]] = totals[kept]
    return last_days, last_totals
