"""Gathers a backtest's totals and forecasts into one row for each series and day."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from ledgerwatch.engine import money
from ledgerwatch.engine.aggregate.sums import net
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import series_name
from ledgerwatch.engine.stored import STATUSES, DayTotals
from ledgerwatch.ingest.files.forecasts import QUANTILES
from ledgerwatch.report.account_days import INACTIVE, RULES, rule_codes
from ledgerwatch_models.forecasting.forecast import LEVELS, LOWER, MEDIAN, UPPER, Forecast
from ledgerwatch_models.history import Series

_STATUSES = (*STATUSES, INACTIVE)
_BAND = {
    LOWER: "lower",
    MEDIAN: "expected",
    UPPER: "upper",
    len(LEVELS): "eventless",
    len(LEVELS) + 1: "scale",
}


class DayTable:
    def __init__(self, series: Sequence[Series], first: date, last: date) -> None:
        self._series, self._dates, self._first = series, pd.date_range(first, last), to_day(first)
        self._rows = {series_name(*one): row for row, one in enumerate(series)}
        shape = (len(series), len(self._dates))
        self._limbs = np.zeros((*shape, 2), np.int64)
        self._flagged, self._fallback = np.zeros(shape, np.int8), np.zeros(shape, bool)
        self._status = np.full(shape, _STATUSES.index(INACTIVE), np.int8)
        self._rule = np.full(shape, RULES.index(INACTIVE), np.int8)
        self._figures = np.full((len(LEVELS) + 2, *shape), np.nan)

    def add_totals(self, totals: DayTotals) -> None:
        if not 0 <= (column := totals.day - self._first) < len(self._dates):
            return
        rows, own = np.array([self._rows[name] for name in totals.names]), totals.rows
        if totals.added:
            self._limbs[rows, column] = money.carry(self._limbs[rows, column] + net(own))
            return
        self._limbs[rows, column], self._status[rows, column] = net(own), own["status"]
        self._flagged[rows, column] = own["flagged"] != 0
        self._rule[rows, column] = rule_codes(own)
        # A fallback has a band, and no other quantiles.
        plain = own["fallback"] & (own["status"] == STATUSES.index("scored"))
        self._fallback[rows, column], self._figures[:, rows[plain], column] = plain, np.nan
        for figure, field in _BAND.items():
            self._figures[figure, rows[plain], column] = own[field][plain]

    def add_forecast(self, forecast: Forecast) -> None:
        scale = np.broadcast_to(forecast.scale[:, None], forecast.eventless.shape)
        figures = np.stack([*np.moveaxis(forecast.quantiles, -1, 0), forecast.eventless, scale])
        columns = to_day(forecast.start) - self._first + np.arange(figures.shape[-1])
        inside = (columns >= 0) & (columns < len(self._dates))
        rows = np.array([self._rows[series_name(*one)] for one in forecast.series])
        self._figures[:, rows[:, None], columns[inside]] = figures[:, :, inside]

    def frame(self) -> pd.DataFrame:
        """Sorted. `amount` is a float and `exact` its decimal text; `entity` and `currency` only if any."""
        days = len(self._dates)
        columns: dict[str, object] = {
            field: np.repeat(np.array([getattr(one, field) for one in self._series], dtype=object), days)
            for field in ("entity", "account", "currency")
            if field == "account" or any(getattr(one, field) for one in self._series)
        }
        columns["date"] = np.tile(self._dates, len(self._series))
        columns["amount"] = money.to_floats(self._limbs).reshape(-1)
        # A forecast runs on past the day on which its series retires.
        self._figures[:, self._status != STATUSES.index("scored")] = np.nan
        figures = self._figures.reshape(len(self._figures), -1)
        columns |= dict(zip(QUANTILES, figures, strict=False))
        columns["flagged"] = self._flagged.reshape(-1)
        columns["rule"] = pd.Categorical.from_codes(self._rule.reshape(-1), pd.Index(RULES))
        columns["status"] = pd.Categorical.from_codes(self._status.reshape(-1), pd.Index(_STATUSES))
        columns["fallback"] = self._fallback.reshape(-1)
        columns["eventless"], columns["scale"] = figures[len(LEVELS) :]
        exact = pa.chunked_array([money.texts(limbs) for limbs in self._limbs], pa.string())
        return pd.DataFrame(columns | {"exact": pd.arrays.ArrowExtensionArray(exact)}, copy=False)
