"""A plain forecast, for when the model has failed or is overdue. It knows no events, so its band is wide."""

import warnings

import numpy as np

from ledgerwatch.engine.detect.totals.band import BAND
from ledgerwatch.engine.lines import Rows
from ledgerwatch_models.history import Floats

_MARGIN = 0.25


def fallback_bands(recent: Floats, days: int) -> Rows:
    """(series, days) of BAND, for the days after `recent`: whole weeks of totals, NaN where unknown.

    A total is expected to be its weekday's median. It may be as small as any on that weekday, and as large
    as any at all, since a month's end falls on any weekday.
    """
    weeks = recent.reshape(len(recent), -1, 7)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A weekday that is unknown throughout stays NaN.
        expected, least, most = (of(weeks, axis=1) for of in (np.nanmedian, np.nanmin, np.nanmax))
        smallest, largest = np.nanmin(least, axis=1)[:, None], np.nanmax(most, axis=1)[:, None]
    lower, upper = np.where(smallest < 0, smallest, least), np.where(largest > 0, largest, most)
    sizes = np.abs(np.nan_to_num(recent))
    week = np.zeros(expected.shape, BAND)
    week["expected"] = week["eventless"] = expected
    week["lower"], week["upper"] = lower - _MARGIN * np.abs(lower), upper + _MARGIN * np.abs(upper)
    week["scale"] = (sizes.sum(axis=1) / np.maximum(np.count_nonzero(sizes, axis=1), 1))[:, None]
    week["unsure"] = True
    return week[:, np.arange(days) % 7]
