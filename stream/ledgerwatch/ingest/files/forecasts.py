"""Reads forecasts that were made elsewhere, for a backtest."""

from datetime import date

import numpy as np
import pandas as pd

from ledgerwatch.engine.lines import series_of
from ledgerwatch.ingest.files.amounts import Amounts
from ledgerwatch.ingest.files.dates import Dates
from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.history_rows import series_names
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.side_file import records
from ledgerwatch.ingest.files.table import Table, Tabular
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN, Forecast
from ledgerwatch_models.history import Floats

QUANTILES = tuple(f"q{level}" for level in LEVELS)
FORECASTS = Layout("forecasts", (("account",), ("date",), *((name,) for name in QUANTILES)), ("currency",))


def read_forecasts(source: Tabular, options: FileOptions) -> list[Forecast]:
    """One for each calendar month in the file, with NaN where it has no day.

    A file has no scale, so that is NaN too, and no event-less median, so that is the median.
    """
    table = Table(source, FORECASTS, options)
    dates, numbers = Dates(table, ["date"]), Amounts(table, QUANTILES)
    names: dict[str, int] = {}
    months: dict[date, list[tuple[np.ndarray, ...]]] = {}
    for batch in records(table, "date"):
        own, series = series_names(batch)
        series = np.array([names.setdefault(name, len(names)) for name in own])[series]
        days = dates.read(batch, "date")[0].astype("datetime64[D]")
        values = np.stack([numbers.floats(batch, name) for name in QUANTILES], axis=1)
        if len(crossed := np.argwhere(np.diff(values) < 0)):
            at, level = crossed[0].tolist()
            raise batch.error(at, QUANTILES[level + 1], f"is below {QUANTILES[level]}")
        month = days.astype("datetime64[M]")
        for first in np.unique(month):
            part = (series, (days - first).astype(int), values, batch.rows)
            months.setdefault(first.item(), []).append(tuple(column[month == first] for column in part))
    if not months:
        raise InputError(f"{table.name}: no forecasts under the header")
    return [
        _month(table, list(names), first, *map(np.concatenate, zip(*months[first], strict=True)))
        for first in sorted(months)
    ]


def _month(table: Table, names: list[str], first: date, *columns: np.ndarray) -> Forecast:
    series, day, values, rows = columns
    used, series = np.unique(series, return_inverse=True)
    quantiles: Floats = np.full((len(used), pd.Timestamp(first).days_in_month, len(LEVELS)), np.nan)
    quantiles[series, day] = values
    if (differs := (quantiles[series, day] != values).any(axis=1)).any():
        raise InputError(f"{table.name}, row {rows[differs][0]}: another row forecasts this day differently")
    kept = tuple(series_of(names[at]) for at in used)
    return Forecast(kept, first, quantiles, np.full(len(used), np.nan), quantiles[..., MEDIAN])
