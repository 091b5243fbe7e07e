"""When in the day each family of accounts posts."""

import numpy as np
from numpy.typing import NDArray

# fmt: off
HOURS = {
    # Each hour's weight, from midnight.
    "revenue":    (2, 1, 1, 1, 1, 1, 2, 3, 5, 7, 9, 11, 13, 12, 10, 10, 10, 11, 12, 12, 10, 7, 5, 3),
    "cash":       (0, 0, 0, 0, 0, 0, 0, 2, 7, 11, 12, 11, 9, 9, 11, 12, 10, 6, 2, 0, 0, 0, 0, 0),
    "receivable": (0, 0, 0, 0, 0, 0, 0, 0, 5, 11, 13, 12, 7, 9, 12, 12, 10, 5, 0, 0, 0, 0, 0, 0),
    "accrual":    (0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 5, 3, 0, 0, 0, 0),
}
# fmt: on


def seconds_of_day(family: str, count: int, random: np.random.Generator) -> NDArray[np.int64]:
    weights = np.array(HOURS[family])
    return random.choice(24, count, p=weights / weights.sum()) * 3600 + random.integers(3600, size=count)
