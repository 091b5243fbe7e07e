"""Decides whether a day is abnormal, for many series at once.

The detector is a fold over days. All that it remembers is its evidence, so a restated day is judged
again from the evidence of the day before.
"""

from enum import IntEnum

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeFloat

from ledgerwatch.engine.deviation import EDGE, deviation
from ledgerwatch.engine.lines import Rows
from ledgerwatch_models.forecasting.forecast import LOWER, MEDIAN, UPPER, Forecast
from ledgerwatch_models.history import Floats

MAX_REACH = 35
"""A verdict covers at most this many days."""
MAX_IDLE_DAYS = 4
"""A run survives this many idle days in a row: a weekend and its holidays."""
IDLE = 0.1
"""In units of the scale. A day is idle if neither its total nor its forecast comes to more."""
# The rest are in standard deviations of the forecast.
ALLOWANCE = 1.3
"""What a day may stray by before it counts towards a run."""
MOST_FROM_A_DAY = 2.7
LEAST_RESPONSE = 1.5
"""A fainter response to an event cannot be told from noise."""
MISSING_SHARE = 0.75
EVENT_WEIGHT = 1.0
ESTABLISHED = 7
"""A run this many days old is not ended by one ordinary day."""
CONTINUE = 1.5


class Thresholds(BaseModel):
    """Raising any of these gives fewer alerts."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    breach: NonNegativeFloat = 1.9
    """How far out a lone day must lie: 0 is the expected total and 1 is the edge of the band."""
    run_evidence: NonNegativeFloat = 4.5
    """How much evidence a run needs. A day on the edge of the band adds 0.75, and none adds over 2.7."""
    materiality: NonNegativeFloat = 0.3
    """The least gap between actual and expected for a lone day, as a share of a typical active day."""
    run_materiality: NonNegativeFloat = 0.2
    """The same for a day of a run."""
    min_amount: NonNegativeFloat = 0.0
    """The least gap that is worth an alert, in money."""


class Rule(IntEnum):
    """What decided a day."""

    INSIDE_BAND = 0
    IDLE = 1
    IMMATERIAL = 2
    LONE_DAY = 3
    RUN = 4
    NEAR_BAND = 5
    MISSED_EVENT = 6
    AWAITED = 7

    @property
    def sentence(self) -> str:
        return _SENTENCES[self]


_SENTENCES = {
    Rule.INSIDE_BAND: "The total was inside the band.",
    Rule.IDLE: "Next to nothing was expected, and next to nothing was posted.",
    Rule.IMMATERIAL: "The total was outside the band, but by too small an amount to matter.",
    Rule.LONE_DAY: "The total was far enough outside the band, and by a large enough amount, to stand alone.",
    Rule.RUN: "Day after day the total has strayed to the same side, by more than chance explains.",
    Rule.NEAR_BAND: "The total was outside the band, but not far enough to stand alone or to complete a run.",
    Rule.MISSED_EVENT: "An event should have moved the total, which looked more like a day with no event.",
    Rule.AWAITED: "A posting that was due had not come. It may come tomorrow; if not, this day is flagged.",
}

THRESHOLDS = np.dtype([(name, "<f4") for name in Thresholds.model_fields])
BAND = np.dtype(
    [(name, "<f4") for name in ("lower", "expected", "upper", "eventless", "scale")]
    + [("unsure", "?"), ("during", "?")]
)
EVIDENCE = np.dtype(
    [
        ("direction", "i1"),
        ("age", "u1"),  # days since the evidence began to build
        ("idle", "u1"),  # idle days in a row
        ("weight", "<f4"),
    ]
)
"""All zeros before the first day."""
VERDICT = np.dtype(
    [
        ("direction", "i1"),  # 1 above, -1 below, 0 not flagged
        ("reach", "u1"),  # flagged: how many days, this one included, but for idle ones among them
        ("rule", "u1"),
        ("materiality", "<f4"),
        ("breach", "<f4"),  # as in Thresholds
    ]
)


def bands(forecast: Forecast) -> Rows:
    """(series, days) of BAND."""
    band = np.zeros(forecast.eventless.shape, BAND)
    for name, level in ("lower", LOWER), ("expected", MEDIAN), ("upper", UPPER):
        band[name] = forecast.quantiles[..., level]
    band["eventless"], band["scale"] = forecast.eventless, forecast.scale[:, None]
    band["unsure"] = False if forecast.unsure is None else forecast.unsure
    band["during"] = True if forecast.during is None else forecast.during
    return band


def judge_day(actual: Floats, band: Rows, thresholds: Rows, evidence: Rows) -> tuple[Rows, Rows]:
    """The new evidence and the verdict. Each argument has one item for each series."""
    gap = np.abs(actual - band["expected"])
    materiality = np.minimum(gap / np.maximum(band["scale"], 1e-9), 1e6)
    score, eventless = deviation(np.array([actual, band["eventless"]]), band)
    score[band["unsure"] & (band["lower"] <= actual) & (actual <= band["upper"])] = 0
    side, size = np.sign(score), np.abs(score)
    idle = np.maximum(np.abs(actual), np.abs(band["expected"])) <= IDLE * band["scale"]
    worthwhile = (gap >= thresholds["min_amount"]) & ~idle
    material = worthwhile & (materiality >= thresholds["run_materiality"])

    def added(direction):
        towards = direction * score
        plain = np.minimum(towards - ALLOWANCE, MOST_FROM_A_DAY)
        response = MISSING_SHARE * direction * eventless
        missing = EVENT_WEIGHT * response * (towards - response / 2)
        missing = np.where(band["during"] & (response >= LEAST_RESPONSE * MISSING_SHARE), missing, -np.inf)
        gain = np.maximum(plain, missing)
        return np.where(material, gain, np.minimum(gain, 0)), missing > plain

    carried, _ = added(evidence["direction"])
    carried = np.where(evidence["weight"] > 0, evidence["weight"] + carried, 0)
    fresh, missed = added(side)
    goes_on = (carried > 0) & ((side == evidence["direction"]) | (carried > fresh))
    weight = np.where(goes_on, carried, np.maximum(fresh, 0))
    direction = np.where(goes_on, evidence["direction"], side * (weight > 0))
    age = np.where(goes_on, np.minimum(evidence["age"] + 1, MAX_REACH), weight > 0)

    lone = worthwhile & (materiality >= thresholds["materiality"]) & (size >= EDGE * thresholds["breach"])
    supports = material & (side == direction) & ((size >= CONTINUE) | (missed & (fresh > 0)))
    run = (weight >= thresholds["run_evidence"]) & (supports | (worthwhile & (age > ESTABLISHED)))
    run &= ~lone | (side == direction)

    after = np.zeros(len(actual), EVIDENCE)
    after["direction"], after["age"] = direction, age
    after["weight"] = np.minimum(weight, thresholds["run_evidence"] + CAP)
    bridged = idle & (evidence["idle"] < MAX_IDLE_DAYS)
    after[idle] = 0
    after[bridged] = evidence[bridged]
    after["age"] = np.minimum(after["age"] + (bridged & (after["age"] > 0)), MAX_REACH)
    after["idle"] = np.where(idle, np.minimum(evidence["idle"], 254) + 1, 0)

    verdict = np.zeros(len(actual), VERDICT)
    verdict["direction"] = np.where(run, direction, side * lone)
    verdict["reach"] = np.where(run, age, lone)
    outside = (actual > band["upper"]) | (actual < band["lower"])
    verdict["rule"] = np.select(
        [idle, run & missed, lone, run, outside & ~material, outside],
        [Rule.IDLE, Rule.MISSED_EVENT, Rule.LONE_DAY, Rule.RUN, Rule.IMMATERIAL, Rule.NEAR_BAND],
    )
    verdict["materiality"], verdict["breach"] = materiality, size / EDGE
    return after, verdict


CAP = 1.5
