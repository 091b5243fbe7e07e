"""Why messages are rejected."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Code = Literal["malformed", "limit", "schema", "change", "id", "account", "amount", "date"]
Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]


class Unreadable(Exception):
    """One message cannot be counted. The rest of its batch can."""

    def __init__(self, code: Code, reason: str) -> None:
        super().__init__(reason)
        self.code, self.reason = code, reason


Faults = dict[int, tuple[Code, str]]
"""By a message's index in its batch. Its first fault stands."""
