"""Reads lines. Reversals and the lines that they cancel are left out, but by `stored`."""

from collections import defaultdict
from collections.abc import Callable, Collection
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import ColumnElement, Connection, func, select

from ledgerwatch.database import blocks, bulk, series
from ledgerwatch.database.schema import line_blocks
from ledgerwatch.engine.lines import REVERSE, Lines, Rows, series_name

Cut = Callable[[pa.Table], pa.Table]
"""Keeps the wanted rows of a block, so that the rest never pile up in memory."""


def of_series(connection: Connection, number: int, first: int, last: int) -> Lines:
    """By day, and then as they came. `number` is the id of the series, and both days are included."""

    def own(block: pa.Table) -> pa.Table:
        start, end = np.searchsorted(block["series"].to_numpy(), [number, number + 1]).tolist()
        return block.slice(start, end - start)

    within = (line_blocks.c.first_series <= number) & (line_blocks.c.last_series >= number)
    return _read(connection, line_blocks.c.day.between(first, last) & within, own)


def of_days(connection: Connection, first: int, last: int) -> Lines:
    """Of every account."""
    return _read(connection, line_blocks.c.day.between(first, last))


def of_journals(connection: Connection, journals: Collection[str], first: int, last: int) -> Lines:
    """Every side of these journals, as far as it is dated from `first` to `last`."""
    wanted = pa.array([journal for journal in journals if journal], pa.string())
    days, touched = line_blocks.c.day.between(first, last), set()
    for arrow in connection.scalars(select(line_blocks.c.arrow).where(days)) if len(wanted) else ():
        touched.update(blocks.series_with(arrow, "journal", wanted))
    if not touched:
        return Lines.none()
    # A reversal need not name the journal of the line that it cancels, so whole series are read.
    numbers, start = np.array(sorted(touched), np.int32), line_blocks.c.first_series
    ranges = connection.execute(select(start, line_blocks.c.last_series).where(days))
    starts = {low for low, high in ranges if ((numbers >= low) & (numbers <= high)).any()}
    chosen = days & bulk.among(connection, start, starts)
    found = _read(connection, chosen, lambda block: block.filter(np.isin(block["series"], numbers)))
    return found.take(pc.is_in(found.detail("journal"), wanted).to_numpy(zero_copy_only=False))


def with_lateness(connection: Connection, last: int, numbers: Collection[int] | None) -> tuple[Lines, Rows]:
    """Every line up to a day, of all series unless some are named, and `Counted.late` for each."""
    wanted = np.array(list(numbers or ()), np.int32)

    def own(block: pa.Table) -> pa.Table:
        return block if numbers is None else block.filter(np.isin(block["series"], wanted))

    table = stored(connection, line_blocks.c.day <= last, own)
    if table is None:
        return Lines.none(), np.zeros(0, np.int32)
    table = standing(table)
    return to_lines(connection, table), table["late"].to_numpy().astype(np.int32)


def count(connection: Connection, day: int, since: int | None = None) -> int:
    """How many rows the blocks of a day hold, or of all `since` another: what it costs to read them."""
    days = line_blocks.c.day.between(day if since is None else since, day)
    return connection.scalar(select(func.sum(line_blocks.c.lines)).where(days)) or 0


def standing(table: pa.Table) -> pa.Table:
    """Stored rows in their order, less reversals and the lines that they cancel."""
    if not (table["action"].to_numpy() == REVERSE).any():
        return table
    return table.filter(_standing(blocks.to_rows(table), blocks.details(table)))


def to_lines(connection: Connection, table: pa.Table) -> Lines:
    if not len(table):
        return Lines.none()
    rows = blocks.to_rows(table)
    numbers = table["series"].combine_chunks().dictionary_encode()
    rows["series"], used = numbers.indices.to_numpy(), numbers.dictionary.to_pylist()
    known = series.named(connection, used)
    return Lines([series_name(*known[number]) for number in used], rows, blocks.details(table))


def _read(connection: Connection, chosen: ColumnElement[bool], cut: Cut | None = None) -> Lines:
    table = stored(connection, chosen, cut)
    return Lines.none() if table is None else to_lines(connection, standing(table))


def stored(connection: Connection, chosen: ColumnElement[bool], cut: Cut | None = None) -> pa.Table | None:
    """The rows of the chosen blocks, reversals too, by day and then as they came. None if there are none."""
    columns = line_blocks.c
    query = select(columns.day, columns.batch, columns.arrow).where(chosen)
    parts = []
    for day, batch, arrow in connection.execute(query, execution_options={"yield_per": 64}):
        block = blocks.decode(arrow)
        parts.append(((day, batch), cut(block) if cut else block))
    if not any(len(part) for _, part in parts):
        return None
    return blocks.concatenate(part for _, part in sorted(parts, key=itemgetter(0)))


def _standing(rows: Rows, details: dict[str, pa.StringArray]) -> Rows:
    """Of the lines that a reversal fits, it cancels one with its own details, or else the earliest."""
    standing: Rows = rows["action"] != REVERSE
    suspects = np.flatnonzero(np.isin(rows["amount"][:, 1], rows["amount"][~standing, 1]))
    own = rows.take(suspects)
    keys = zip(own[["series", "day", "id"]].tolist(), map(tuple, own["amount"].tolist()), strict=True)
    texts = [column.take(suspects).to_pylist() for column in details.values()]
    earlier: defaultdict[object, dict[tuple[str, ...], list[int]]] = defaultdict(dict)
    for at, key, *described in zip(suspects.tolist(), keys, *texts, strict=True):
        alike, description = earlier[key], tuple(described)
        if standing[at]:
            alike.setdefault(description, []).append(at)
        elif alike:
            description = description if description in alike else next(iter(alike))
            standing[alike[description].pop(0)] = False
            if not alike[description]:
                del alike[description]
    return standing
