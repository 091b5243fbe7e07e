"""An account's expected path and band, past days included, each past day predicted without itself."""

import numpy as np
from scipy.special import ndtri

from ledgerwatch_models.calendar.position import Position
from ledgerwatch_models.forecasting.calibration import best_share, widened
from ledgerwatch_models.forecasting.design import Design
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN
from ledgerwatch_models.forecasting.forest import grow_forest
from ledgerwatch_models.forecasting.loglinear import Factors
from ledgerwatch_models.forecasting.timetable import ACTIVE, timetable_medians
from ledgerwatch_models.history import Floats

SURELY_ACTIVE = 0.7
MAX_LOG = 8.0
RECENT_DAYS = 120


def active_logs(totals: Floats) -> Floats:
    return np.log(np.where(totals > ACTIVE, totals, np.nan))


def expected_path(design: Design, totals: Floats, factors: Factors) -> Floats:
    """(days, LEVELS). `totals` is (days,) in typical days, NaN where unknown; `factors` is its fit.

    A forest says which days are active. On those, the two models are mixed as their past errors suggest:
    proportions suit trade, and the forest suits payments that follow a timetable.
    """
    spread = np.minimum(factors.spread, 1.5)[:, None] * ndtri(LEVELS)
    # A sum of many lines reaches further down than a log-normal does, much as a gamma variable.
    reach = np.where(spread > 0, np.exp(spread), np.maximum(1 + spread / 3, 0) ** 3)
    product = np.exp(np.clip(factors.mean[:, None], -MAX_LOG, MAX_LOG)) * reach
    neighbours = grow_forest(_features(design.position, factors, totals), totals)
    forest = neighbours.quantiles(LEVELS)
    # The top quantile may rest on one tree's leaf, so the one below it keeps it in check.
    forest[:, -1] = np.minimum(forest[:, -1], 2 * forest[:, -2] - forest[:, MEDIAN] + ACTIVE / 4)
    active = neighbours.share(neighbours.values > ACTIVE) >= SURELY_ACTIVE
    share = best_share(product[active], forest[active], totals[active]) * active[:, None]
    quantiles = widened(share * product + (1 - share) * forest, totals)
    # An account that has turned erratic of late is judged as it is now.
    recent = np.arange(len(totals)) >= design.past - RECENT_DAYS
    return widened(quantiles, np.where(recent, totals, np.nan))


def _features(at: Position, factors: Factors, totals: Floats) -> Floats:
    return np.column_stack(
        [
            *vars(at).values(),
            # Twice, so that most trees ask first whether the banks are open.
            at.business,
            np.arange(len(at.weekday)),
            at.day_of_month - at.closed_before,
            at.day_of_month + at.closed_after,
            np.where(at.business, at.business_days_left, 31),
            factors.mean.round(3),
            timetable_medians(at, totals),
        ]
    )
