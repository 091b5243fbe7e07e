"""How far a total lies from its forecast, measured against the band."""

import numpy as np
from scipy.special import ndtri

from ledgerwatch.engine.lines import Rows
from ledgerwatch_models.history import Floats

EDGE = 2.0537
"""The edge of a 96% band, in standard deviations."""
KNEE = 0.4
"""Below this share of the expected total, differences count. Above it, ratios do."""
LEAST_REACH = 0.02
"""In units of the scale. No side of a band is taken to be narrower."""
PLAUSIBLE = 3.9
"""The deviation of the most that a posting could well be. A lone day is flagged from there on."""
MOST = 1000.0


def deviation(totals: Floats, band: Rows) -> Floats:
    """In standard deviations, above zero for a total above the expected one.

    Money varies in proportion, so half the expected total is about as odd as twice it. A plain difference
    could never call a shortfall large, since a band's lower edge is seldom far from zero.
    """
    lower, expected, upper = (band[name].astype(float) for name in ("lower", "expected", "upper"))
    least = LEAST_REACH * band["scale"].astype(float) + 1e-9
    # A band that spans zero belongs to a net amount, where ratios mean nothing.
    across = np.maximum(np.minimum(-lower, upper), 0)
    # Where nothing is expected, the band says what a posting would be. Ratios to zero would excuse any size.
    usual = np.where(np.abs(expected) < least, np.maximum(upper, -lower), np.abs(expected))
    knee = KNEE * usual + 2 * across + 5 * least
    lower, upper = np.minimum(lower, expected - least), np.maximum(upper, expected + least)
    centre = np.arcsinh(expected / knee)
    reach = np.abs(np.arcsinh(np.where(totals > expected, upper, lower) / knee) - centre)
    score = EDGE * (np.arcsinh(totals / knee) - centre) / np.maximum(reach, 1e-12)
    return np.asarray(np.sign(score) * np.minimum(np.abs(score), _most_surprise(totals, band, knee)))


def _most_surprise(totals: Floats, band: Rows, knee: Floats) -> Floats:
    """A band cannot show that a posting may fail to come, or come when it is rare. The forecast says so."""
    above, expected = totals > band["expected"], band["expected"]
    edge, far = np.where(above, band["upper"], band["lower"]), np.where(above, band["most"], band["least"])
    past_edge, room = (np.abs(np.arcsinh(value / knee) - np.arcsinh(edge / knee)) for value in (totals, far))
    possible = np.where(above, far > np.maximum(edge, 0), far < np.minimum(edge, 0))
    most = np.where(possible, EDGE + (PLAUSIBLE - EDGE) * past_edge / np.maximum(room, 1e-12), MOST)
    # No total between nothing and the expected one is rarer than nothing at all.
    short = (totals * expected >= 0) & (np.abs(totals) < np.abs(expected))
    return np.minimum(np.where(short, np.minimum(most, np.abs(ndtri(band["absent"]))), most), MOST)
