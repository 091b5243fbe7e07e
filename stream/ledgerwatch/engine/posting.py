"""Posts lines to the book. Those of open days wait in a queue, since posting in bulk is far cheaper."""

from collections.abc import Iterator
from itertools import pairwise

import msgspec
import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine import cells
from ledgerwatch.engine.book import BLOCK, Book
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.state import State

_MAX_QUEUED_BATCHES = 256


class Batch(msgspec.Struct, frozen=True):
    rows: Rows
    """Of dtype LINE, with the book's series numbers."""
    late: Rows
    """For each line, how many days had closed, its own included, when it was posted."""

    def take(self, places: NDArray[np.intp]) -> "Batch":
        return Batch(self.rows.take(places), self.late[places])


def post(book: Book, batch: Batch) -> Iterator[tuple[int, int, NDArray[np.intp]]]:
    """Yields each page that it changes, as block, day and slots, in that order."""
    series = batch.rows["series"].astype(np.int64)
    keys = (series // BLOCK << 32) + batch.rows["day"].astype(np.int64) * BLOCK + series % BLOCK
    order = np.argsort(keys)
    keys = keys[order]
    edges = np.flatnonzero(np.diff(keys // BLOCK, prepend=-1, append=-1))
    for start, stop in pairwise(edges.tolist()):
        block, day = int(keys[start] >> 32), int(keys[start] & 0xFFFFFFFF) // BLOCK
        part, slots = batch.take(order[start:stop]), keys[start:stop] % BLOCK
        yield block, day, cells.add(book.page(day, block, write=True), slots, part.rows, part.late)


class Queue:
    def __init__(self, state: State, book: Book) -> None:
        self._book, self._table = book, state.table("queue", Batch)
        self._batches = [self._table[key] for key in self._table]

    def add(self, batch: Batch) -> None:
        self._batches.append(batch)
        lines = sum(len(each.rows) for each in self._batches)
        # Posting rewrites a page for every block, so a larger book waits for more lines.
        if lines > 50_000 + 12 * len(self._book.names) or len(self._batches) >= _MAX_QUEUED_BATCHES:
            self.post()

    def post(self) -> None:
        batches, self._batches = self._batches, []
        if not batches:
            return
        rows = np.concatenate([batch.rows.view(np.uint8) for batch in batches]).view(batches[0].rows.dtype)
        for _ in post(self._book, Batch(rows, np.concatenate([batch.late for batch in batches]))):
            self._book.release()
        for key in self._table:
            self._table.delete(key)

    def save(self) -> None:
        """Lines that were posted within their own step are never stored."""
        for index in range(len(self._table), len(self._batches)):
            self._table[index,] = self._batches[index]
