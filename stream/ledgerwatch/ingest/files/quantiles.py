"""Reads one series' forecast from any model, on whatever quantiles the file has."""

import re
from pathlib import Path

import numpy as np

from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import series_of
from ledgerwatch.ingest.files.amounts import Amounts
from ledgerwatch.ingest.files.dates import Dates
from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.history_rows import series_names
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.table import Table, Tabular
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.scenarios.by_hand import Native, Window


def read_quantiles(source: Tabular, options: FileOptions, window: Window) -> Native:
    """Columns are `date` and any of `q0.1`, `q0.25` and so on. `account` and `currency` are optional."""
    header = Table(source, Layout("forecast", (("date",),)), options).grid.header
    columns = sorted(name for cell in header if re.fullmatch(r"q0\.\d*[1-9]0*", name := cell.strip().lower()))
    table = Table(source, Layout("forecast", (("date",),), ("account", "currency", *columns)), options)
    levels = tuple(float(column[1:]) for column in columns)
    if not levels or len(set(levels)) < len(levels):
        raise InputError(f"{table.name}: needs one column for each quantile, named like q0.1, q0.5 and q0.9")
    dates, numbers = Dates(table, ["date"]), Amounts(table, columns)
    quantiles = np.full((window.days, len(levels)), np.nan)
    for batch in table.records("date", []):
        if "account" in table:
            names, indices = series_names(batch)
            wanted = window.series, window.series._replace(currency="")
            batch = batch.where(np.array([series_of(name) in wanted for name in names])[indices])
        days = dates.read(batch, "date")[0] - to_day(window.first)
        values = np.stack([numbers.floats(batch, column) for column in columns], axis=1)
        for at in np.flatnonzero((days >= 0) & (days < window.days)).tolist():
            if np.abs(quantiles[days[at]] - values[at]).max() > 0:
                raise batch.error(at, "date", "is forecast differently by an earlier row")
            quantiles[days[at]] = values[at]
    if (missing := np.isnan(quantiles).any(axis=1)).any():
        day = np.datetime64(window.first) + int(missing.argmax())
        raise InputError(f"{table.name}: no forecast for {window.series.account} on {day}")
    return Native(Path(table.name).name, levels, quantiles)
