"""A frame of account-days, arranged so that any stretch of any series is quick to find."""

from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch_models.history import Floats, History, Series

ACTUAL, LOWER, EXPECTED, UPPER, EVENTLESS, FLAGGED = range(6)
_COLUMNS = ("amount", "q0.02", "q0.5", "q0.98", "eventless", "flagged")


class AccountDays:
    """Its arrays have one item for each account-day, sorted by series and then by day."""

    def __init__(self, days: pd.DataFrame, history: History | None = None) -> None:
        keys = days[["account"]].assign(currency=days["currency"].fillna("") if "currency" in days else "")
        codes = keys.groupby(["account", "currency"], sort=False, observed=True).ngroup().to_numpy()
        firsts = keys.iloc[np.unique(codes, return_index=True)[1]]
        self.series = [Series(*pair) for pair in firsts.itertuples(index=False)]
        dates = pd.to_datetime(days["date"]).to_numpy("datetime64[D]").astype(np.int32)
        order = np.lexsort((dates, codes))
        self.codes = codes[order]
        self.days: NDArray[np.int32] = dates[order]
        self.values: Floats = np.empty((len(_COLUMNS), len(days)))
        for at, name in enumerate(_COLUMNS):
            self.values[at] = days[name if name in days else "q0.5"].astype(float).to_numpy()[order]
        bounds = np.searchsorted(self.codes, np.arange(len(self.series) + 1)).tolist()
        self._spans = dict(zip(self.series, map(slice, bounds, bounds[1:]), strict=True))
        self._history = history
        self._history_rows = {series: row for row, series in enumerate(history.series)} if history else {}
        self.first: date | None
        self.last: date | None
        self.first, self.last = (
            (to_date(int(dates.min())), to_date(int(dates.max()))) if len(days) else (None, None)
        )

    def stretch(self, series: Series, first: date, last: date) -> Floats:
        """(columns, days), with NaN where nothing is known. Earlier actuals come from the history."""
        stretch = np.full((len(_COLUMNS), (last - first).days + 1), np.nan)
        if self._history and series in self._history_rows:
            offset = self._history.column(first)
            past = self._history.amounts[
                self._history_rows[series], max(offset, 0) : max(offset + stretch.shape[1], 0)
            ]
            stretch[ACTUAL, max(-offset, 0) :][: len(past)] = past
        span = self._spans.get(series, slice(0))
        days = self.days[span]
        wanted = slice(*days.searchsorted([to_day(first), to_day(last) + 1]))
        stretch[:, days[wanted] - to_day(first)] = self.values[:, span][:, wanted]
        return stretch
