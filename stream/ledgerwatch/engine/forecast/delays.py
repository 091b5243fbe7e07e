"""How late an account's lines are usually booked."""

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.days import closing_from, month_start
from ledgerwatch_models.history import Floats

MAX_DELAY = 15
HABIT_DAYS = 125
_USUAL_SHARE = 0.9
"""Over six sevenths, so that a habit of one day in the week counts."""


def usual_delays(amounts: Floats, late: NDArray[np.uint8], origin: int) -> tuple[int, int]:
    """For ordinary days and for a month's last ones. The arrays end on the day before `origin`."""
    late = late[-HABIT_DAYS:]
    if not late.any():
        return 0, 0
    weights, days = np.abs(np.nan_to_num(amounts[-HABIT_DAYS:])), np.arange(origin - len(late), origin)
    closing = np.array([day >= closing_from(day) for day in days.tolist()])
    months = np.array([month_start(day) for day in days.tolist()])
    # One outage makes many days late, but they all come on one day, and it spoils only one month's end.
    ordinary = _usual(weights[~closing], late[~closing], occasions=(days + late)[~closing])
    return ordinary, max(ordinary, _usual(weights[closing], late[closing], occasions=months[closing]))


def _usual(weights: Floats, late: NDArray[np.uint8], occasions: NDArray[np.int64]) -> int:
    """The wait after which most of the money had come. Late on one occasion is no habit."""
    if len(np.unique(occasions[(weights > 0) & (late > 0)])) < 2:
        return 0
    return min(MAX_DELAY, int(np.quantile(late, _USUAL_SHARE, weights=weights, method="inverted_cdf")))
