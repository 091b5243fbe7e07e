"""Reads forecasts that were made elsewhere, for a backtest or a scenario."""

import re
from calendar import monthrange
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.side_files import SideFile
from ledgerwatch.ingest.files.table import Tabular
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN, Forecast
from ledgerwatch_models.history import Floats, Series
from ledgerwatch_models.scenarios.by_hand import Native, Window

QUANTILES = tuple(f"q{level}" for level in LEVELS)
FORECASTS = Layout("forecasts", f"account date {' '.join(QUANTILES)}", "currency entity")


def read_forecasts(source: Tabular, options: FileOptions) -> list[Forecast]:
    """One for each month. Missing days and the scale are NaN; the event-less median is the median."""
    file = SideFile(source, FORECASTS, options)
    if not (months := _months(file, QUANTILES, ordered=True)):
        raise InputError(f"{file.name}: no forecasts under the header")
    stacks = [(tuple(month), first, np.stack([*month.values()])) for first, month in sorted(months.items())]
    return [Forecast(names, first, q, np.full(len(q), np.nan), q[..., MEDIAN]) for names, first, q in stacks]


def read_quantiles(source: Tabular, options: FileOptions, window: Window) -> Native:
    """Columns are `date` and any of `q0.1`, `q0.25` and so on. The series may be left out."""
    header = SideFile(source, Layout("forecast", "date"), options).grid.header
    columns = sorted(name for cell in header if re.fullmatch(r"q0\.\d*[1-9]0*", name := cell.strip().lower()))
    file = SideFile(
        source, Layout("forecast", "date", f"account currency entity {' '.join(columns)}"), options
    )
    levels = tuple(float(column[1:]) for column in columns)
    if not levels or len(set(levels)) < len(levels):
        raise InputError(f"{file.name}: needs one column for each quantile, named like q0.1, q0.5 and q0.9")
    months, quantiles = _months(file, columns, ordered=False), []
    account, currency, entity = window.series
    vaguer = Series(account, "", entity), Series(account, currency), Series(account), Series("")
    wanted = window.series, *vaguer
    for day in (window.first + timedelta(at) for at in range(window.days)):
        month = months.get(day.replace(day=1), {})
        values = next((month[series][day.day - 1] for series in wanted if series in month), np.nan)
        if np.isnan(values).any():
            raise InputError(f"{file.name}: no forecast for {window.series.account} on {day}")
        quantiles.append(values)
    return Native(Path(file.name).name, levels, np.array(quantiles))


def _months(file: SideFile, columns: Sequence[str], ordered: bool) -> dict[date, dict[Series, Floats]]:
    months: dict[date, dict[Series, Floats]] = {}
    for batch in file.records("account" if "account" in file else "date", "date"):
        values = np.stack([file.numbers.floats(batch, name) for name in columns], axis=1)
        for at, steps in enumerate(np.diff(values).T if ordered else ()):
            batch.refuse(steps < 0, columns[at + 1], f"is below {columns[at]}")
        named = file.series(batch) if "account" in file else [Series("", "")] * len(batch)
        for at, (series, day) in enumerate(zip(named, file.dates(batch, "date"), strict=True)):
            if series not in (month := months.setdefault(day.replace(day=1), {})):
                month[series] = np.full((monthrange(day.year, day.month)[1], len(columns)), np.nan)
            known = month[series][day.day - 1]
            if not np.isnan(known[0]) and (known != values[at]).any():
                raise batch.error(at, "date", "is forecast differently by an earlier row")
            known[:] = values[at]
    return months
