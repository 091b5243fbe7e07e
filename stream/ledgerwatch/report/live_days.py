"""Gathers the live service's totals into the table that the report reads."""

from array import array
from datetime import date

import numpy as np
import pandas as pd

from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.published import Total
from ledgerwatch_models.history import History, Series

_COLUMNS = ("series", "day", "amount", "q0.02", "q0.5", "q0.98", "eventless", "flagged")


class LiveDays:
    def __init__(self) -> None:
        self._series: dict[Series, int] = {}
        self._values = array("d")

    def add(self, total: Total) -> None:
        """A later revision of a day replaces an earlier one."""
        number = self._series.setdefault(Series(total.account, total.currency or ""), len(self._series))
        figures = (total.amount, total.lower, total.expected, total.upper, total.eventless)
        self._values.extend(
            [number, to_day(total.date), *(float(one or "nan") for one in figures), total.flagged]
        )

    def split(self, first: date) -> tuple[pd.DataFrame, History]:
        """The days from `first` on, and the amounts of all days."""
        frame = pd.DataFrame(np.asarray(self._values).reshape(-1, len(_COLUMNS)), columns=list(_COLUMNS))
        frame = frame.astype({"series": int, "day": int, "flagged": int})
        frame = frame.drop_duplicates(["series", "day"], keep="last")
        days = frame.pop("day").to_numpy()
        rows, start = frame.pop("series").to_numpy(), int(days.min(initial=to_day(first)))
        amounts = np.full((len(self._series), int(days.max(initial=start)) - start + 1), np.nan)
        amounts[rows, days - start] = frame["amount"]
        history = History(tuple(self._series), to_date(start), amounts)

        names = np.array(history.series, dtype=object).reshape(-1, 2)
        frame = frame.assign(account=names[rows, 0], date=pd.to_datetime(days, unit="D"))
        if names[:, 1].any():
            frame["currency"] = names[rows, 1]
        return frame[days >= to_day(first)].sort_values(["account", "date"], ignore_index=True), history
