"""Reads one series' forecast from any model, on whatever quantiles the file has."""

import re
from pathlib import Path

import numpy as np

from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.side_file import SideFile
from ledgerwatch.ingest.files.table import Table, Tabular
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.scenarios.by_hand import Native, Window


def read_quantiles(source: Tabular, options: FileOptions, window: Window) -> Native:
    """Columns are `date` and any of `q0.1`, `q0.25` and so on. `account` and `currency` are optional."""
    header = Table(source, Layout("forecast", (("date",),)), options).grid.header
    columns = sorted(name for cell in header if re.fullmatch(r"q0\.\d*[1-9]0*", name := cell.strip().lower()))
    table = SideFile(source, Layout("forecast", (("date",),), ("account", "currency", *columns)), options)
    levels = tuple(float(column[1:]) for column in columns)
    if not levels or len(set(levels)) < len(levels):
        raise InputError(f"{table.name}: needs one column for each quantile, named like q0.1, q0.5 and q0.9")
    quantiles = np.full((window.days, len(levels)), np.nan)
    for batch in table.records("date"):
        if "account" in table:
            wanted = window.series, window.series._replace(currency="")
            batch = batch.where(np.array([series in wanted for series in table.series(batch)]))
        days = np.array([(day - window.first).days for day in table.dates(batch, "date")], int)
        values = np.stack([table.numbers.floats(batch, column) for column in columns], axis=1)
        for at in np.flatnonzero((days >= 0) & (days < window.days)).tolist():
            if np.abs(quantiles[days[at]] - values[at]).max() > 0:
                raise batch.error(at, "date", "is forecast differently by an earlier row")
            quantiles[days[at]] = values[at]
    if (missing := np.isnan(quantiles).any(axis=1)).any():
        day = np.datetime64(window.first) + int(missing.argmax())
        raise InputError(f"{table.name}: no forecast for {window.series.account} on {day}")
    return Native(Path(table.name).name, levels, quantiles)
