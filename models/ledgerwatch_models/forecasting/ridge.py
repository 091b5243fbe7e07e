"""Bayesian ridge regression that sets its own penalties and shrugs off outliers."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, lapack

from ledgerwatch_models.calendar.position import Ints
from ledgerwatch_models.history import Floats

DOUBTS = (1, 2, 4)
"""How steeply an outlier loses weight, in each round after the first.

Gently at first: a strong response to an event looks like an outlier until its prior has widened.
"""
OUTLIER = 2.8
"""A day further from the fit than this many standard deviations loses weight."""
TAIL = 2.0
"""Degrees of freedom of the prior on a weight."""
LEAST_NOISE, UNKNOWN_NOISE = 0.005, 0.3
MAD_TO_SIGMA = 1.4826


@dataclass(frozen=True)
class Fit:
    weights: Floats
    """(columns,)."""
    mean: Floats
    """(days,). For a day that was learned from, the prediction of a fit without it."""
    variance: Floats
    """(days,). How unsure that prediction is, noise aside."""
    noise: float


def fit_ridge(columns: Floats, target: Floats, groups: Ints, prior: Floats) -> Fit:
    """`target` is (days,), NaN where it is not to be learned from. `prior` is each column's first spread."""
    known = np.isfinite(target)
    if not known.any():
        return Fit(np.zeros(len(prior)), np.zeros(len(target)), columns**2 @ prior**2, UNKNOWN_NOISE)
    seen = np.asarray(columns[known].any(axis=0))
    every, group, spread = columns[:, seen], groups[seen], prior[seen] ** 2
    x, y = every[known], target[known]
    gram = x.T @ x
    variances, trust = spread, np.ones(len(y))
    noise = max(robust_spread(np.diff(y)) / np.sqrt(2), LEAST_NOISE) if len(y) > 2 else UNKNOWN_NOISE
    for round_ in range(len(DOUBTS) + 1):
        doubted = x[trust < 1] * np.sqrt(1 - trust[trust < 1])[:, None]
        precision = (gram - doubted.T @ doubted) / noise**2 + np.diag(1 / variances)
        root = lapack.dtrtri(cholesky(precision, lower=True, check_finite=False), lower=1)[0]
        weights = root.T @ (root @ (x.T @ (trust * y))) / noise**2
        residual = y - x @ weights
        if round_ == len(DOUBTS):
            break
        # MacKay's update: how far the data, rather than the prior, determines each weight.
        determined = np.clip(1 - (root**2).sum(axis=0) / variances, 0, 1)
        shared = (np.bincount(group, weights**2)[group] + spread) / (
            np.bincount(group, determined)[group] + 1
        )
        # A heavy tail on the prior lets one strong event stand out from many faint ones.
        variances = (weights**2 + TAIL * shared) / (determined + TAIL)
        noise = robust_spread(residual) * np.sqrt(len(y) / max(len(y) - determined.sum(), 1))
        noise = max(noise, LEAST_NOISE)
        trust = np.minimum(1, (OUTLIER * noise / np.maximum(np.abs(residual), 1e-9)) ** DOUBTS[round_])

    mean, variance = every @ weights, ((every @ root.T) ** 2).sum(axis=1)
    leverage = np.minimum(variance[known] * trust / noise**2, 0.99)
    mean[known] -= residual * leverage / (1 - leverage)
    variance[known] /= 1 - leverage
    # A column that the past never showed is as uncertain as its group.
    typical = np.bincount(group, variances, groups.max() + 1) / np.maximum(
        np.bincount(group, None, groups.max() + 1), 1
    )
    variance += columns[:, ~seen] ** 2 @ np.where(typical[groups] > 0, typical[groups], prior**2)[~seen]
    all_weights = np.zeros(len(seen))
    all_weights[seen] = weights
    # Few values are given the benefit of the doubt.
    return Fit(
        all_weights, mean, variance, noise * (1 + 3 / len(y)) if len(y) > 2 else max(noise, UNKNOWN_NOISE)
    )


def robust_spread(residual: Floats) -> float:
    """A standard deviation that outliers cannot inflate."""
    rough = MAD_TO_SIGMA * np.median(np.abs(residual))
    return float(np.sqrt(np.mean(np.minimum(residual**2, (3 * rough) ** 2))))
