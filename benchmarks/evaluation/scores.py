"""Scores for forecasts and for flagged days. A weight says how many days a sampled day stands for."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ledgerwatch_models.forecasting.forecast import LEVELS, LOWER, MEDIAN, UPPER
from ledgerwatch_models.history import Floats


class ForecastScores(NamedTuple):
    mae: float
    rmse: float
    wape: float
    coverage: float
    """Of the 96% band."""
    interval_score: float
    """The band's width, plus 50 times any miss."""


class DetectionScores(NamedTuple):
    """NaN where there is nothing to divide by."""

    precision: float
    recall: float
    f1: float


def _ratio(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom else float("nan")


def forecast_scores(actual: Floats, quantiles: Floats, weights: Floats | float = 1.0) -> ForecastScores:
    """`quantiles` has the shape of `actual`, then LEVELS."""
    weights = np.broadcast_to(weights, actual.shape)
    lower, upper = quantiles[..., LOWER], quantiles[..., UPPER]
    error = np.abs(actual - quantiles[..., MEDIAN])
    miss = np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0)
    parts = error, error**2, np.abs(actual), miss == 0, upper - lower + miss / LEVELS[LOWER]
    mae, mse, size, coverage, interval = (_ratio((part * weights).sum(), weights.sum()) for part in parts)
    return ForecastScores(mae, mse**0.5, _ratio(mae, size), coverage, interval)


def detection_scores(
    flagged: NDArray[np.bool_], labelled: NDArray[np.bool_], weights: Floats | float = 1.0
) -> DetectionScores:
    right, raised, wanted = (
        float((days * weights).sum()) for days in (flagged & labelled, flagged, labelled)
    )
    return DetectionScores(_ratio(right, raised), _ratio(right, wanted), _ratio(2 * right, raised + wanted))


def resamples(strata: NDArray[np.generic], draws: int = 1000) -> Iterator[NDArray[np.int64]]:
    """Seeded bootstrap draws: how often each unit is drawn, within its stratum."""
    random = np.random.default_rng(0)
    groups = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    for _ in range(draws):
        drawn = np.concatenate([random.choice(group, len(group)) for group in groups])
        yield np.bincount(drawn, minlength=len(strata))
