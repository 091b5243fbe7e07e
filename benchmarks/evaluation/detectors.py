"""The paper's anomaly scores (section 5.3) and the five detectors of its table 9.

Days run along the last axis of `actual`; `quantiles` adds LEVELS, and `scale` broadcasts against `actual`.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_opening

from benchmarks.evaluation.scores import detection_scores
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN
from ledgerwatch_models.history import Floats

Mask = NDArray[np.bool_]
SCALE_DAYS = 90
FINAL = "Outside 96% PI + materiality + duration"
_TINY = 1e-9


@dataclass(frozen=True)
class PaperThresholds:
    """The paper gives none; `choose_thresholds` finds them."""

    materiality: float
    """The least error of any flagged day, in units of the account's scale."""
    short_materiality: float
    """The same for a day outside a sustained run."""
    run_days: int


def recent_scale(past: Floats) -> float:
    """The mean size of the account's last 90 days."""
    recent = past[np.isfinite(past)][-SCALE_DAYS:]
    return float(np.abs(recent).mean()) if len(recent) else 0.0


def anomaly_scores(actual: Floats, quantiles: Floats, scale: Floats) -> dict[str, Floats]:
    error = np.abs(actual - quantiles[..., MEDIAN])
    scores = {
        "absolute_error": error,
        "relative_error": error / np.maximum(np.abs(quantiles[..., MEDIAN]), _TINY),
        "materiality": error / np.maximum(scale, _TINY),
    }
    for index, level in enumerate(LEVELS[:MEDIAN]):
        lower, upper, band = quantiles[..., index], quantiles[..., -1 - index], round(100 - 200 * level)
        breach = np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0)
        scores[f"breach_{band}"] = breach
        scores[f"normalised_breach_{band}"] = breach / np.maximum(upper - lower, _TINY)
    return scores


def detect(scores: dict[str, Floats], thresholds: PaperThresholds) -> dict[str, Mask]:
    """The days that each detector flags."""
    material = scores["materiality"] >= thresholds.materiality
    flags = {}
    for band in (90, 96):
        flags[f"Outside {band}% PI"] = outside = scores[f"breach_{band}"] > 0
        flags[f"Outside {band}% PI + materiality"] = outside & material
    candidates = flags["Outside 96% PI + materiality"]
    run = np.ones((1,) * (candidates.ndim - 1) + (thresholds.run_days,), dtype=bool)
    large = scores["materiality"] >= thresholds.short_materiality
    flags[FINAL] = binary_opening(candidates, run) | (candidates & large)
    return flags


def choose_thresholds(
    scores: dict[str, Floats], labelled: Mask, weights: Floats | float = 1.0
) -> PaperThresholds:
    """Those of a small grid with the best F1. Choose them on days that will not be scored."""
    grid = product((0.1, 0.25, 0.5, 0.75, 1.0), (0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 5.0), (2, 3))
    options = [PaperThresholds(*values) for values in grid if values[0] < values[1]]
    f1 = [detection_scores(detect(scores, option)[FINAL], labelled, weights).f1 for option in options]
    return options[int(np.argmax(np.nan_to_num(f1)))]
