"""Room in the band for ordinary days that are too rare for the models to learn."""

import numpy as np

from ledgerwatch_models.calendar.position import Position
from ledgerwatch_models.forecasting.borrowing import Profile
from ledgerwatch_models.forecasting.design import Design
from ledgerwatch_models.forecasting.forecast import MEDIAN
from ledgerwatch_models.forecasting.timetable import ACTIVE, SPARSE
from ledgerwatch_models.history import Floats

NEAR_HOLIDAY = 6
ENOUGH_SEEN = 3
UNSCHEDULED_SHARE, USUAL_POSTING = 0.8, 0.75
BORROWED_SPREAD = np.array([0.0, 0.3, 0.5, 1, 1.4, 1.6, 1.9])
"""Quantiles of a day that is known only from the profile, as multiples of it."""


def allow_moved_postings(quantiles: Floats, at: Position) -> Floats:
    """Near a holiday a sparse account may post a day early. The detector nets that with the due day."""
    median = quantiles[:, MEDIAN]
    if (np.abs(median) > ACTIVE).mean() > SPARSE:
        return quantiles
    day = np.arange(len(median))
    following = np.minimum([day + 1, day + 1 + at.closed_after], day[-1])
    following = np.where(median[following[0]] >= median[following[1]], *following)
    near = np.minimum(at.since_holiday, at.until_holiday) <= NEAR_HOLIDAY
    upper = np.arange(quantiles.shape[1]) > MEDIAN
    return np.where(near[:, None] & upper, np.maximum(quantiles, quantiles[following]), quantiles)


def allow_closures(quantiles: Floats, posted: Floats, design: Design) -> Floats:
    """A shop that once shut for an event, as at Christmas, may shut again. If it did last time, it will."""
    due = quantiles[:, MEDIAN] > ACTIVE
    if due.mean() <= SPARSE:
        return quantiles
    result, day = quantiles.copy(), np.arange(len(posted))
    for windows in design.windows.values():
        during, occurrence = due & (windows[:, 0] > 0), np.cumsum(windows[:, 1])
        seen = during & np.isfinite(posted)
        shut = [not posted[seen & (occurrence == one)].any() for one in np.unique(occurrence[seen])]
        if any(shut):
            result[during & (day >= design.past), : MEDIAN + shut[-1]] = 0
    return np.sort(result, axis=1)


def allow_unscheduled_postings(quantiles: Floats, posted: Floats) -> Floats:
    """A sparse account with no timetable, such as repairs, may get a bill of its usual size on any day."""
    active, due = np.abs(posted) > ACTIVE, np.abs(quantiles[:, MEDIAN]) > ACTIVE
    if due.mean() > SPARSE or (active & ~due).sum() < UNSCHEDULED_SHARE * active.sum():
        return quantiles
    sides = {side: side * posted[side * posted > ACTIVE] for side in (1, -1)}
    usual = {
        side: np.quantile(sizes, USUAL_POSTING, method="lower")
        for side, sizes in sides.items()
        if len(sizes) >= ENOUGH_SEEN
    }
    # The detector is twice as strict with a band that spans zero.
    room, result = len(usual), quantiles.copy()
    for side, size in usual.items():
        edge = -1 if side > 0 else 0
        result[:, edge] = side * np.maximum(side * result[:, edge], room * size)
    return result


def allow_unseen_days(quantiles: Floats, totals: Floats, at: Position, profile: Profile | None) -> Floats:
    """A young account has met few holidays and closes. On those it does as its profile does."""
    known = np.isfinite(totals)
    closing = at.business_days_left < 2
    holidays = (at.holiday > 0) & ((at.holiday[known] > 0).sum() < ENOUGH_SEEN)
    closes = closing & ((at.days_left[known] == 0).sum() < ENOUGH_SEEN)
    if not (holidays | closes).any():
        return quantiles
    borrowed = quantiles[:, MEDIAN]
    if profile and (usual := profile.median[known].sum()) > 0:
        borrowed = profile.median * max(totals[known].sum(), 0) / usual
    elif not profile:
        closes[:] = False
    guess = borrowed[:, None] * BORROWED_SPREAD
    result = quantiles.copy()
    # Where the two agree, the account's own narrower band stands.
    surprising = closes & ((borrowed > 2 * quantiles[:, MEDIAN]) | (quantiles[:, MEDIAN] > 2 * borrowed))
    result[holidays | surprising] = _hull(quantiles, guess)[holidays | surprising]
    shut = holidays & (borrowed < 0.3 * quantiles[:, MEDIAN])
    result[shut, MEDIAN] = borrowed[shut]
    return np.sort(result, axis=1)


def _hull(quantiles: Floats, other: Floats) -> Floats:
    """Keeps the first median, and takes the outer of each other pair of quantiles."""
    side = np.sign(np.arange(quantiles.shape[1]) - MEDIAN)
    return np.where(side * (other - quantiles) > 0, other, quantiles)
