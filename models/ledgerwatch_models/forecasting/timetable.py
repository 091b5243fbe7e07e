"""The timetables that payments follow."""

import numpy as np
import pandas as pd
from scipy.ndimage import binary_dilation

from ledgerwatch_models.calendar.position import Ints, Position
from ledgerwatch_models.history import Floats

ACTIVE = 0.08
"""In typical days. A smaller total is small change, to which proportions do not apply."""
SPARSE = 0.25
"""An account that is active on a smaller share of days posts to a timetable."""
MOST_MISSED = 0.2
"""An account that departs from its timetable on a larger share of due days has none to break."""
DISTURBED_DAYS = 4
LEAST_DAYS = 5
"""A slot seen less often would only repeat its own noise."""


def timetable_medians(at: Position, totals: Floats) -> Floats:
    """(days, timetables). Under each timetable, the median total of the days in the same slot."""
    slots = np.array(
        [
            at.day_of_month,
            at.day_of_month + 32 * at.month_of_quarter,
            at.business_days_left,
            at.business_days_left + 32 * at.month_of_quarter,
            at.business_day,
            at.weekday + 7 * ((at.day_of_month - 1) // 7),  # as in "the second Wednesday"
            at.weekday + 7 * at.fortnight,
        ]
    )
    medians = _medians(slots, np.where(at.business, totals, np.nan))
    # A payment due on a closed day moves to the next business day, or to the one before.
    day, reach = np.arange(len(totals)), np.arange(DISTURBED_DAYS)[:, None]
    earlier, later = day - np.minimum(reach, at.closed_before), day + np.minimum(reach, at.closed_after)
    rolled = [medians[:2].take(days, axis=1, mode="clip").max(axis=1) for days in (earlier, later)]
    on_business_days = np.vstack([*rolled, medians[2:]]) * at.business
    return np.vstack([_medians(at.days_left[None], totals), on_business_days]).T


def _medians(slots: Ints, totals: Floats) -> Floats:
    keys = slots + 1000 * np.arange(len(slots))[:, None]
    values = pd.Series(np.tile(totals, len(slots)))
    groups = values.groupby(keys.ravel())
    medians = groups.transform("median").where(groups.transform("count") >= LEAST_DAYS, values.median())
    return medians.fillna(0).to_numpy().reshape(keys.shape)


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
    disturbed = binary_dilation(missed, iterations=DISTURBED_DAYS)
    extra = (totals > ACTIVE) & ~due & ~disturbed
    # Four misses in a row are a new timetable.
    if (missed | extra).sum() > MOST_MISSED * due.sum() or missed[due][-4:].all():
        return totals
    return np.where(disturbed, np.nan, totals)
