"""What a series was expected to come to in a month."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.database.month_sums import StoredMonths, months_to
from ledgerwatch.engine.days import month_end
from ledgerwatch_models.history import Floats

LEAST_SHARE = 0.8
RECENT_MONTHS = 3


class Expected(NamedTuple):
    """Each array is by the id of the series, less one."""

    known: NDArray[np.bool_]
    gap: Floats
    """Actual less expected, and nothing where that is not known."""
    typical: NDArray[np.bool_]
    """A typical month stands in for the forecasts."""


def of_month(stored: StoredMonths, month: int, last_day: int) -> Expected:
    """`last_day` is the last that has totals."""
    now, posted = stored.sums(month), stored.active(month)
    if not now.scored.any():
        return Expected(now.scored, now.gap * 0, now.scored)
    before = months_to(month, 13)[:-1]
    last_closing = stored.sums(before[0]).floats - stored.active(before[0])
    daily = _without_closing(posted, now.gap, now.floats - posted, last_closing)
    earlier = [stored.active(one) for one in before if stored.sums(one).is_stored]
    passed = (last_day - month + 1) / (month_end(month) - month + 1)
    expected, typical = sensible(daily, earlier, min(passed, 1))
    known = now.scored & (np.abs(expected) >= 0.005)
    return Expected(known, (posted - expected) * known, typical & known)


def sensible(daily: Floats, earlier: list[Floats], passed: float = 1) -> tuple[Floats, NDArray[np.bool_]]:
    """The sum of the days' forecasts, unless the `earlier` months belie it, and where they do.

    A day's forecast is its median, so where amounts are uneven a month of them falls short. The middle one of
    the last three months then stands in, or nothing while the month is under way.
    """
    if not earlier:
        return daily, np.zeros(len(daily), bool)
    smaller = np.median([earlier[0], earlier[-1], np.zeros(len(daily))], axis=0)
    belied = (daily * smaller >= 0) & (np.abs(daily) < LEAST_SHARE * passed * np.abs(smaller))
    if len(earlier) >= RECENT_MONTHS and passed == 1:
        lowest, highest = np.min(earlier, axis=0), np.max(earlier, axis=0)
        # Beyond every earlier month is sensible only on the account's one side, as when sales grow.
        grows = (daily * lowest >= 0) & (daily * highest >= 0) & (np.abs(daily) > np.abs(lowest))
        grows &= (np.abs(daily) > np.abs(highest)) & (lowest + highest != 0)
        belied |= ((daily < lowest) | (daily > highest)) & ~grows
    recent = np.median(earlier[-RECENT_MONTHS:], axis=0) if len(earlier) >= RECENT_MONTHS else smaller
    return np.where(belied, recent * (passed == 1), daily), belied


def _without_closing(posted: Floats, gap: Floats, closing: Floats, last_closing: Floats) -> Floats:
    """The sum of the days' forecasts."""
    # The gap holds the closing entry only if its day was scored.
    daily = posted - np.where(np.abs(gap - closing) < np.abs(gap), gap - closing, gap)
    # The account that receives the year's result may have learned to expect it.
    return np.where(daily * last_closing > last_closing**2 / 2, 0, daily)
