"""Decides whether a day is abnormal, for many series at once.

The detector is a fold over days. All that it remembers is its evidence, so a restated day is judged
again from the evidence of the day before.
"""

from enum import IntEnum

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeFloat

from ledgerwatch.engine.lines import Rows
from ledgerwatch_models.forecasting.forecast import LOWER, MEDIAN, UPPER, Forecast
from ledgerwatch_models.history import Floats

MAX_REACH = 35
"""A verdict covers at most this many days."""
MAX_IDLE_DAYS = 4
"""A run survives this many idle days in a row: a weekend and its holidays."""


class Thresholds(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    materiality: NonNegativeFloat = 1.0
    """The least gap for a lone day, in units of the account's scale."""
    run_materiality: NonNegativeFloat = 0.3
    """The same for consecutive days."""
    min_amount: NonNegativeFloat = 0.0
    """The least gap between actual and expected that is worth an alert."""


class Rule(IntEnum):
    """What decided a day."""

    INSIDE_BAND = 0
    IDLE = 1
    IMMATERIAL = 2
    LONE_DAY = 3
    RUN = 4


THRESHOLDS = np.dtype([(name, "<f4") for name in Thresholds.model_fields])
BAND = np.dtype([(name, "<f4") for name in ("lower", "expected", "upper", "eventless", "scale")])
EVIDENCE = np.dtype([("direction", "i1"), ("age", "u1"), ("idle", "u1")])
"""All zeros before the first day."""
VERDICT = np.dtype(
    [
        ("direction", "i1"),  # 1 above, -1 below, 0 not flagged
        ("reach", "u1"),  # flagged: how many days, this one included, but for idle ones among them
        ("rule", "u1"),
        ("materiality", "<f4"),
    ]
)


def bands(forecast: Forecast) -> Rows:
    """(series, days) of BAND."""
    band = np.zeros(forecast.eventless.shape, BAND)
    for name, level in ("lower", LOWER), ("expected", MEDIAN), ("upper", UPPER):
        band[name] = forecast.quantiles[..., level]
    band["eventless"], band["scale"] = forecast.eventless, forecast.scale[:, None]
    return band


def judge_day(actual: Floats, band: Rows, thresholds: Rows, evidence: Rows) -> tuple[Rows, Rows]:
    """The new evidence and the verdict. Each argument has one item for each series."""
    gap = np.abs(actual - band["expected"])
    materiality = gap / np.maximum(band["scale"], 1e-6)
    side = (actual > band["upper"]).astype(np.int8) - (actual < band["lower"])
    idle = (actual == 0) & (materiality < 0.05)
    material = (materiality >= thresholds["run_materiality"]) & (gap >= thresholds["min_amount"])
    candidate = np.where(material & ~idle, side, 0)
    continues = (candidate != 0) & (candidate == evidence["direction"])
    bridged = idle & (evidence["idle"] < MAX_IDLE_DAYS)

    after = np.zeros(len(actual), EVIDENCE)
    after["direction"] = np.where(bridged, evidence["direction"], candidate)
    after["age"] = np.where(continues | bridged, np.minimum(evidence["age"] + 1, MAX_REACH), 1)
    after["idle"] = np.where(bridged, evidence["idle"] + 1, 0)

    lone = (candidate != 0) & (materiality >= thresholds["materiality"])
    verdict = np.zeros(len(actual), VERDICT)
    verdict["direction"] = np.where(lone | continues, candidate, 0)
    verdict["reach"] = np.where(lone | continues, after["age"], 0)
    verdict["rule"] = np.select(
        [idle, continues, lone, side != 0], [Rule.IDLE, Rule.RUN, Rule.LONE_DAY, Rule.IMMATERIAL]
    )
    verdict["materiality"] = materiality
    return after, verdict
