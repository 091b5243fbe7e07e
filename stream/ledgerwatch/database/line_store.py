"""The stored lines as Polars frames, a few days at a time, so that years of them fit in memory."""

from collections.abc import Callable, Iterable, Iterator

import polars as pl
import pyarrow as pa
from sqlalchemy import Connection, func, select

from ledgerwatch.database import blocks, bulk
from ledgerwatch.database.lines import stored, to_lines
from ledgerwatch.database.schema import line_blocks
from ledgerwatch.engine.books import frame
from ledgerwatch.engine.lines import REVERSE

LINES_AT_ONCE = 300_000
_LAST_DAY = 2**30


def read(connection: Connection, first: int = 0, last: int = _LAST_DAY) -> pl.DataFrame:
    """As `scan`, in one frame."""
    return frame.concatenate(list(scan(connection, first, last)))


def scan(connection: Connection, first: int = 0, last: int = _LAST_DAY) -> Iterator[pl.DataFrame]:
    """The lines that stand and are dated on these days, in whole days and in order of day."""
    for table in _tables(connection, _stretches(connection, first, last)):
        yield frame.standing(as_frame(connection, table))


def picked(connection: Connection, pick: Callable[[pl.DataFrame], pl.Series]) -> pl.DataFrame:
    """The standing lines that `pick` marks, and perhaps a few more, for far less than it costs to read all.

    It is shown whole days, the latest first, as `day`, `size`, `journal`, `counterparty` and `reference`.
    """
    parts = []
    for table in _tables(connection, _stretches(connection, 0, _LAST_DAY, backwards=True)):
        texts = {name: blocks.text(table, name) for name in ("journal", "counterparty", "reference")}
        lines = pl.DataFrame({"day": table["day"], "size": _sizes(table), **texts})
        # A withdrawal need not name its line's party, so it comes with every line that it might take back.
        withdrawn = lines["size"].filter(pl.Series(table["action"]) == REVERSE)
        table = table.filter((pick(lines) | lines["size"].is_in(withdrawn.implode())).to_arrow())
        if len(table):
            parts.append(frame.standing(as_frame(connection, table)))
    return frame.concatenate(parts[::-1])


def last_day(connection: Connection) -> int | None:
    day: int | None = connection.scalar(select(func.max(line_blocks.c.day)))
    return day


def _tables(connection: Connection, stretches: Iterable[list[int]]) -> Iterator[pa.Table]:
    for days in stretches:
        if (table := stored(connection, bulk.among(connection, line_blocks.c.day, days))) is not None:
            yield table


def _sizes(table: pa.Table) -> pl.Series:
    high, low = pl.Series(table["high"]), pl.Series(table["low"])
    return ((high * 1e12 + low) / 1e6).abs().round(6)


def _stretches(connection: Connection, first: int, last: int, backwards: bool = False) -> Iterator[list[int]]:
    day = line_blocks.c.day
    query = select(day, func.sum(line_blocks.c.lines)).where(day.between(first, last))
    query = query.group_by(day).order_by(day.desc() if backwards else day)
    days, count = [], 0
    for one, lines in connection.execute(query).all():
        days.append(one)
        count += lines
        if count >= LINES_AT_ONCE:
            yield days
            days, count = [], 0
    if days:
        yield days


def as_frame(connection: Connection, table: pa.Table) -> pl.DataFrame:
    return frame.to_frame(to_lines(connection, table), table["late"].to_numpy())
