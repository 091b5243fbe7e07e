"""Gives the backbone the weight that its past errors earn for each series. At none, it is not asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ledgerwatch_models.calendar.position import Ints
from ledgerwatch_models.forecasting.backbone import CachedBackbone, Task
from ledgerwatch_models.forecasting.forecast import LEVELS
from ledgerwatch_models.forecasting.learning import Mask
from ledgerwatch_models.forecasting.quantiles import pinball, regrid
from ledgerwatch_models.history import Floats

LEAST_MEMORY = 0.05
"""The backbone helps where the level moves. A series whose recent days explain less is not even tried."""
STEADY = 0.95
"""Nor is one whose chance of posting on a business day is less."""
CONTEXT_DAYS = 256
RENEWALS = (1, 8, 15, 22)
TRIALS, TRIAL_DAYS = 8, 7
"""It is tried on the week after each of the latest renewals."""
DAYS = 10
"""It has a say until the next renewal."""
MOST_WEIGHT, STEEPNESS = 0.5, 4
"""Each forecast is weighted by its past loss to the power of minus STEEPNESS."""


@dataclass(frozen=True)
class Candidate:
    """A series whose level moves. Amounts are in money, signed so that a typical day is positive."""

    totals: Floats
    """(past days,). NaN where unknown or not to be learned from."""
    ordinary: Mask
    """(past and coming days,). Those on which the backbone has a say: it does not know the calendar."""
    trials: Sequence[int]
    """From `trial_days`."""
    own: Floats
    """The (days, LEVELS) of each trial's days in turn, without the backbone."""


def trial_days(totals: Floats, day_of_month: Ints) -> list[int]:
    """The latest renewals whose next week is known. Empty if the series is too young for them all."""
    renewals = np.flatnonzero(np.isin(day_of_month[: len(totals) - TRIAL_DAYS + 1], RENEWALS))[-TRIALS:]
    return renewals.tolist() if (np.abs(totals[: renewals[0]]) > 0).sum() >= CONTEXT_DAYS // 3 else []


def second_opinions(
    backbone: CachedBackbone, candidates: Mapping[int, Candidate]
) -> dict[int, tuple[Floats, Floats]]:
    """For those where it has earned any: its weight on each of the next DAYS days, and its (DAYS, LEVELS)."""
    tried = _ask(backbone, [one.totals[:day] for one in candidates.values() for day in one.trials])
    answers = np.reshape(tried[:, :TRIAL_DAYS], (len(candidates), TRIALS * TRIAL_DAYS, len(LEVELS)))
    weights: dict[int, Floats] = {}
    for (row, one), theirs in zip(candidates.items(), answers, strict=True):
        days = np.add.outer(one.trials, np.arange(TRIAL_DAYS)).ravel()
        actual = np.where(one.ordinary[days], one.totals[days], np.nan)
        if weight := _weight(pinball(theirs, actual, LEVELS), pinball(one.own, actual, LEVELS)):
            weights[row] = np.where(one.ordinary[len(one.totals) :][:DAYS], weight, 0.0)
    coming = _ask(backbone, [candidates[row].totals for row in weights])
    return {row: (weights[row], coming[at]) for at, row in enumerate(weights)}


def _weight(their_loss: float, own_loss: float) -> float:
    """In tenths. The mix that would have been best varies too much from week to week to be a guide."""
    if not own_loss:
        return 0.0
    return min(round(1 / (1 + (their_loss / own_loss) ** STEEPNESS), 1), MOST_WEIGHT)


def _ask(backbone: CachedBackbone, pasts: Sequence[Floats]) -> Floats:
    """A task holds totals alone, so the answer that served a forecast serves later trials from the cache."""
    tasks = [Task(past[-CONTEXT_DAYS:], np.zeros((0, CONTEXT_DAYS + DAYS))) for past in pasts]
    answers = np.reshape(backbone.answers(tasks, DAYS), (len(tasks), DAYS, len(backbone.levels)))
    return regrid(answers, backbone.levels)
