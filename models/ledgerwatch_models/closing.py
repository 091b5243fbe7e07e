"""Closing entries and opening balances, recognised from an account's day totals.

They count in totals but are not activity, so they are neither learned from nor judged.
"""

from datetime import date

import numpy as np
from numpy.typing import NDArray

from ledgerwatch_models.history import Floats

Mask = NDArray[np.bool_]
YEAR = 363
"""The days that a close sweeps up. One short of 52 weeks, so that last year's close is not among them."""
OUT_OF_SCALE = 2.5
"""Times the largest other day of the year."""
EXACT = 0.01
LEAST_SHARE, MOST_SHARE = 0.7, 1.4
"""Of the year's sum. Late adjustments and errors keep a close from matching it exactly."""
TURN = 3
"""Days on either side of the turn of a month."""
ANNIVERSARY = (364, 371)
"""Days from one close to the next: 52 to 53 weeks."""


def not_activity(amounts: Floats, start: date) -> Mask:
    """(days,). The opening balance and the closing entries among one account's totals, NaN where unknown."""
    found = closing_days(amounts, start)
    if (opening := opening_day(amounts)) is not None:
        found[opening] = True
    return found


def opening_day(amounts: Floats) -> int | None:
    """The first day, if it dwarfs all the later days that have its sign."""
    first = int(np.isfinite(amounts).argmax()) if len(amounts) else 0
    if not len(amounts) or not abs(amounts[first]) > 0:
        return None
    later = np.fmax.reduce(amounts[first + 1 :] * np.sign(amounts[first]), initial=0)
    return first if abs(amounts[first]) > 2 * OUT_OF_SCALE * later else None


def closing_days(amounts: Floats, start: date) -> Mask:
    """(days,). The days that take the year's running sum back to zero. No day's answer reads a later day."""
    found = np.zeros(len(amounts), dtype=bool)
    if not ((amounts > 0).any() and (amounts < 0).any()):
        return found
    totals, born = np.nan_to_num(amounts), int(np.isfinite(amounts).argmax())
    net, gross = _year_before(totals), _year_before(np.abs(totals))
    # In a clearing account the sum is back at zero all the time, and the days before cancel each other.
    sweeps = (totals * net < 0) & (np.abs(totals) >= LEAST_SHARE * np.abs(net)) & (2 * np.abs(net) > gross)
    for day in np.flatnonzero(sweeps).tolist():
        share, turn = -totals[day] / net[day], _at_turn(start, np.array([day]))[0]
        outsized = abs(totals[day]) >= OUT_OF_SCALE * np.abs(totals[max(0, day - YEAR) : day]).max()
        year_end = found[max(0, day - ANNIVERSARY[1]) : max(0, day - ANNIVERSARY[0] + 1)].any()
        if abs(share - 1) <= EXACT:
            found[day] = outsized or year_end or _ends_month(start, day)
        elif share <= MOST_SHARE or day - born < YEAR:  # The history may hold only part of the year.
            found[day] = year_end or (outsized and turn)
    return found


def closing_totals(amounts: Floats, expected: Floats, start: date) -> Floats:
    """For each `expected` day after `amounts`: the total that would close the year, or 0 if none could."""
    closes = closing_days(amounts, start)
    totals = np.concatenate([np.where(closes, 0, np.nan_to_num(amounts)), expected])[-YEAR - len(expected) :]
    net, gross = (_year_before(values)[-len(expected) :] for values in (totals, np.abs(totals)))
    days = np.arange(len(amounts), len(amounts) + len(expected))
    since = days[:, None] - np.flatnonzero(closes)
    year_end = ((ANNIVERSARY[0] <= since) & (since <= ANNIVERSARY[1])).any(axis=1)
    outsized = np.abs(net) >= OUT_OF_SCALE * np.abs(totals).max()
    return np.where((year_end | (outsized & _at_turn(start, days))) & (2 * np.abs(net) > gross), -net, 0)


def is_closing(totals: Floats, closing: Floats) -> Mask:
    """Whether each total is near enough to what `closing_totals` gave for its day."""
    size = totals * np.sign(closing)
    near = (size >= LEAST_SHARE * np.abs(closing)) & (size <= MOST_SHARE * np.abs(closing))
    return np.asarray(near & (closing != 0))


def _year_before(totals: Floats) -> Floats:
    """For each day, the sum of the YEAR days before it."""
    running = np.concatenate([np.zeros(YEAR + 1), np.cumsum(totals)])
    return np.asarray(running[YEAR:-1] - running[: len(totals)])


def _at_turn(start: date, days: NDArray[np.int64]) -> Mask:
    dates = np.datetime64(start) + days
    return np.asarray((dates - TURN).astype("datetime64[M]") != (dates + TURN).astype("datetime64[M]"))


def _ends_month(start: date, day: int) -> bool:
    return date.fromordinal(start.toordinal() + day + 1).day == 1
