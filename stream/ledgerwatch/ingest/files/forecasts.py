"""Reads forecasts that were made elsewhere, for a backtest."""

import math
from calendar import monthrange
from collections import defaultdict
from datetime import date

import numpy as np

from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.side_file import SideFile
from ledgerwatch.ingest.files.table import Tabular
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN, Forecast
from ledgerwatch_models.history import Floats, Series

QUANTILES = tuple(f"q{level}" for level in LEVELS)
FORECASTS = Layout("forecasts", (("account",), ("date",), *((name,) for name in QUANTILES)), ("currency",))


def read_forecasts(source: Tabular, options: FileOptions) -> list[Forecast]:
    """One for each calendar month in the file, with NaN where it has no day.

    A file has no scale, so that is NaN too, and no event-less median, so that is the median.
    """
    file = SideFile(source, FORECASTS, options)
    months: dict[date, dict[Series, Floats]] = defaultdict(dict)
    for batch in file.records("date"):
        values = np.stack([file.numbers.floats(batch, name) for name in QUANTILES], axis=1)
        for lower, upper, steps in zip(QUANTILES, QUANTILES[1:], np.diff(values).T, strict=False):
            batch.refuse(steps < 0, upper, f"is below {lower}")
        for at, (series, day) in enumerate(zip(file.series(batch), file.dates(batch, "date"), strict=True)):
            if series not in (month := months[day.replace(day=1)]):
                month[series] = np.full((monthrange(day.year, day.month)[1], len(LEVELS)), np.nan)
            known = month[series][day.day - 1]
            if not math.isnan(known[0]) and (known != values[at]).any():
                raise batch.error(at, "date", "is forecast differently by an earlier row")
            known[:] = values[at]
    if not months:
        raise InputError(f"{file.name}: no forecasts under the header")
    stacked = {first: np.stack(list(months[first].values())) for first in sorted(months)}
    return [
        Forecast(
            tuple(months[first]), first, quantiles, np.full(len(quantiles), np.nan), quantiles[..., MEDIAN]
        )
        for first, quantiles in stacked.items()
    ]
