"""A frame of account-days, arranged so that any stretch of any series is quick to find."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.detect.totals.band import Rule
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.stored import STATUSES
from ledgerwatch_models.history import Floats, History, Series

ACTUAL, LOWER, EXPECTED, UPPER, EVENTLESS, FLAGGED, RULE, FALLBACK = range(8)
_COLUMNS = ("amount", "q0.02", "q0.5", "q0.98", "eventless", "flagged", "rule", "fallback")

INACTIVE = "inactive"
"""The series has no total for the day: it had not begun, or it had retired."""
RULES = (*(rule.word for rule in Rule), "unscored", "warming-up", INACTIVE)
"""What the column `rule` holds: the rule that decided a day, or else why none did."""


def rule_codes(totals: Rows) -> NDArray[np.int8]:
    """Places in RULES, from the `status` and `rule` of stored totals."""
    places = np.zeros(max(Rule) + 1, np.int8)
    places[list(Rule)] = np.arange(len(Rule))
    codes: NDArray[np.int8] = places[totals["rule"]]
    for status in "unscored", "warming-up":
        codes[totals["status"] == STATUSES.index(status)] = RULES.index(status)
    return codes


def unchecked(days: pd.DataFrame) -> int:
    """How many account-days had a total, and no forecast to compare it with."""
    return int((days["q0.5"].isna() & (days["rule"] != INACTIVE)).sum())


class AccountDays:
    """Its arrays have one item for each account-day, sorted by series and then by day.

    `days` has account, date and the columns above, and may have currency and entity.
    """

    def __init__(self, days: pd.DataFrame, history: History | None = None) -> None:
        keys = days[["account"]].assign(
            **{name: days[name].fillna("") if name in days else "" for name in ("currency", "entity")}
        )
        codes = keys.groupby(list(Series._fields), sort=False, observed=True).ngroup().to_numpy()
        firsts = keys.iloc[np.unique(codes, return_index=True)[1]]
        self.series = [Series(*pair) for pair in firsts.itertuples(index=False)]
        dates = pd.to_datetime(days["date"]).to_numpy("datetime64[D]").astype(np.int32)
        order = np.lexsort((dates, codes))
        self.codes = codes[order]
        self.days: NDArray[np.int32] = dates[order]
        self.values: Floats = np.empty((len(_COLUMNS), len(days)))
        for at, name in enumerate(_COLUMNS):
            column = pd.Categorical(days[name], RULES).codes if at == RULE else days[name].to_numpy(float)
            self.values[at] = column[order]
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

    def sums(self, values: NDArray[Any]) -> Floats:
        """Of one value for each account-day, by series."""
        return np.bincount(self.codes, np.nan_to_num(values), len(self.series)).astype(float)
