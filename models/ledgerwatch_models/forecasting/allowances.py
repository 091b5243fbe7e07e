"""Room in the band for what an account's history cannot have shown yet."""

import numpy as np

from ledgerwatch_models.calendar.position import Position
from ledgerwatch_models.forecasting.borrowing import Profile
from ledgerwatch_models.forecasting.forecast import MEDIAN
from ledgerwatch_models.forecasting.timetable import ACTIVE, SPARSE
from ledgerwatch_models.history import Floats

NEAR_HOLIDAY = 6
ENOUGH_SEEN = 3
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
