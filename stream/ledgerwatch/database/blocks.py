"""Lines as they are stored: compressed Arrow streams of a few thousand each."""

from collections.abc import Iterable

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ledgerwatch.engine.lines import LINE, Lines, Rows

_NUMBERS = ("series", "day", "time", "place", "action")
_DETAIL = "detail:"
"""Starts the name of a detail's column, since a user's dimension may have any name."""
_ID = pa.binary(LINE["id"].itemsize)
_WRITE = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_READ = pa.ipc.IpcReadOptions(use_threads=False)


def to_table(lines: Lines, ids: NDArray[np.int32], late: Rows) -> pa.Table:
    """`ids` are those of the lines' names. Fingerprints have done their work, and are left out."""
    rows = lines.rows
    columns = {name: rows[name] for name in _NUMBERS} | {"series": ids[rows["series"]]}
    columns |= {"high": rows["amount"][:, 0], "low": rows["amount"][:, 1], "late": late.astype(np.uint16)}
    identifiers = pa.Array.from_buffers(_ID, len(rows), [None, pa.py_buffer(rows["id"].copy())])
    details = {_DETAIL + name: column for name, column in lines.details.items()}
    return pa.table(columns | {"id": identifiers} | details)


def to_rows(table: pa.Table) -> Rows:
    """Of dtype LINE, but `series` holds the database's ids."""
    rows = np.zeros(len(table), LINE)
    for name in _NUMBERS:
        rows[name] = table[name].to_numpy()
    rows["amount"][:, 0], rows["amount"][:, 1] = table["high"].to_numpy(), table["low"].to_numpy()
    identifiers = table["id"].combine_chunks()
    rows["id"] = np.frombuffer(identifiers.buffers()[1], LINE["id"])[identifiers.offset :][: len(rows)]
    return rows


def details(table: pa.Table) -> dict[str, pa.StringArray]:
    return {name: table[_DETAIL + name].combine_chunks().fill_null("") for name in detail_names(table)}


def detail_names(table: pa.Table) -> list[str]:
    return [name.removeprefix(_DETAIL) for name in table.column_names if name.startswith(_DETAIL)]


def text(table: pa.Table, detail: str) -> pl.Series:
    """Blank where a line lacks it."""
    if _DETAIL + detail not in table.column_names:
        return pl.repeat("", len(table), eager=True)
    return pl.Series(table[_DETAIL + detail].fill_null(""))


def series_with(block: bytes, detail: str, values: pa.StringArray) -> list[int]:
    """Of the lines whose `detail` is one of these. Only those two columns are unpacked."""
    schema = pa.ipc.read_schema(pa.py_buffer(block))
    if (at := schema.get_field_index(_DETAIL + detail)) < 0:
        return []
    both = pa.ipc.IpcReadOptions(use_threads=False, included_fields=[schema.get_field_index("series"), at])
    table = pa.ipc.open_stream(block, options=both).read_all()
    return list(table["series"].filter(pc.is_in(table[_DETAIL + detail], values)).to_pylist())


def concatenate(tables: Iterable[pa.Table]) -> pa.Table:
    """A detail that only some have is null in the others. Older blocks hold `late` in one byte."""
    return pa.concat_tables(tables, promote_options="permissive")


def encode(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=_WRITE) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def decode(block: bytes) -> pa.Table:
    return pa.ipc.open_stream(block, options=_READ).read_all()
