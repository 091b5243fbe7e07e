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
from ledgerwatch.ingest.files.reading import Reader
from ledgerwatch.ingest.files.stated_in_history import stated_by
from ledgerwatch.ingest.files.table import Tabular
from ledgerwatch.wording import listed
from ledgerwatch_models.errors import InputError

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
    lacking: list[set[str]] = []

    def check_columns(rows: HistoryRows) -> None:
        lacking.append(rows.lacking - set(optional))
        last = len(lacking) == len(tables)
        if absent := rows.lacking & {*options.keep} or (last and set.intersection(*lacking)):
            header = listed(rows.table.grid.header)
            raise InputError(f"{rows.table.name}: no column called {listed(absent)}. It has {header}")

    read = [Reader(table, options, days, today).read(check_columns, on_rows) for table in tables]
    if len({company for _, company in read} - {""}) > 1 and "entity" not in options.columns:
        apart = options.model_copy(update={"columns": options.columns | {"entity": "company name"}})
        return read_history(source, apart, days, today, optional=optional)
    files = [file for file, _ in read]
    if not (file := combine(files, options, days)).chunks:
        reasons = left_out(file.rejected) + [remark for remark in file.remarks if remark.startswith("Left")]
        raise (InputError if reasons else NoRows)(" ".join([f"{file.name}: no transactions.", *reasons]))
    accounts, balances = stated_by(files)
    return replace(file, accounts=accounts, balances=balances, renumbers=all(one.renumbers for one in files))
