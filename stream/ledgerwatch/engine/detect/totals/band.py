"""Decides whether a day is abnormal, for many series at once.

The detector is a fold over days. All that it remembers is its evidence, so a restated day is judged
again from the evidence of the day before.
"""

from collections.abc import Sequence
from datetime import date
from enum import IntEnum

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeFloat

from ledgerwatch.engine.detect.totals.cusum import EVIDENCE, MAX_IDLE_DAYS, MAX_REACH, rest, slip, tally
from ledgerwatch.engine.detect.totals.deviation import deviation
from ledgerwatch.engine.lines import Rows
from ledgerwatch_models.closing import is_closing
from ledgerwatch_models.forecasting.forecast import LEVELS, LOWER, MEDIAN, UPPER, Forecast
from ledgerwatch_models.forecasting.tails import EDGE
from ledgerwatch_models.history import Floats, Series

IDLE = 0.1
"""In units of the scale. A day is idle if neither its total nor its forecast comes to more."""
ALLOWANCE = 1.6
"""In standard deviations. What a day may stray by before it counts towards a run: less, with light tails."""
LEANING = 0.7
"""The allowance by which a run that begins gently is dated."""
MOST_FROM_A_DAY = 2.7
ESTABLISHED = 7
"""A run this many days old goes on for as long as its days are more like it than like ordinary days."""
SURPLUS = 1.5
"""A tally holds no more than this above its threshold, so that a run ends soon after its cause."""
STRONGEST_RUN = 6.0
"""In standard deviations. No day of a run counts as more towards its size."""
LEAST_LIFT = 0.15
"""As a share of the expected total. A fainter response to an event is not looked for."""
MISSING_SHARE = 0.45
"""A response counts as missing once this share of it is."""


class Thresholds(BaseModel):
    """Raising any of these gives fewer alerts."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    breach: NonNegativeFloat = 1.9
    """How far out a lone day must lie: 0 is the expected total and 1 is the edge of the band."""
    run_evidence: NonNegativeFloat = 4.5
    """How much evidence a run needs. A day on the band's edge adds 0.45 to 0.75, and none over 2.7."""
    materiality: NonNegativeFloat = 0.3
    """The least gap between actual and expected for a lone day, as a share of a typical active day."""
    run_materiality: NonNegativeFloat = 0.2
    """The same for a day of a run."""
    min_amount: NonNegativeFloat = 0.0
    """The least money at stake in an alert, over all its days. `runs.py` applies it."""


class Rule(IntEnum):
    """What decided a day."""

    INSIDE_BAND = 0
    IDLE = 1
    IMMATERIAL = 2
    LONE_DAY = 3
    RUN = 4
    NEAR_BAND = 5
    MISSED_EVENT = 6
    MADE_UP = 7
    AWAITED = 8
    CLOSING_ENTRY = 9
    LATER_DAY = 255

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", "-")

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
    Rule.MADE_UP: "The total was outside the band, but only made up for the days just before it.",
    Rule.AWAITED: "A close fell short on its first day. It is flagged only if its next day falls short too.",
    Rule.CLOSING_ENTRY: "The total took the year's sum back to zero, as a closing entry does.",
    Rule.LATER_DAY: "It was not enough alone, but later days showed it to be part of a run.",
}


THRESHOLDS = np.dtype([(name, "<f4") for name in Thresholds.model_fields])
BAND = np.dtype(
    [(name, "<f8") for name in ("lower", "expected", "upper", "eventless", "scale")]
    + [(name, "?") for name in ("unsure", "during", "followed")]
    + [(name, "<f4") for name in ("absent", "least", "most", "closing", "low_tail", "high_tail")]
)
"""As in Forecast. A day is `followed` if a larger total is due the day after, or after a Friday on Monday."""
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
    band["absent"] = 0 if forecast.absent is None else forecast.absent
    band["closing"] = 0 if forecast.closing is None else forecast.closing
    if forecast.plausible is not None:
        band["least"], band["most"] = np.moveaxis(forecast.plausible, -1, 0)
    if forecast.tails is not None:
        band["low_tail"], band["high_tail"] = np.moveaxis(forecast.tails, -1, 0)
    size = np.abs(band["expected"])
    fridays = (forecast.start.weekday() + np.arange(len(size.T))) % 7 == 4
    band["followed"][:, :-1] = size[:, 1:] > size[:, :-1]
    band["followed"][:, :-3] |= (size[:, 3:] > size[:, :-3]) & fridays[:-3]
    return band


def forecast_of(series: Sequence[Series], start: date, band: Rows) -> Forecast:
    """The inverse of `bands`, as far as the first renewal. Levels that a band lacks take its edges."""
    edges = ["lower"] * MEDIAN + ["expected"] + ["upper"] * (len(LEVELS) - MEDIAN - 1)
    first_scored = np.argmax(~np.isnan(band["expected"]), axis=1)
    return Forecast(
        tuple(series),
        start,
        np.stack([band[edge] for edge in edges], axis=-1),
        np.nan_to_num(band["scale"][np.arange(len(band)), first_scored]),
        band["eventless"],
        plausible=np.stack([band["least"], band["most"]], axis=-1),
        tails=np.stack([band["low_tail"], band["high_tail"]], axis=-1),
        unsure=band["unsure"],
        during=band["during"],
        absent=band["absent"],
        closing=band["closing"],
    )


def judge_day(actual: Floats, band: Rows, thresholds: Rows, evidence: Rows) -> tuple[Rows, Rows]:
    """The new evidence and the verdict. Each argument has one item for each series."""
    gap = actual - band["expected"]
    side, materiality = np.sign(gap), np.minimum(np.abs(gap) / np.maximum(band["scale"], 1e-9), 1e6)
    undue = np.abs(band["expected"]) <= IDLE * band["scale"]
    closing = is_closing(actual, band["closing"])
    idle = closing | (undue & (np.abs(actual) <= IDLE * band["scale"]))
    outside = (actual > band["upper"]) | (actual < band["lower"])
    active = ~idle
    material = active & (materiality >= thresholds["run_materiality"])

    # What came a day or two early or late is set off against this day.
    own, net, eventless = deviation(np.array([actual, actual + evidence["slip"], band["eventless"]]), band)
    score = np.clip(net, np.minimum(own, 0), np.maximum(own, 0)) * (outside | ~band["unsure"])
    made_up = np.abs(score) < np.abs(own)
    # A close that takes two days may start slowly, so it is judged as a whole.
    awaited = band["followed"] & (evidence["idle"] > MAX_IDLE_DAYS) & (gap * band["expected"] < 0)
    lone = active & ~awaited & (materiality >= thresholds["materiality"])
    lone &= np.abs(score) > EDGE * thresholds["breach"]

    after, enough = np.zeros(len(actual), EVIDENCE), np.maximum(thresholds["run_evidence"], 1e-9)
    established = (evidence["drift"]["weight"] >= enough) & (evidence["drift"]["age"] >= ESTABLISHED)
    usual = ALLOWANCE + np.minimum(band["low_tail"], band["high_tail"]).clip(max=0)
    # Days too mild to start a run cannot keep one going, or a level that wanders would stay flagged.
    allowance = np.maximum(usual, established * evidence["size"] / 2)
    counts = material | (established & active & (materiality >= thresholds["run_materiality"] / 2))
    strayed = np.minimum(np.array([score, -score]) - allowance, MOST_FROM_A_DAY * counts)
    unresponsive = _unresponsive(score, eventless, band)
    drift = after["drift"] = tally(evidence["drift"], strayed, enough + SURPLUS)
    lean = after["lean"] = tally(evidence["lean"], np.array([score, -score]) - LEANING, LEANING)
    gentle = ~lone & (lean["direction"] == drift["direction"]) & (lean["age"] > 0)
    after["lead"] = np.where(drift["age"] > 1, evidence["lead"], np.where(gentle, lean["age"] - 1, 0))
    missed = after["missed"] = tally(evidence["missed"], unresponsive, enough + SURPLUS)
    after["slip"], after["slip_days"] = slip(evidence, gap, (undue | outside) & ~made_up)
    after["size"] = _run_size(evidence["size"], score * drift["direction"], drift["age"])
    after[idle] = rest(evidence[idle])

    adds = (side == drift["direction"]) & (strayed.max(axis=0) > 0)
    drifting = (drift["weight"] >= enough) & (adds | (active & ~lone & established))
    missing = (missed["weight"] >= enough) & active & (side == missed["direction"])
    rules = {
        Rule.CLOSING_ENTRY: closing,
        Rule.IDLE: idle,
        Rule.MISSED_EVENT: missing,
        Rule.LONE_DAY: lone,
        Rule.RUN: drifting,
        Rule.INSIDE_BAND: ~outside,
        Rule.MADE_UP: made_up,
        Rule.IMMATERIAL: ~material,
        Rule.AWAITED: awaited,
    }
    verdict = np.zeros(len(actual), VERDICT)
    verdict["rule"] = np.select(list(rules.values()), list(rules), Rule.NEAR_BAND)
    verdict["direction"] = np.select([missing | lone, drifting], [side, drift["direction"]])
    run_days = np.minimum(drift["age"] + after["lead"], MAX_REACH)
    verdict["reach"] = np.select([missing, drifting, lone], [missed["age"], run_days, lone])
    verdict["materiality"], verdict["breach"] = materiality, np.abs(own) / EDGE
    return after, verdict


def _run_size(before: Floats, score: Floats, age: Rows) -> Floats:
    """A moving average over about the run's last week."""
    newest = 1 / np.clip(age, 1, ESTABLISHED)
    return np.asarray((1 - newest) * before + newest * np.clip(score, 0, STRONGEST_RUN))


def _unresponsive(score: Floats, eventless: Floats, band: Rows) -> Floats:
    """(up and down, series): the log of how much likelier the day is if an event's lift did not come."""
    lift = np.abs(band["expected"]) - np.abs(band["eventless"])
    lifted = band["during"] & ~band["unsure"] & (lift > LEAST_LIFT * np.abs(band["expected"]))
    odds = eventless * (score - MISSING_SHARE * eventless)
    odds = np.where(lifted, odds, -np.inf)
    return np.where([eventless > 0, eventless < 0], odds, -np.inf)
