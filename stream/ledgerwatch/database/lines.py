"""Reads lines. Each function leaves out reversals and the lines that they cancel."""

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


def of_series(connection: Connection, number: int, first: int, last: int) -> Lines:
    """By day, and then as they came. `number` is the id of the series, and both days are included."""

    def own(block: pa.Table) -> pa.Table:
        start, end = np.searchsorted(block["series"].to_numpy(), [number, number + 1]).tolist()
        return block.slice(start, end - start)

    within = (line_blocks.c.first_series <= number) & (line_blocks.c.last_series >= number)
    return _read(connection, line_blocks.c.day.between(first, last) & within, own)


def of_days(connection: Connection, first: int, last: int) -> Lines:
    """Of every account."""
    return _read(connection, line_blocks.c.day.between(first, last), lambda block: block)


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


def count(connection: Connection, day: int) -> int:
    """How many rows a day's blocks hold, reversals and all: what it costs to read the day."""
    return connection.scalar(select(func.sum(line_blocks.c.lines)).where(line_blocks.c.day == day)) or 0


def _read(connection: Connection, chosen: ColumnElement[bool], cut: Callable[[pa.Table], pa.Table]) -> Lines:
    columns = line_blocks.c
    found = connection.execute(select(columns.day, columns.batch, columns.arrow).where(chosen))
    parts = [((day, batch), cut(blocks.decode(arrow))) for day, batch, arrow in found]
    if not any(len(part) for _, part in parts):
        return Lines.none()
    table = blocks.concatenate(part for _, part in sorted(parts, key=itemgetter(0)))
    rows, details = blocks.to_rows(table), blocks.details(table)
    standing = _standing(rows, details)
    used, rows["series"] = np.unique(rows["series"], return_inverse=True)
    known = series.named(connection, used.tolist())
    lines = Lines([series_name(*known[number]) for number in used.tolist()], rows, details)
    return lines if standing.all() else lines.take(standing)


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
