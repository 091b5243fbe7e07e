"""One series' coming days: whether it posts, and how much if it does."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ledgerwatch_models.forecasting.forecast import LEVELS
from ledgerwatch_models.history import Floats

_LEVELS = np.array(LEVELS)
FAR = 3.2
"""In standard deviations. A posting that lies further out is not of the account's usual sizes."""


@dataclass(frozen=True)
class Outlook:
    """Each array has a row for each coming day, and amounts are in typical days."""

    chance: Floats
    quantiles: Floats
    """(days, LEVELS)."""
    plausible: Floats
    """(days, 2). As in Forecast."""
    eventless: Floats
    tails: Floats = field(default_factory=lambda: np.zeros(2))
    """(2,), for all the days. As in Forecast."""


def with_empty_days(chance: Floats, size_at: Callable[[Floats], Floats]) -> Floats:
    """(days, LEVELS) of a total that is zero unless a posting comes.

    `size_at` takes (days, LEVELS) levels to the quantiles of a posting, which may have either sign.
    """
    chance = np.maximum(chance, 1e-9)[:, None]
    from_below, from_above = _LEVELS / chance, 1 - (1 - _LEVELS) / chance
    credits = np.minimum(size_at(np.minimum(from_below, 0.999)), 0) * (from_below < 1)
    debits = np.maximum(size_at(np.maximum(from_above, 0.001)), 0) * (from_above > 0)
    return np.asarray(credits + debits)
