"""Statistics of rows in which only some items count."""

import numpy as np

from ledgerwatch.engine.books.keys import Mask
from ledgerwatch_models.history import Floats

MAD_TO_SD = 1.48


def quantile(values: Floats, counts: Mask | None, level: float = 0.5, *, halfway: bool = False) -> Floats:
    """Along the last axis, and 0 where nothing counts. Far quicker than NumPy's on short rows.

    With no `counts`, all do. Between two values it is the nearer, or else `halfway`.
    """
    if counts is None:
        ordered, present = np.sort(values), np.full((1,) * (values.ndim - 1), values.shape[-1])
    else:
        ordered, present = np.sort(np.where(counts, values, np.inf)), counts.sum(axis=-1)

    def at(places: Floats) -> Floats:
        return np.take_along_axis(ordered, places.astype(np.intp)[..., None], axis=-1)[..., 0]

    place = level * np.maximum(present - 1, 0)
    found = (at(np.floor(place)) + at(np.ceil(place))) / 2 if halfway else at(np.round(place))
    return np.where(present > 0, found, 0.0)


def centre_and_spread(values: Floats, counts: Mask) -> tuple[Floats, Floats]:
    centre = quantile(values, counts)
    return centre, MAD_TO_SD * quantile(np.abs(values - centre[..., None]), counts)


def tail(deviations: Floats, freedom: float = 5.0) -> Floats:
    """About minus the log of the chance of straying so far, by Student's t: real books have heavy tails."""
    return np.asarray((freedom + 1) / 2 * np.log1p(deviations**2 / freedom))
