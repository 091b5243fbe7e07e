"""Follows what the calendar leaves unexplained, as closely as the series' own past rewards."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.ndimage import median_filter

from ledgerwatch_models.calendar.position import Ints
from ledgerwatch_models.forecasting.loglinear import from_scale, to_scale
from ledgerwatch_models.forecasting.quantiles import GRID, MIDDLE, SCORES
from ledgerwatch_models.history import Floats

HALF_LIVES, SLOWEST = (0.7, 5, 40), 200
"""In days, of the averages that are mixed."""
PRIOR_MIX, PRIOR_STRENGTH = np.array([0, 0, 0.4]), 15.0
HORIZONS = np.array([1, 3, 14])
LEAST_SPREAD = 0.2
"""No day is taken to be surer than this share of the usual spread."""
OUTLIER = 2.5
"""In standard deviations from the days around it. A day moves the level by no more."""
PRIOR_ERRORS = 30
"""Until a series has made many more errors than this, its band is only partly fitted to them."""
MOST_STRETCH = 2.0


@dataclass(frozen=True)
class Level:
    quantiles: Floats
    """(coming days, GRID) of a posting."""
    memory: float
    """The share of the squared error three days ahead that recent days explain."""
    past: Floats
    """(past days, 3). Each day's band and median, as they would have been three days before it."""


def follow(totals: Floats, pattern: Floats, knee: float) -> Level:
    """`totals` is (past days,), NaN where unknown. `pattern` is (past and coming days, GRID)."""
    origin, days, usual = len(totals), np.flatnonzero(np.abs(totals) > 0), pattern[:, MIDDLE]
    low, centre, high = to_scale(pattern[:, [2, MIDDLE, -3]], knee).T
    spread = (high - low)[days] / (2 * SCORES[-3])
    least = LEAST_SPREAD * np.median(spread) + 1e-3
    spread = np.maximum(spread, least)
    size = np.hypot(usual, knee) / np.hypot(1, knee)
    reach = np.maximum(
        np.abs(pattern - usual[:, None]), least * np.outer(np.minimum(size, 1), np.abs(SCORES))
    )
    reach *= np.sign(SCORES)

    residuals = to_scale(totals[days], knee) - centre[days]
    around = median_filter(residuals, 9, mode="mirror")
    calm = np.clip(residuals, around - OUTLIER * spread, around + OUTLIER * spread)
    # A day tells more of the level if it is regular, and matters more if it is large.
    weight = np.minimum(size[days], 3) / spread
    slow, recent = _averages(days, calm, weight / weight.mean(), origin)

    fitted, memory, past = [], 0.0, np.empty(0)
    for horizon in HORIZONS:
        later = days - horizon >= days[min(5, len(days) - 1)]
        target, made = days[later], days[later] - horizon
        known = recent[made]
        x, y = known / spread[later, None], (calm[later] - slow[made]) / spread[later]
        gram = x.T @ x + PRIOR_STRENGTH * np.eye(len(PRIOR_MIX))
        mix = np.linalg.solve(gram, x.T @ y + PRIOR_STRENGTH * PRIOR_MIX)
        errors = residuals[later] - slow[made] - known @ mix
        gaps = from_scale(centre[target] + errors, knee) - usual[target]
        fitted.append([slow[-1] + recent[-1] @ mix, *_stretch(gaps, reach[target])])
        if horizon == HORIZONS[1]:
            # By Akaike's rule, since a few days can always be explained.
            explained = (y @ y - ((y - x @ mix) ** 2).sum()) / (y @ y + 1e-6)
            memory = float(explained) - 2 * len(mix) / (len(y) + 1)
            levels = np.pad(slow + recent @ mix, (horizon, 0))[:origin, None]
            edges = usual[:origin, None] + reach[:origin] * np.maximum(fitted[-1][1:], 1)
            past = from_scale(to_scale(edges[:, [0, MIDDLE, -1]], knee) + levels, knee)

    ahead = np.arange(len(pattern) - origin)
    level, *stretches = (np.interp(ahead + 1, HORIZONS, each) for each in np.transpose(fitted))
    stretch = np.transpose(stretches)
    # The band decides alerts, so it is never narrowed.
    stretch[:, [0, -1]] = np.maximum(stretch[:, [0, -1]], 1)
    stretched = to_scale(usual[origin:, None] + reach[origin:] * stretch, knee)
    return Level(np.sort(from_scale(stretched + level[:, None], knee)), memory, past)


def _averages(days: Ints, values: Floats, weight: Floats, origin: int) -> tuple[Floats, Floats]:
    """Up to each day: the slowest average, and (days, HALF_LIVES) how far the quicker ones are from it."""
    weights, filled = np.zeros((2, origin, 1))
    weights[days, 0], filled[days, 0] = weight, values
    slow = _average(filled, weights, SLOWEST, 1e-12)
    recent = np.hstack([_average(filled - slow, weights, half_life) for half_life in HALF_LIVES])
    return slow[:, 0], recent


def _average(values: Floats, weights: Floats, half_life: float, fade: float = 0.1) -> Floats:
    """Exponential smoothing down each column. It fades to zero where there is little to average."""
    keep = 0.5 ** (1 / half_life)
    # As a banded system, since scipy.signal takes longer to import than all the forecasts of a small ledger.
    bands = np.repeat([[1], [-keep]], len(values), axis=1)
    sums = lapack.dtbtrs(bands, (1 - keep) * np.hstack([weights * values, weights]), uplo="L")[0]
    return np.asarray(sums[:, : values.shape[1]] / (sums[:, values.shape[1] :] + fade))


def _stretch(gaps: Floats, reach: Floats) -> Floats:
    """(GRID,). What each quantile's distance from the median should have been multiplied by."""
    if not len(gaps):
        return np.ones(len(GRID))
    ratios = (gaps[:, None] / np.where(reach == 0, 1, reach)).T
    order, level = np.argsort(ratios), np.arange(len(GRID))
    # The multiplier with the least pinball loss is a quantile of the ratios, weighted by the reach.
    weights = np.abs(reach).T[level[:, None], order].cumsum(axis=1)
    ranks = (weights < np.maximum(GRID, 1 - GRID)[:, None] * weights[:, -1:]).sum(axis=1)
    best = np.clip(ratios[level, order[level, ranks]], 1 / MOST_STRETCH, MOST_STRETCH)
    return np.asarray((len(gaps) * best + PRIOR_ERRORS) / (len(gaps) + PRIOR_ERRORS))
