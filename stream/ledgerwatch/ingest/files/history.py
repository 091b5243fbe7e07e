"""Reads a history, from one file or many, as lines for the engine."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from ledgerwatch.engine.days import Days
from ledgerwatch.ingest.files.history_file import HistoryFile, left_out
from ledgerwatch.ingest.files.history_rows import HistoryRows
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.overlap import combine, history_paths
from ledgerwatch.ingest.files.refusals import CutOff
from ledgerwatch.ingest.files.table import Tabular
from ledgerwatch.wording import listed
from ledgerwatch_models.errors import InputError

__all__ = ["CutOff", "Exports", "HistoryFile", "NoRows", "left_out", "read_history"]

Exports = Tabular | Sequence[Path | str]  # a table, a folder, or several files and folders


class NoRows(InputError):
    """A header and nothing else."""


def read_history(
    source: Exports,
    options: FileOptions,
    days: Days,
    today: date | None = None,
    on_rows: Callable[[int], object] = lambda rows: None,
    optional: Collection[str] = (),
) -> HistoryFile:
    """`on_rows` hears of each batch. A column that the options name must be in some file, or `optional`."""
    source = [source] if isinstance(source, Path | str) else source
    tables: Sequence[Tabular] = history_paths(source) if isinstance(source, Sequence) else [source]
    if not tables:
        raise InputError(f"no exports in {', '.join(map(str, source))}")
    files, lacking = [], []
    for table in tables:
        rows, chunks = HistoryRows(table, options, days, today), []
        name, header = rows.table.name, rows.table.grid.header
        lacking.append(rows.lacking - set(optional))
        if absent := rows.lacking & {*options.keep} or (table is tables[-1] and set.intersection(*lacking)):
            raise InputError(f"{name}: no column called {listed(absent)}. It has {listed(header)}")
        for lines in rows:
            chunks.append(lines)
            on_rows(len(lines))
        renumbers = rows.table.export.get("renumbers", False)
        files.append(HistoryFile(name, chunks, rows.rejected, rows.remarks, renumbers=renumbers))
    if not (file := combine(files, options, days)).chunks:
        reasons = left_out(file.rejected) + [remark for remark in file.remarks if remark.startswith("Left")]
        raise (InputError if reasons else NoRows)(" ".join([f"{file.name}: no transactions.", *reasons]))
    return replace(file, renumbers=all(one.renumbers for one in files))
