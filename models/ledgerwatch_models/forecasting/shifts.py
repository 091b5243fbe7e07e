"""Accepts a change that has lasted, so that it stops alerting."""

import numpy as np

from ledgerwatch_models.embeddings.profiles import typical_day
from ledgerwatch_models.forecasting.borrowing import Profile, fit_borrowing
from ledgerwatch_models.forecasting.cleaning import Mask, lasting_runs
from ledgerwatch_models.forecasting.design import Design
from ledgerwatch_models.forecasting.expected import expected_path
from ledgerwatch_models.forecasting.forecast import MEDIAN
from ledgerwatch_models.forecasting.timetable import ACTIVE
from ledgerwatch_models.history import Floats

MOST_SHIFTS = 3
"""Each costs a fit, so only the latest are looked at."""
LOOK_AHEAD = 120
SAME_LEVEL = 0.15
NEW_PATTERN = 0.4
"""The old pattern is gone if it misplaces this much more of the money than it used to."""


def accept_shifts(
    design: Design, totals: Floats, flagged: Mask, profile: Profile | None
) -> tuple[Floats, Mask]:
    """Settles each lasting run by what followed it. The account went back, to a new level, or to new ways."""
    totals, flagged, day = totals.copy(), flagged.copy(), np.arange(len(totals))
    idle = ~(np.abs(totals) > ACTIVE * abs(typical_day(totals)))
    lasting = lasting_runs(flagged, idle)[-MOST_SHIFTS:]
    for number, (start, stop) in enumerate(lasting):
        end = min([design.past, stop + LOOK_AHEAD, *(later for later, _ in lasting[number + 1 :])])
        # Until a fortnight has followed the run, its own last weeks stand in.
        first = stop if end - stop >= 14 else max(start, end - 28)
        before = np.where((day < start) & ~flagged, totals, np.nan)
        ratio = _ratio(design, before, np.where((first <= day) & (day < end), totals, np.nan), profile)
        flagged[start:stop] = False
        if ratio is None:
            totals[:start] = np.nan
        elif abs(ratio - 1) <= SAME_LEVEL:
            totals[start:stop] = np.nan
        else:
            totals[:start] *= ratio
    return totals, flagged


def _ratio(design: Design, before: Floats, after: Floats, profile: Profile | None) -> float | None:
    """What takes the old pattern to the days `after`. None if they follow another."""
    if not (unit := typical_day(before)):
        return None
    before, after = (before / unit).round(6), (after / unit).round(6)
    expected = expected_path(design, before, fit_borrowing(design, before, profile))[:, MEDIAN]
    usual = expected[np.isfinite(after)].sum()
    if not usual or abs(ratio := float(np.nansum(after) / usual)) < 0.01:
        return None
    return ratio if _error(after, ratio * expected) <= _error(before, expected) + NEW_PATTERN else None


def _error(totals: Floats, expected: Floats) -> float:
    return float(np.nansum(np.abs(totals - expected)) / np.nansum(np.abs(totals)))
