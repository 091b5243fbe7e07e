"""How late a line is."""

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.rules import Rules


def closed_when_booked(rows: Rows, rules: Rules, batch_wait: int = 0) -> NDArray[np.int32]:
    """For each line, the last day that could have closed by the time it was booked."""
    return rules.days.of(np.maximum(rows["time"] - rules.grace_ms - batch_wait, 0)) - 1


def lateness(rows: Rows, rules: Rules, closed: int, batch_wait: int) -> NDArray[np.uint16]:
    """For each line, how many days had closed, its own included, when it was booked or when it came."""
    passed = np.maximum(closed_when_booked(rows, rules, batch_wait), closed)
    return np.asarray(np.clip(passed - rows["day"] + 1, 0, np.iinfo(np.uint16).max), dtype=np.uint16)
