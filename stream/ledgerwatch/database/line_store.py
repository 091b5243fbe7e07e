"""The stored lines as Polars frames, a few days at a time, so that years of them fit in memory."""

from collections.abc import Callable, Collection, Iterator

import polars as pl
import pyarrow as pa
from sqlalchemy import Connection, func, select

from ledgerwatch.database import blocks, bulk, series
from ledgerwatch.database.schema import line_blocks
from ledgerwatch.engine.books import frame
from ledgerwatch.engine.lines import REVERSE, Lines, series_name

LINES_AT_ONCE = 300_000
_LAST_DAY = 2**30


def read(
    connection: Connection,
    first: int = 0,
    last: int = _LAST_DAY,
    *,
    amounts: Collection[float] | None = None,
    where: pl.Expr | None = None,
) -> pl.DataFrame:
    """As `scan`, in one frame. `where` may use `.over(...)` within a day, such as a journal's."""
    parts = scan(connection, first, last, amounts=amounts)
    return frame.concatenate([part if where is None else part.filter(where) for part in parts])


def scan(
    connection: Connection, first: int = 0, last: int = _LAST_DAY, *, amounts: Collection[float] | None = None
) -> Iterator[pl.DataFrame]:
    """The lines that stand and are dated on these days, in whole days and in order of day.

    With `amounts`, only lines of those sizes on either side, which is far quicker than filtering frames.
    """
    sizes = None if amounts is None else pl.Series(list(amounts), dtype=pl.Float64).abs().round(6).implode()
    for days in _stretches(connection, first, last):
        table = _table(connection, days)
        if sizes is not None:
            table = table.filter(_sizes(table).is_in(sizes).to_arrow())
        if len(table):
            yield frame.standing(as_frame(connection, table))


def picked(connection: Connection, pick: Callable[[pl.DataFrame], pl.Series]) -> pl.DataFrame:
    """The standing lines that `pick` marks, and perhaps a few more, for far less than it costs to read all.

    It is shown whole days, the latest first, as `day`, `size`, `journal`, `counterparty` and `reference`.
    """
    parts = []
    for days in _stretches(connection, 0, _LAST_DAY, backwards=True):
        table = _table(connection, days)
        texts = {name: blocks.detail(table, name) for name in ("journal", "counterparty", "reference")}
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


def _table(connection: Connection, days: list[int]) -> pa.Table:
    columns = line_blocks.c
    query = select(columns.day, columns.batch, columns.arrow)
    stored = connection.execute(query.where(bulk.among(connection, columns.day, days))).all()
    stored = sorted(stored, key=lambda block: (block.day, block.batch))
    return blocks.concatenate(blocks.decode(block.arrow) for block in stored)


def _sizes(table: pa.Table) -> pl.Series:
    high, low = pl.Series(table["high"]), pl.Series(table["low"])
    return ((high * 1e12 + low) / 1e6).abs().round(6)


def _stretches(connection: Connection, first: int, last: int, backwards: bool = False) -> Iterator[list[int]]:
    day = line_blocks.c.day
    query = select(day, func.sum(line_blocks.c.lines)).where(day.between(first, last))
    days, count = [], 0
    for one, lines in connection.execute(
        query.group_by(day).order_by(day.desc() if backwards else day)
    ).all():
        days.append(one)
        count += lines
        if count >= LINES_AT_ONCE:
            yield days
            days, count = [], 0
    if days:
        yield days


def as_frame(connection: Connection, table: pa.Table) -> pl.DataFrame:
    rows, numbers = blocks.to_rows(table), table["series"].combine_chunks().dictionary_encode()
    rows["series"], used = numbers.indices.to_numpy(), numbers.dictionary.to_pylist()
    named = series.named(connection, used)
    lines = Lines([series_name(*named[number]) for number in used], rows, blocks.details(table))
    return frame.to_frame(lines, table["late"].to_numpy())
