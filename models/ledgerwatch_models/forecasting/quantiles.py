"""Moves quantiles from a backbone's grid to ours."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from ledgerwatch_models.forecasting.forecast import LEVELS
from ledgerwatch_models.history import Floats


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
