"""Moves quantiles between grids, and scores them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ledgerwatch_models.forecasting.forecast import LEVELS
from ledgerwatch_models.history import Floats

GRID = np.array([0.02, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.98])
"""The levels on which the size of a posting is modelled."""
MIDDLE, SCORES = len(GRID) // 2, ndtri(GRID)


def regrid(quantiles: Floats, levels: Sequence[float], *, normal: bool = True) -> Floats:
    """(..., levels) to (..., LEVELS), rising.

    Interpolates between normal scores, which extends a short grid as a bell curve would. With `normal`
    off, a level inside the grid is interpolated linearly, as Chronos-2's own pipeline does it.
    """
    given, wanted = np.array(levels), np.array(LEVELS)
    right = np.clip(np.searchsorted(given, wanted), 1, len(given) - 1)
    low, high = given[right - 1], given[right]
    share = (ndtri(wanted) - ndtri(low)) / (ndtri(high) - ndtri(low))
    if not normal:
        share = np.where((low <= wanted) & (wanted <= high), (wanted - low) / (high - low), share)
    rising = np.sort(quantiles, axis=-1)
    below = rising[..., right - 1]
    return np.asarray(below + share * (rising[..., right] - below))


def pinball(quantiles: Floats, totals: Floats, levels: ArrayLike) -> float:
    """The loss of (days, levels) over the days whose total is known."""
    known = np.isfinite(totals)
    error = totals[known, None] - quantiles[known]
    return float((error * (np.asarray(levels) - (error < 0))).sum())
