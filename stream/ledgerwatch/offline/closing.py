"""A history's year-end closing entries, found as the app finds them."""

from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd

from ledgerwatch.database import year_end
from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import Lines, series_of
from ledgerwatch.offline.ledger import Ledger
from ledgerwatch_models.history import Series


def closing_entries(ledger: Ledger, dates: "pd.Series[pd.Timestamp]") -> dict[Series, float]:
    """What each series was closed by, in the months that end on one of these dates."""
    series, totals = list(map(series_of, ledger.past.names)), ledger.past.totals
    months = totals["day"].astype("datetime64[D]").astype("datetime64[M]")
    closed: defaultdict[Series, float] = defaultdict(float)
    days = pd.DatetimeIndex(dates.unique())
    for end in days[days.is_month_end].date:
        column = (months - np.datetime64(end, "M")).astype(int) + 11
        within, nets = (column >= 0) & (column < 12), np.zeros((len(series), 12))
        np.add.at(nets, (totals["series"][within], column[within]), totals["amount"][within])
        found = year_end.closing_in(partial(_lines_of, ledger, to_day(end)), series, nets)
        for number, amount in found.amounts.items():
            closed[series[number - 1]] += amount / money.MILLION
    return closed


def _lines_of(ledger: Ledger, day: int) -> Lines:
    return Lines.concatenate([chunk.take(chunk.rows["day"] == day) for chunk in ledger.file.chunks])
