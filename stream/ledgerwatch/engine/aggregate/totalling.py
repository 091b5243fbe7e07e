"""Totals a file's lines into the history that forecasts start from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.delays import day_lateness, lateness
from ledgerwatch.engine.lines import Lines, series_of
from ledgerwatch.engine.rules import Rules
from ledgerwatch_models.history import History


@dataclass(frozen=True)
class Past:
    history: History
    late: NDArray[np.uint8]
    """(series, days). How many days after its close a day's lines had been posted."""


def total(chunks: Sequence[Lines], rules: Rules) -> Past:
    """Sums exactly, and only then turns to floats. Series are in order. The lines hold no repeats."""
    names = sorted({name for chunk in chunks for name in chunk.names}, key=series_of)
    rows_of = {name: row for row, name in enumerate(names)}
    start = min(int(chunk.rows["day"].min()) for chunk in chunks)
    shape = (len(names), max(int(chunk.rows["day"].max()) for chunk in chunks) - start + 1)
    high, low, firsts = np.zeros(shape), np.zeros(shape, np.int64), np.full(len(names), shape[1])
    late, late_amount, gross = (
        np.zeros(shape, np.uint8),
        np.zeros(shape, np.float32),
        np.zeros(shape, np.float32),
    )
    lates = [lateness(chunk.rows, rules, closed=0) for chunk in chunks]
    any_late = any(map(np.any, lates))
    for chunk, days_late in zip(chunks, lates, strict=True):
        rows = np.array([rows_of[name] for name in chunk.names])[chunk.rows["series"]]
        columns, limbs = chunk.rows["day"] - start, chunk.rows["amount"]
        cells = rows * shape[1] + columns
        np.minimum.at(firsts, rows, columns)
        np.add.at(high.reshape(-1), cells, limbs[:, 0].astype(np.float64))  # whole numbers below 2**53
        np.add.at(low.reshape(-1), cells, limbs[:, 1])
        if any_late:
            sizes = np.abs(money.to_floats(limbs)).astype(np.float32)
            np.maximum.at(late.reshape(-1), cells, days_late)
            np.add.at(gross.reshape(-1), cells, sizes)
            np.add.at(late_amount.reshape(-1), cells, sizes * (days_late > 0))
    for row, first in enumerate(firsts.tolist()):
        high[row] = money.to_floats(np.stack([high[row].astype(np.int64), low[row]], axis=-1))
        high[row, :first] = np.nan
    if any_late:
        late = day_lateness(late, late_amount, gross)
    return Past(History(tuple(map(series_of, names)), to_date(start), high), late)
