"""How far totals lie from their band, and how far a series' own days are wont to."""

import numpy as np
from scipy.special import ndtri

from ledgerwatch_models.history import Floats

EDGE = 2.0537
"""The edge of a 96% band, in standard deviations."""
PLAUSIBLE = 3.9
"""The deviation of the most that a posting could well be. A lone day is flagged from there on."""
KNEE = 0.4
"""Below this share of the expected total, differences count. Above it, ratios do."""
LEAST_REACH = 0.02
"""In units of the scale. No side of a band is taken to be narrower."""
LEAST_DAYS = 200
"""Fewer postings say too little of the tails."""
BELL, WIDEST = 1.75, 2.2
"""In a regular series: the most that the mean square of errors is of their squared mean size, which is 1.57
on a bell curve; and the most that the band's top is of the median."""
REGULAR = -0.3
"""The tails of a regular series. A day of a run may stray by this many standard deviations less."""
RECORD_RANK = 3
"""Any other series goes by its third furthest week on each side."""


def distance(
    totals: Floats, lower: Floats, expected: Floats, upper: Floats, scale: Floats | float
) -> tuple[Floats, Floats]:
    """In standard deviations, above zero for a total above the expected one; and the knee that was used.

    Money varies in proportion, so half the expected total is about as odd as twice it. A plain difference
    could never call a shortfall large, since a band's lower edge is seldom far from zero.
    """
    least = LEAST_REACH * scale + 1e-9
    # A band that spans zero belongs to a net amount, where ratios mean nothing.
    across = np.maximum(np.minimum(-lower, upper), 0)
    # Where nothing is expected, the band says what a posting would be. Ratios to zero would excuse any size.
    usual = np.where(np.abs(expected) < least, np.maximum(upper, -lower), np.abs(expected))
    knee = KNEE * usual + 2 * across + 5 * least
    lower, upper = np.minimum(lower, expected - least), np.maximum(upper, expected + least)
    centre = np.arcsinh(expected / knee)
    reach = np.abs(np.arcsinh(np.where(totals > expected, upper, lower) / knee) - centre)
    return EDGE * (np.arcsinh(totals / knee) - centre) / np.maximum(reach, 1e-12), knee


def tail_weights(totals: Floats, bands: Floats, *, wanders: bool) -> Floats:
    """Below and above: the log of how much further than usual past the edge a day must lie to be odd.

    A regular series has REGULAR instead, which leaves a lone day's bar where it is.
    `totals` is (days,) in typical days, NaN where unknown, and `bands` is (days, 3) around their medians.
    """
    posted = np.abs(totals) > 0
    days = np.count_nonzero(posted)
    if days < LEAST_DAYS:
        return np.zeros(2)
    lower, expected, upper = bands.T
    scores = np.where(posted, distance(totals, lower, expected, upper, 1.0)[0], 0)
    narrow = np.median((upper - WIDEST * expected)[posted]) < 0
    if narrow and not wanders and _is_bell_shaped(scores[posted]):
        return np.full(2, REGULAR)
    weeks = scores[len(scores) % 7 :].reshape(-1, 7)
    records = np.sort([-weeks.min(axis=1), weeks.max(axis=1)])[:, -RECORD_RANK]
    odd_from = np.clip(PLAUSIBLE * records / ndtri(1 - RECORD_RANK / days), PLAUSIBLE, 2 * PLAUSIBLE)
    return np.asarray(np.log((odd_from - EDGE) / (PLAUSIBLE - EDGE)))


def _is_bell_shaped(scores: Floats) -> bool:
    """But for a few errors, which must not excuse the next."""
    sizes = np.minimum(np.abs(scores), 3.5)
    return bool(np.mean(sizes**2) < BELL * np.mean(sizes) ** 2)
