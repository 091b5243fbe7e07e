"""How late an account's lines are usually posted."""

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.days import month_end
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.rules import Rules
from ledgerwatch_models.history import Floats

Sizes = NDArray[np.floating]

MAX_DELAY = 15
HABIT_DAYS = 125
_LATE_SHARE = 0.1
_USUAL_SHARE = 0.9
"""Over six sevenths, so that a habit of one day in the week counts."""


def lateness(rows: Rows, rules: Rules, closed: int) -> NDArray[np.uint8]:
    """For each line, how many days had closed, its own included, when it was booked or when it came."""
    passed = rules.days.of(np.maximum(rows["time"] - rules.grace_ms, 0)) - 1
    return np.asarray(np.clip(np.maximum(passed, closed) - rows["day"] + 1, 0, 255), dtype=np.uint8)


def day_lateness(late_days: NDArray[np.uint8], late_amount: Sizes, gross: Sizes) -> NDArray[np.uint8]:
    """A straggler does not make its whole day late."""
    return np.where(late_amount > _LATE_SHARE * gross, late_days, 0).astype(np.uint8)


def usual_delays(amounts: Floats, late: NDArray[np.uint8], origin: int) -> tuple[int, int]:
    """For ordinary days and for a month's last ones. The arrays end on the day before `origin`."""
    weights, late = np.abs(np.nan_to_num(amounts[-HABIT_DAYS:])), late[-HABIT_DAYS:]
    if not late.any():
        return 0, 0
    closing = np.array([day >= closing_from(day) for day in range(origin - len(late), origin)])
    ordinary = _usual(weights[~closing], late[~closing])
    return ordinary, max(ordinary, _usual(weights[closing], late[closing]))


def closing_from(day: int) -> int:
    """The first day on which the month's closing journals may be dated, a long weekend allowed for."""
    return month_end(day) - 3


def due(series: Rows) -> NDArray[np.int32]:
    """The day at whose close the next day of each of the book's series may be scored."""
    closing = series["cursor"] >= series["closing_from"]
    delay = np.where(closing, series["delays"][:, 1], series["delays"][:, 0])
    return np.asarray(series["cursor"] + delay * (series["cursor"] <= series["covered"]))


def _usual(weights: Floats, late: NDArray[np.uint8]) -> int:
    """The wait after which most of the money had come. Late once is no habit."""
    if np.count_nonzero(late[weights > 0]) < 2:
        return 0
    return min(MAX_DELAY, int(np.quantile(late, _USUAL_SHARE, weights=weights, method="inverted_cdf")))
