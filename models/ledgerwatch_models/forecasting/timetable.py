"""The timetables that payments follow."""

import numpy as np
import pandas as pd
from scipy.ndimage import binary_dilation

from ledgerwatch_models.calendar.position import Position
from ledgerwatch_models.history import Floats

ACTIVE = 0.08
"""In typical days. A smaller total is small change, to which proportions do not apply."""
SPARSE = 0.25
"""An account that is active on a smaller share of days posts to a timetable."""
MOST_MISSED = 0.2
"""An account that misses a larger share of its due days has no timetable to break."""
DISTURBED_DAYS = 4
LEAST_DAYS = 5
"""A slot seen less often would only repeat its own noise."""


def timetable_medians(at: Position, totals: Floats) -> Floats:
    """(days, timetables). Under each timetable, the median total of the days in the same slot."""
    on_business_days = (
        at.business_days_left,
        at.business_day,
        # A payment due on a closed day moves to the next business day, or to the one before.
        at.day_of_month - at.closed_before,
        at.day_of_month + at.closed_after,
        at.weekday + 7 * ((at.day_of_month - 1) // 7),  # as in "the second Wednesday"
        at.weekday + 7 * at.fortnight,
    )
    slots = np.array([at.days_left, *(np.where(at.business, slot, -50) for slot in on_business_days)])
    keys = slots + 1000 * np.arange(len(slots))[:, None]
    groups = pd.Series(np.tile(totals, len(slots))).groupby(keys.ravel())
    medians = groups.transform("median").where(groups.transform("count") >= LEAST_DAYS, np.nanmedian(totals))
    return medians.to_numpy().reshape(keys.shape).T


def without_slips(at: Position, totals: Floats) -> Floats:
    """For a sparse account, forgets the days around each posting that was due and did not come that day.

    Otherwise one missed close would put zero inside the band of every later one.
    """
    known = np.isfinite(totals)
    if (totals[known] > ACTIVE).mean() > SPARSE:
        return totals
    due = timetable_medians(at, totals).T > ACTIVE
    due = known & due[(due != (totals > ACTIVE))[:, known].sum(axis=1).argmin()]
    missed = due & (np.abs(totals) <= ACTIVE)
    # Four in a row are a new timetable.
    if missed.sum() > MOST_MISSED * due.sum() or missed[due][-4:].all():
        return totals
    return np.where(binary_dilation(missed, iterations=DISTURBED_DAYS), np.nan, totals)
