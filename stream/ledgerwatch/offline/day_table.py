"""Gathers a backtest's totals and forecasts into one row for each series and day."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from ledgerwatch.engine import money
from ledgerwatch.engine.cells import Status, amounts
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import series_name
from ledgerwatch.engine.totals import Totals
from ledgerwatch.ingest.files.forecasts import QUANTILES
from ledgerwatch_models.forecasting.forecast import LEVELS, Forecast
from ledgerwatch_models.history import Series


class DayTable:
    def __init__(self, series: Sequence[Series], first: date, last: date) -> None:
        self._series, self._dates, self._first = series, pd.date_range(first, last), to_day(first)
        self._rows = {series_name(*one): row for row, one in enumerate(series)}
        shape = (len(series), len(self._dates))
        self._limbs = np.zeros((*shape, 2), np.int64)
        self._flagged, self._status = np.zeros(shape, np.int8), np.full(shape, Status.WARMING_UP, np.int8)
        self._figures = np.full((len(LEVELS) + 2, *shape), np.nan)

    def add_totals(self, totals: Totals) -> None:
        if 0 <= totals.day - self._first < len(self._dates):
            cells = ([self._rows[name] for name in totals.names], totals.day - self._first)
            self._limbs[cells], self._status[cells] = amounts(totals.cells), totals.cells["status"]
            self._flagged[cells] = totals.cells["flagged"] != 0

    def add_forecast(self, forecast: Forecast) -> None:
        scale = np.broadcast_to(forecast.scale[:, None], forecast.eventless.shape)
        figures = np.stack([*np.moveaxis(forecast.quantiles, -1, 0), forecast.eventless, scale])
        columns = to_day(forecast.start) - self._first + np.arange(figures.shape[-1])
        inside = (columns >= 0) & (columns < len(self._dates))
        rows = np.array([self._rows[series_name(*one)] for one in forecast.series])
        self._figures[:, rows[:, None], columns[inside]] = figures[:, :, inside]

    def frame(self) -> pd.DataFrame:
        """Sorted. `amount` is a float and `exact` its decimal text; `currency` only where there is one."""
        days = len(self._dates)
        columns: dict[str, object] = {
            field: np.repeat(np.array([getattr(one, field) for one in self._series], dtype=object), days)
            for field in ("account", "currency")
            if field == "account" or any(one.currency for one in self._series)
        }
        columns["date"] = np.tile(self._dates, len(self._series))
        columns["amount"] = money.to_floats(self._limbs).reshape(-1)
        figures = self._figures.reshape(len(self._figures), -1)
        columns |= dict(zip(QUANTILES, figures, strict=False))
        columns["flagged"] = self._flagged.reshape(-1)
        columns["status"] = pd.Categorical.from_codes(
            self._status.reshape(-1), pd.Index([one.word for one in Status])
        )
        columns["eventless"], columns["scale"] = figures[len(LEVELS) :]
        exact = pa.chunked_array([money.texts(limbs) for limbs in self._limbs], pa.string())
        return pd.DataFrame(columns | {"exact": pd.arrays.ArrowExtensionArray(exact)}, copy=False)
