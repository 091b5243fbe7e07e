"""Reads a history, from one file or many, as lines for the engine."""

from collections.abc import Callable, Collection, Sequence
from datetime import date
from pathlib import Path

from ledgerwatch.engine.days import Days
from ledgerwatch.ingest.files.history_file import HistoryFile, left_out
from ledgerwatch.ingest.files.history_rows import HistoryRows
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.overlap import combine, history_paths
from ledgerwatch.ingest.files.table import Tabular
from ledgerwatch.wording import listed
from ledgerwatch_models.errors import InputError

__all__ = ["Exports", "HistoryFile", "left_out", "read_history"]

Exports = Tabular | Sequence[Path | str]
"""A table, a folder, or several files and folders."""


def read_history(
    source: Exports,
    options: FileOptions,
    days: Days,
    today: date | None = None,
    on_rows: Callable[[int], object] = lambda rows: None,
    optional: Collection[str] = (),
) -> HistoryFile:
    """Raises InputError at the first value that cannot be read. `on_rows` hears of each batch.

    A column that the options name must be in one of the files, or in `optional`.
    """
    source = [source] if isinstance(source, Path | str) else source
    tables: Sequence[Tabular] = history_paths(source) if isinstance(source, Sequence) else [source]
    if not tables:
        raise InputError(f"no exports in {', '.join(map(str, source))}")
    files, lacking = [], []
    for table in tables:
        rows, chunks = HistoryRows(table, options, days, today), []
        lacking.append(rows.lacking)
        if table is tables[-1] and (absent := set.intersection(*lacking) - set(optional)):
            raise InputError(
                f"{rows.table.name}: no column called {listed(absent)}. It has {listed(rows.table.grid.header)}"
            )
        for lines in rows:
            chunks.append(lines)
            on_rows(len(lines))
        files.append(HistoryFile(rows.table.name, chunks, rows.rejected, rows.remarks))
    file = combine(files, options, days)
    if not file.chunks:
        raise InputError(
            " ".join([f"{file.name}: no transactions.", *left_out(file.rejected), *file.remarks])
        )
    return file
