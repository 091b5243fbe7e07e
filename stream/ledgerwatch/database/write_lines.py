"""Stores lines in blocks, and merges the small batches that a quiet feed leaves."""

import time
from collections.abc import Sequence
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np
import pyarrow as pa
from sqlalchemy import Connection, delete, func, select

from ledgerwatch.database import blocks, bulk, marks
from ledgerwatch.database.schema import block_terms, line_blocks
from ledgerwatch.database.share import Share

BLOCK_LINES = 4096
MERGED_BATCHES = 16
"""A day's batches are merged this many at a time, or more."""
MERGED_LINES = 250_000
"""No merge holds more lines than this in memory."""
SMALL_BATCH = 2 * BLOCK_LINES

Batches = list[tuple[int, int]]
"""A day's batches in the order in which they came: the number and size of each."""


def add(connection: Connection, share: Share, table: pa.Table) -> None:
    """Each day's lines become one new batch. They say when they were stored, for a sign-off to go by."""
    now = max(time.time_ns() // 10**6, (marks.read(connection, marks.LINES_STORED) or 0) + 1)
    marks.write(connection, marks.LINES_STORED, now)
    table = table.append_column("stored", [np.full(len(table), now)])
    stored = _batches(connection, share, np.unique(table["day"].to_numpy()).tolist())
    numbers = {day: batches[-1][0] + 1 if batches else share.first_batch for day, batches in stored.items()}
    for day, size in _insert(connection, table, numbers).items():
        _merge(connection, day, due([*stored[day], (numbers[day], size)]))


def due(batches: Batches) -> Batches:
    """The latest batches, once they are many and far outweigh the first of them.

    So a line is rewritten a few times at most, and a day never has more than a few dozen batches.
    """
    later, start = 0, len(batches)
    for at in reversed(range(len(batches))):
        size = batches[at][1]
        if size + later > MERGED_LINES:
            break
        if len(batches) - at >= MERGED_BATCHES and 4 * size <= later:
            start = at
        later += size
    return batches[start:]


def tidy(connection: Connection, share: Share, day: int) -> None:
    """Once a day has closed, few more lines will come, so its neighbouring small batches are merged."""
    batches = _batches(connection, share, [day])[day]
    for small, neighbours in groupby(batches, lambda batch: batch[1] < SMALL_BATCH):
        if small:
            _merge(connection, day, list(neighbours))


def _batches(connection: Connection, share: Share, days: Sequence[int]) -> dict[int, Batches]:
    day, batch = line_blocks.c.day, line_blocks.c.batch
    sizes = select(day, batch, func.sum(line_blocks.c.lines)).where(day.in_(days), share.has_batch(batch))
    rows = connection.execute(sizes.group_by(day, batch).order_by(day, batch))
    found = {one: [(number, size) for _, number, size in own] for one, own in groupby(rows, itemgetter(0))}
    return {one: found.get(one, []) for one in days}


def _merge(connection: Connection, day: int, batches: Batches) -> None:
    """Only neighbours are merged, so that a reversal stays after the line that it cancels."""
    if len(batches) < 2:
        return
    first, last = batches[0][0], batches[-1][0]
    chosen = (line_blocks.c.day == day) & line_blocks.c.batch.between(first, last)
    stored = connection.execute(select(line_blocks.c.batch, line_blocks.c.arrow).where(chosen))
    table = blocks.concatenate(blocks.decode(arrow) for _, arrow in sorted(stored, key=itemgetter(0)))
    connection.execute(delete(line_blocks).where(chosen))
    connection.execute(
        delete(block_terms).where(block_terms.c.day == day, block_terms.c.batch.between(first, last))
    )
    _insert(connection, table, {day: first})


def _insert(connection: Connection, table: pa.Table, numbers: dict[int, int]) -> dict[int, int]:
    """Returns how many lines each day got."""
    keys = table["day"].to_numpy().astype(np.int64) << 32 | table["series"].to_numpy()
    order = np.argsort(keys, kind="stable")
    table, keys = table.combine_chunks().take(order), keys[order]
    days, series = keys >> 32, keys & 0xFFFFFFFF
    # A block ends with a whole series, so one batch has one block for each series.
    full = np.searchsorted(keys, keys[BLOCK_LINES::BLOCK_LINES], side="right")
    cuts = np.unique(np.concatenate([[0], np.flatnonzero(np.diff(days)) + 1, full, [len(keys)]]))
    starts, ends = cuts[:-1], cuts[1:]
    columns: bulk.Columns = {
        "day": days[starts],
        "batch": np.array([numbers[day] for day in days[starts].tolist()]),
        "first_series": series[starts],
        "last_series": series[ends - 1],
        "lines": ends - starts,
        "arrow": [blocks.encode(table.slice(start, end - start)) for start, end in pairwise(cuts.tolist())],
    }
    bulk.insert(connection, line_blocks, columns)
    distinct, sizes = np.unique(days, return_counts=True)
    return dict(zip(distinct.tolist(), sizes.tolist(), strict=True))
