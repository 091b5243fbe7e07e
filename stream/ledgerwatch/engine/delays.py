"""How late an account's lines are usually posted."""

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.rules import Rules
from ledgerwatch_models.history import Floats

Sizes = NDArray[np.floating]

MAX_DELAY = 15
HABIT_DAYS = 120
_LATE_SHARE = 0.1
_USUAL_SHARE = 0.8


def lateness(rows: Rows, rules: Rules, closed: int) -> NDArray[np.uint8]:
    """For each line, how many days had closed, its own included, when it was booked or when it came."""
    passed = rules.days.of(np.maximum(rows["time"] - rules.grace_ms, 0)) - 1
    return np.asarray(np.clip(np.maximum(passed, closed) - rows["day"] + 1, 0, 255), dtype=np.uint8)


def day_lateness(late_days: NDArray[np.uint8], late_amount: Sizes, gross: Sizes) -> NDArray[np.uint8]:
    """A straggler does not make its whole day late."""
    return np.where(late_amount > _LATE_SHARE * gross, late_days, 0).astype(np.uint8)


def usual_delay(amounts: Floats, late: NDArray[np.uint8]) -> int:
    """The wait after which most of the money of recent days had come. Late once is no habit."""
    weights, late = np.abs(np.nan_to_num(amounts[-HABIT_DAYS:])), late[-HABIT_DAYS:]
    if np.count_nonzero(late[weights > 0]) < 2:
        return 0
    usual = np.quantile(late, _USUAL_SHARE, weights=weights, method="inverted_cdf")
    return min(MAX_DELAY, int(usual))
