"""The size of an account's ordinary active day."""

import numpy as np

from ledgerwatch_models.history import Floats


def recent_scale(amounts: Floats) -> float:
    """Of one series' days, oldest first. 0 where none is active."""
    active = np.abs(amounts[np.abs(amounts) > 0][-60:])
    return float(np.median(active)) if len(active) else 0.0
