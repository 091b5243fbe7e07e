"""How far a total lies from its forecast, measured against the band."""

import numpy as np
from scipy.special import ndtri

from ledgerwatch.engine.lines import Rows
from ledgerwatch_models.forecasting.tails import EDGE, PLAUSIBLE, distance
from ledgerwatch_models.history import Floats

MOST = 1000.0


def deviation(totals: Floats, band: Rows) -> Floats:
    """In standard deviations, above zero for a total above the expected one.

    Past the band's edge they are counted by the series' own tails, where those are heavy.
    """
    score, knee = distance(totals, *(band[name] for name in ("lower", "expected", "upper", "scale")))
    size, tail = np.abs(score), np.where(score > 0, band["high_tail"], band["low_tail"])
    size = np.where(size > EDGE, EDGE + (size - EDGE) * np.exp(-np.maximum(tail, 0)), size)
    return np.asarray(np.sign(score) * np.minimum(size, _most_surprise(totals, band, knee)))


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
