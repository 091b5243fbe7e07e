"""Quantiles of a mixture of scenarios. Averaging their quantiles would hide their disagreement."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import ndtri

from ledgerwatch_models.history import Floats

POINTS = 250
"""Each scenario stands as this many equally likely amounts."""


def mix(scenarios: Floats, weights: Floats, levels: Sequence[float]) -> Floats:
    """(scenarios, days, levels) to (days, levels). A day on which all scenarios agree is an exact copy."""
    mixed: Floats = scenarios[0].copy()
    mass = np.repeat(weights / weights.sum() / POINTS, POINTS)
    for day in np.flatnonzero((scenarios != mixed).any(axis=(0, 2))):
        amounts = (scenarios[:, day] @ _spread(tuple(levels))).ravel()
        order = np.argsort(amounts, kind="stable")
        mixed[day] = np.interp(levels, np.cumsum(mass[order]) - mass[order] / 2, amounts[order])
    return mixed


@cache
def _spread(levels: tuple[float, ...]) -> Floats:
    """(levels, POINTS). Interpolates against normal scores, which also carries the tails past the grid."""
    known, wanted = ndtri(levels), ndtri((np.arange(POINTS) + 0.5) / POINTS)
    left = np.clip(np.searchsorted(known, wanted) - 1, 0, len(levels) - 2)
    share = (wanted - known[left]) / (known[left + 1] - known[left])
    spread = np.zeros((len(levels), POINTS))
    spread[left, np.arange(POINTS)] = 1 - share
    spread[left + 1, np.arange(POINTS)] = share
    return spread
