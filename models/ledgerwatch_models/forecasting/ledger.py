"""What only the ledger as a whole can tell: its working week, and the days that its export lacks."""

from dataclasses import dataclass

import numpy as np

from ledgerwatch_models.calendar.position import USUAL_WEEKEND, Weekend
from ledgerwatch_models.forecasting.learning import Mask, comes_yearly, spans
from ledgerwatch_models.history import History

OTHER_WEEKENDS = ((4, 5), (3, 4))
LEAST_GAP = 7
"""A shorter silence may be a long weekend."""
MISSED_DAYS = 5
"""A silence is a gap if this many of its days would surely have had postings."""


@dataclass(frozen=True)
class LedgerDays:
    weekend: Weekend
    gaps: Mask
    """(days,). Nothing at all was posted, in a ledger that is never so quiet."""


def ledger_days(sample: History) -> LedgerDays:
    posted = np.abs(sample.amounts) > 0
    weekday = (np.arange(sample.days) + sample.start.weekday()) % 7
    return LedgerDays(_weekend(posted, weekday), _gaps(np.asarray(posted.any(axis=0)), weekday))


def _weekend(posted: Mask, weekday: np.ndarray) -> Weekend:
    counts = np.array([posted[:, weekday == day].sum(axis=1) for day in range(7)])
    # An account that trades every day says nothing of when the office is shut.
    week = (counts - counts.min(axis=0)).sum(axis=1)
    quietest = min(OTHER_WEEKENDS, key=lambda days: week[list(days)].sum())
    return quietest if 3 * week[list(quietest)].sum() + 5 < week[list(USUAL_WEEKEND)].sum() else USUAL_WEEKEND


def _gaps(active: Mask, weekday: np.ndarray) -> Mask:
    begun = np.maximum.accumulate(active)
    silences = [(start, stop) for start, stop in spans(begun & ~active, 1) if stop - start >= LEAST_GAP]
    usual = np.bincount(weekday, active, 7) > 0.7 * np.bincount(weekday, begun, 7)
    gaps = np.zeros(len(active), dtype=bool)
    for start, stop in silences:
        gaps[start:stop] = usual[weekday[start:stop]].sum() >= MISSED_DAYS and not comes_yearly(
            start, silences
        )
    return gaps
