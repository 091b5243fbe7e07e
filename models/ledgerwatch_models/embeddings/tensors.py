"""An occurrence's response as one vector of features (the paper's 4.2, 4.3 and B.1).

Each function takes one occurrence's z-scores as a list with a (LAGS, accounts) array for each profile.
A feature is NaN where its days or its accounts were not seen.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ledgerwatch_models.embeddings.artefact import BEFORE, LAGS, phase_lags
from ledgerwatch_models.embeddings.baseline import mean, median, quantiles
from ledgerwatch_models.history import Floats

BIN_EDGES = (-14, -7, -3, -1, 0, 1, 2, 4, 7, 11, 18, 31)
STRONG = 2.0
LARGEST_SCORE = 50.0


def simple_tensor(windows: Sequence[Floats]) -> Floats:
    """The median for each profile and exact day."""
    return np.concatenate([median(window) for window in windows])


def rich_tensor(windows: Sequence[Floats], length: int) -> Floats:
    """Distributions by profile and bin, each profile's shape in time, and the event's overall strength."""
    bins = [range(first, stop) for first, stop in pairwise(BIN_EDGES)]
    curves = np.array([median(_cut(window)) for window in windows])
    by_bin = [_distributions(window, bins) for window in windows]
    shapes = [_shape(curve, length) for curve in curves]
    sizes = np.abs(np.nan_to_num(curves))
    strength = [length, sizes.sum(), sizes.sum() / length, (sizes.max(axis=1) > STRONG).sum(), sizes.max()]
    return np.asarray(np.arcsinh(np.concatenate([*by_bin, *shapes, strength])))


def phase_tensors(windows: Sequence[Floats], length: int) -> Floats:
    """(PHASES, features). Each phase as a whole, its first day, its last day and its two halves."""
    rows = []
    for lags in phase_lags(length):
        half = (len(lags) + 1) // 2
        parts = [lags, lags[:1], lags[-1:], lags[:half], lags[-half:]]
        rows.append(np.concatenate([_distributions(window, parts) for window in windows]))
    return np.asarray(np.arcsinh(rows))


def _cut(window: Floats) -> Floats:
    return np.clip(window, -LARGEST_SCORE, LARGEST_SCORE)


def _distributions(window: Floats, bins: Sequence[range]) -> Floats:
    """How the accounts' mean responses in each bin are distributed."""
    window = _cut(window)
    values = np.array([mean(window[BEFORE + lags.start : BEFORE + lags.stop].T) for lags in bins])
    unknown = values * 0
    low, first, middle, third, high = quantiles(values, (0.1, 0.25, 0.5, 0.75, 0.9))
    tails = [
        (values > STRONG) + unknown,
        (values < -STRONG) + unknown,
        np.maximum(values, 0),
        np.minimum(values, 0),
    ]
    return np.concatenate([mean(values), middle, third - first, low, high, *mean(np.array(tails))])


def _shape(curve: Floats, length: int) -> Floats:
    regions = [mean(curve[BEFORE + lags.start : BEFORE + lags.stop]) for lags in phase_lags(length)]
    known = np.nan_to_num(curve)
    mass = np.abs(known)
    weights = mass / max(mass.sum(), 1e-9)
    centre = weights @ LAGS
    spread = np.sqrt(weights @ (LAGS - centre) ** 2)
    return np.array([known.max(), known.min(), mass.sum(), centre, spread, *regions])
