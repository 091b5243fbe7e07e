"""Whether an account posts: the chance of a posting on each day."""

import numpy as np
from scipy.special import betaln

from ledgerwatch_models.calendar.position import Ints, Position
from ledgerwatch_models.forecasting.design import Design
from ledgerwatch_models.forecasting.learning import Mask
from ledgerwatch_models.history import Floats

HOLIDAYS, WORKED_WEEKENDS, FIRST_RULE = 7, 8, 9
"""Kinds of day, after the seven weekdays."""
PRIOR_DAYS = 0.5
AGES = np.array([14, 28, 63, 126, 252, 504])
"""How many days ago an account may have changed its ways."""
CHANGE_COST = 5.0
"""The log likelihood that such a change must gain."""
DUE, LEAST_KEPT, MOST_MISSED = 0.9, 3, 2
"""A posting with this chance, which has come so often and failed so seldom, is due: its absence is odd."""
NEAR_HOLIDAY = 6


def chances(at: Position, rules: list[Ints], posted: Mask, known: Mask, origin: int) -> Floats:
    """(days,). The share of like days that had a posting, since that share last changed."""
    usual_weekend = np.bincount(at.weekday, at.weekend, 7) > 0
    kind = np.where(usual_weekend[at.weekday] & (at.business > 0), WORKED_WEEKENDS, at.weekday)
    kind[at.holiday > at.weekend] = HOLIDAYS
    # Holidays move closes and pay days, so a rule is counted apart near them.
    near = np.minimum(at.since_holiday, at.until_holiday) <= NEAR_HOLIDAY
    for number, named in enumerate(rules):
        kind[named] = FIRST_RULE + 2 * number + near[named]
    hits, days = _since_change(kind[known], origin - np.flatnonzero(known), posted[known], len(rules))

    working, resting = (
        (hits[:7][chosen].sum() + PRIOR_DAYS * start) / (days[:7][chosen].sum() + PRIOR_DAYS)
        for chosen, start in ((~usual_weekend, 0.5), (usual_weekend, 0))
    )
    rule_hits, rule_days = (
        counts[FIRST_RULE:].reshape(-1, 2).sum(axis=1).repeat(2) for counts in (hits, days)
    )
    prior = np.concatenate(
        [
            np.where(usual_weekend, resting, working),
            [0.8 * resting + 0.2 * working, working],
            (rule_hits + PRIOR_DAYS / 2) / (rule_days + PRIOR_DAYS),
        ]
    )
    chance = (hits + PRIOR_DAYS * prior) / (days + PRIOR_DAYS)
    chance[HOLIDAYS] = min(chance[HOLIDAYS], chance[:7].max())
    kept = np.concatenate([hits[:FIRST_RULE], rule_hits]) >= LEAST_KEPT
    return np.asarray(np.where((chance >= DUE) & kept & (days - hits <= MOST_MISSED), 1, chance)[kind])


def during_events(design: Design, chance: Floats, posted: Floats) -> Floats:
    """A shop that shut for an event may shut for it again, and an office may work on one of the holidays."""
    known, chance = np.isfinite(posted), chance.copy()
    for windows in design.windows.values():
        days = windows[:, 0] > 0
        hits, usual = np.count_nonzero(posted[days & known]), chance[days & known].sum()
        if abs(hits - usual) > 0.5:
            chance[days] = np.minimum(chance[days] * (hits + PRIOR_DAYS) / (usual + PRIOR_DAYS), 1)
    return chance


def _since_change(kind: Ints, age: Ints, posted: Mask, rules: int) -> tuple[Floats, Floats]:
    """For each kind of day: how many had a posting, and how many there were."""
    kinds, spans = FIRST_RULE + 2 * rules, len(AGES) + 1
    cell = kind * spans + np.searchsorted(AGES, age)
    hits, days = (
        np.bincount(cell, weights, kinds * spans).reshape(kinds, spans).cumsum(axis=1)
        for weights in (posted, None)
    )
    earlier_hits, earlier_days = hits[:, -1:] - hits, days[:, -1:] - days
    evidence = betaln(hits + 0.5, days - hits + 0.5) + betaln(
        earlier_hits + 0.5, earlier_days - earlier_hits + 0.5
    )
    # A rule's days near holidays are too few to show a change, so they change when its other days do.
    evidence[FIRST_RULE:] = (evidence[FIRST_RULE::2] + evidence[FIRST_RULE + 1 :: 2]).repeat(2, axis=0)
    evidence[:, -1] += CHANGE_COST
    best = np.arange(kinds), evidence.argmax(axis=1)
    return hits[best], days[best]
