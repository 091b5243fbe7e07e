"""What the detector remembers of earlier days: three running tallies, and a gap that may yet be made up."""

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.lines import Rows
from ledgerwatch_models.history import Floats

Mask = NDArray[np.bool_]
MAX_REACH = 35
"""A verdict covers at most this many days."""
MAX_IDLE_DAYS = 4
"""Evidence survives this many idle days in a row: a weekend and its holidays."""
SLIP_DAYS = 2
"""A posting may come this many working days early or late."""

TALLY = np.dtype(
    [
        ("direction", "i1"),
        ("age", "u1"),  # days since it began to build
        ("weight", "<f4"),
    ]
)
EVIDENCE = np.dtype(
    [
        ("drift", TALLY),  # that the account has left its path
        ("lean", TALLY),  # the same on fainter evidence, which dates a drift and never raises one
        ("lead", "u1"),  # days of leaning before the drift's first
        ("missed", TALLY),  # that it is not responding to an event
        ("slip", "<f4"),  # actual less expected, from a surprising day on
        ("slip_days", "u1"),  # how much longer that may be made up
        ("idle", "u1"),  # idle days in a row, counted to one past MAX_IDLE_DAYS
        ("size", "<f4"),  # the drift's usual deviation of late
    ]
)
"""All zeros before the first day."""


def tally(before: Rows, gains: Floats, most: Floats | float) -> Rows:
    """A two-sided CUSUM. `gains` is (up and down, series): what the day adds to the case for each."""
    rising, falling = gains
    carried = before["weight"] + np.where(before["direction"] > 0, rising, falling)
    fresh, side = np.maximum(rising, falling), np.where(rising > falling, 1, -1)
    goes_on = (before["weight"] > 0) & (carried > np.maximum(fresh, 0))
    after = np.zeros(len(before), TALLY)
    after["weight"] = np.clip(np.where(goes_on, carried, fresh), 0, most)
    after["direction"] = np.where(goes_on, before["direction"], side * (fresh > 0))
    after["age"] = np.where(goes_on, np.minimum(before["age"] + 1, MAX_REACH), fresh > 0)
    return after


def slip(before: Rows, gap: Floats, surprising: Mask) -> tuple[Floats, NDArray[np.int64]]:
    """The new `slip` and `slip_days`."""
    days = np.maximum(before["slip_days"].astype(np.int64) - 1, 0)
    days = np.where(surprising & (days == 0), SLIP_DAYS, days)
    return np.where(days > 0, gap + before["slip"] * (before["slip_days"] > 1), 0), days


def rest(before: Rows) -> Rows:
    """The evidence after an idle day."""
    after = before.copy()
    after[before["idle"] >= MAX_IDLE_DAYS] = 0
    for name in "drift", "lean", "missed":
        after[name]["age"] = np.minimum(after[name]["age"] + (after[name]["age"] > 0), MAX_REACH)
    after["idle"] = np.minimum(before["idle"] + 1, MAX_IDLE_DAYS + 1)
    return after
