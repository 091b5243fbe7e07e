"""Fits a band to the account's own past errors."""

import numpy as np

from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN
from ledgerwatch_models.history import Floats

SHARES = np.linspace(0, 1, 6)
CLEARLY_BETTER = 0.03
MOST_WIDENING = 3.0


def best_share(first: Floats, second: Floats, actual: Floats) -> float:
    """The weight on `first` that gives two (days, LEVELS) forecasts their least pinball loss.

    A mixture must be clearly better than `first` alone, whose band is the smoother.
    """
    known = np.isfinite(actual)
    mixed = second[known] + SHARES[:, None, None] * (first - second)[known]
    error = actual[known, None] - mixed
    losses = (error * (np.array(LEVELS) - (error < 0))).sum(axis=(1, 2))
    luck = CLEARLY_BETTER + 3 / max(known.sum(), 3)
    return 1.0 if losses.min() >= (1 - luck) * losses[-1] else float(SHARES[losses.argmin()])


def widened(quantiles: Floats, actual: Floats) -> Floats:
    """Moves each quantile outwards until the past passed it no more often than chance allows."""
    median = quantiles[:, MEDIAN]
    reach = quantiles - median[:, None]
    for index, level in enumerate(LEVELS):
        counted = np.isfinite(actual) & (reach[:, index] != 0)
        expected = min(level, 1 - level) * counted.sum()
        allowed = int(expected + 1.5 * np.sqrt(expected)) + 1
        if index != MEDIAN and counted.sum() > allowed:
            breaches = np.sort((actual - median)[counted] / reach[counted, index])
            reach[:, index] *= np.clip(breaches[-allowed - 1], 1, MOST_WIDENING)
    return np.sort(median[:, None] + reach, axis=1)
