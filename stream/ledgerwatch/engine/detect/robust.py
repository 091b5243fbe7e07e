"""Statistics of rows in which only some items count."""

import numpy as np

from ledgerwatch.engine.books.keys import Mask
from ledgerwatch_models.history import Floats

MAD_TO_SD = 1.48


def quantile(values: Floats, counts: Mask, level: float = 0.5) -> Floats:
    """Along the last axis, and 0 where nothing counts. Far quicker than `nanquantile` on short rows."""
    ordered, present = np.sort(np.where(counts, values, np.inf), axis=-1), counts.sum(axis=-1)
    at = np.round(level * np.maximum(present - 1, 0)).astype(np.intp)
    return np.where(present > 0, np.take_along_axis(ordered, at[..., None], axis=-1)[..., 0], 0.0)


def centre_and_spread(values: Floats, counts: Mask) -> tuple[Floats, Floats]:
    centre = quantile(values, counts)
    return centre, MAD_TO_SD * quantile(np.abs(values - centre[..., None]), counts)


def tail(deviations: Floats, freedom: float = 5.0) -> Floats:
    """About minus the log of the chance of straying so far, by Student's t: real books have heavy tails."""
    return np.asarray((freedom + 1) / 2 * np.log1p(deviations**2 / freedom))
