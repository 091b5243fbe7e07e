"""Follows what the calendar leaves unexplained, as closely as the series' own past rewards."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_banded
from scipy.ndimage import median_filter
from scipy.special import ndtri

from ledgerwatch_models.forecasting.loglinear import from_scale, to_scale
from ledgerwatch_models.history import Floats

HALF_LIVES = (0.7, 4, 15, 50)
"""In days, of the averages that are mixed."""
SLOWEST = 200
PRIOR_WEIGHTS = np.array([0, 0, 0.1, 0.3])
PRIOR_STRENGTH = 15.0
HORIZONS = np.array([1, 3, 7, 15, 40])
LEAST_SPREAD = 0.2
"""No day is taken to be surer than this share of the usual spread."""
OUTLIER = 2.5
GRID = np.array([0.02, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.98])
MIDDLE = len(GRID) // 2
SCORES = ndtri(GRID)
PRIOR_ERRORS = 30
"""Until a series has many more errors than this, they are taken to be partly normal."""
VOLATILITY_HALF_LIFE = 30


@dataclass(frozen=True)
class Level:
    quantiles: Floats
    """(coming days, GRID)."""
    memory: float
    """The share of the coming week's squared error that recent days explain."""


def follow(totals: Floats, pattern: Floats, knee: float, origin: int) -> Level:
    """`totals` is (days,), NaN where unknown and from `origin` on. `pattern` is (days, GRID) of a posting."""
    days = np.flatnonzero(np.abs(totals) > 0)
    low, centre, high = to_scale(pattern[:, [2, MIDDLE, -3]], knee).T
    spread = (high - low)[days] / (2 * SCORES[-3])
    spread = np.maximum(spread, LEAST_SPREAD * np.median(spread) + 1e-3)
    residuals = to_scale(totals[days], knee) - centre[days]
    around = median_filter(residuals, 9, mode="mirror")
    calm = np.clip(residuals, around - OUTLIER * spread, around + OUTLIER * spread)
    weights, filled = np.zeros((2, origin))
    weights[days], filled[days] = np.median(spread) / spread, calm
    slow = smoothed(weights * filled, SLOWEST) / np.maximum(smoothed(weights, SLOWEST), 1e-12)
    recent = np.column_stack([_average(filled - slow, weights, half_life) for half_life in HALF_LIVES])
    least = (
        LEAST_SPREAD
        * np.abs(SCORES)
        * np.median(spread)
        * np.minimum(np.hypot(pattern[:, MIDDLE, None], knee) / np.hypot(1, knee), 1)
    )
    reach = np.sign(SCORES) * np.maximum(np.abs(pattern - pattern[:, MIDDLE, None]), least + 1e-3)

    rows, memory = [], 0.0
    for horizon in HORIZONS:
        later = days - horizon >= days[min(5, len(days) - 1)]
        made, scale, target = days[later] - horizon, spread[later], days[later]
        x, y = recent[made] / scale[:, None], (calm[later] - slow[made]) / scale
        gram = x.T @ x + PRIOR_STRENGTH * np.eye(len(HALF_LIVES))
        mix = np.linalg.solve(gram, x.T @ y + PRIOR_STRENGTH * PRIOR_WEIGHTS)
        errors = residuals[later] - slow[made] - recent[made] @ mix
        gaps = from_scale(centre[target] + errors, knee) - pattern[target, MIDDLE]
        rows.append([slow[-1] + recent[-1] @ mix, *_stretch(gaps, reach[target])])
        if horizon == HORIZONS[1]:
            memory, volatility = (
                1 - ((y - x @ mix) ** 2).sum() / max(y @ y, 1e-9),
                _volatility(errors / scale, origin - made),
            )
    ahead = np.arange(1, len(totals) - origin + 1)
    level, *stretch = (np.interp(ahead, HORIZONS, column) for column in np.transpose(rows))
    stretched = pattern[origin:, MIDDLE, None] + volatility * reach[origin:] * np.transpose(stretch)
    return Level(np.sort(from_scale(to_scale(stretched, knee) + level[:, None], knee)), float(memory))


def smoothed(values: Floats, half_life: float) -> Floats:
    """Exponential smoothing, as a banded system: scipy.signal takes longer to import than this to run."""
    keep = 0.5 ** (1 / half_life)
    bands = np.repeat([[1], [-keep]], len(values), axis=1)
    return np.asarray(solve_banded((1, 0), bands, (1 - keep) * values, check_finite=False))


def _average(values: Floats, weights: Floats, half_life: float) -> Floats:
    """It fades to zero where there is little to average."""
    sums = smoothed(np.column_stack([weights * values, weights]), half_life)
    return np.asarray(sums[:, 0] / (sums[:, 1] + 0.1))


def _stretch(errors: Floats, reach: Floats) -> Floats:
    """(GRID,). What each quantile's distance from the median had to be multiplied by, to be right."""
    if not len(errors):
        return np.ones(len(GRID))
    ratios = (errors[:, None] / np.where(reach == 0, 1, reach)).T
    order = np.argsort(ratios)
    # The multiplier with the least pinball loss is a quantile of the ratios, weighted by the reach.
    weights = np.take_along_axis(np.abs(reach).T, order, axis=1).cumsum(axis=1)
    ranks = (weights < np.maximum(GRID, 1 - GRID)[:, None] * weights[:, -1:]).sum(axis=1)
    level = np.arange(len(GRID))
    seen = np.clip(ratios[level, order[level, ranks]], 0.3, 3)
    return np.asarray((len(errors) * seen + PRIOR_ERRORS) / (len(errors) + PRIOR_ERRORS))


def _volatility(errors: Floats, ages: np.ndarray) -> float:
    """How much larger the errors have been of late than they used to be."""
    sizes, weights = np.minimum(np.abs(errors), 4), 0.5 ** (ages / VOLATILITY_HALF_LIFE)
    if not sizes.any():
        return 1.0
    return float((weights @ sizes / sizes.mean() + 15) / (weights.sum() + 15))
