"""Forecasts and judges some series day by day, as the service does, but without its other checks."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from ledgerwatch.engine.days import renewal_start, to_day
from ledgerwatch.engine.detect.totals.band import Rule, bands, judge_day
from ledgerwatch.engine.detect.totals.cusum import EVIDENCE
from ledgerwatch.engine.detect.totals.scoring import DEFAULT_THRESHOLDS
from ledgerwatch.engine.plan import Plan
from ledgerwatch_models.forecasting.forecast import LEVELS, LOWER, MEDIAN, UPPER
from ledgerwatch_models.history import History


@dataclass(frozen=True)
class Stretch:
    """Some rows of a history, from `first` to its end."""

    history: History
    plan: Plan
    rows: np.ndarray
    first: date


@dataclass(frozen=True)
class Walk:
    """A row for each series and a column for each day."""

    actual: np.ndarray
    quantiles: np.ndarray
    flagged: np.ndarray

    @property
    def losses(self):
        """(2, series): the pinball loss over all the quantiles, and the median's absolute error."""
        error = self.actual[..., None] - self.quantiles
        return np.array(
            [(error * (LEVELS - (error < 0) * 1.0)).sum((1, 2)), np.abs(error[..., MEDIAN]).sum(1)]
        )

    @property
    def coverage(self):
        return np.mean(
            (self.quantiles[..., LOWER] <= self.actual) & (self.actual <= self.quantiles[..., UPPER])
        )

    def against(self, other):
        """The geometric mean over series of the pinball loss, as a multiple of the other's."""
        return np.exp(np.log(self.losses[0] / other.losses[0]).mean())


def renews(day):
    return to_day(day) == renewal_start(to_day(day))


def walk(stretch, source, renews=renews):
    history, rows = stretch.history, stretch.rows
    flagged, quantiles, idle = np.zeros(history.amounts.shape, bool), [], []
    evidence, thresholds = np.zeros(len(rows), EVIDENCE), np.full(len(rows), DEFAULT_THRESHOLDS)
    for day in pd.date_range(stretch.first, history.end).date:
        if renews(day):
            known = History(history.series, history.start, history.amounts, flagged).before(day)
            forecast = source.forecast(known, rows.tolist(), to_day(stretch.first), stretch.plan)
            band = bands(forecast)
        ahead, column = (day - forecast.start).days, history.column(day)
        evidence, verdict = judge_day(history.amounts[rows, column], band[:, ahead], thresholds, evidence)
        for row, reach in zip(rows, verdict["reach"].tolist(), strict=True):
            flagged[row, column + 1 - reach : column + 1] = True
        quantiles.append(forecast.quantiles[:, ahead])
        idle.append(verdict["rule"] == Rule.IDLE)
    days = slice(history.column(stretch.first), None)
    return Walk(history.amounts[rows, days], np.stack(quantiles, 1), flagged[rows, days] & ~np.stack(idle, 1))
