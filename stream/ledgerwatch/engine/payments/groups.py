"""Looks back within groups of entries, such as one party's, with one sort for each grouping."""

import numpy as np
import polars as pl

from ledgerwatch.engine.books.keys import Ints, Mask

NONE = -1


class Groups:
    """The entries that agree in some columns. Each group keeps the order of the frame."""

    def __init__(self, entries: pl.DataFrame, *columns: str | pl.Expr) -> None:
        keys = entries.select(pl.struct(*columns).hash()).to_series()
        self._order = keys.to_frame("key").select(pl.arg_sort_by("key", maintain_order=True)).to_numpy()[:, 0]
        ordered = keys.to_numpy()[self._order]
        starts = np.flatnonzero(np.diff(ordered, prepend=~ordered[:1]))
        sizes = np.diff(starts, append=len(keys)).astype(np.int32)
        self._place = np.empty(len(keys), np.int32)
        self._place[self._order] = np.arange(len(keys), dtype=np.int32)
        self.before: Ints = self._place - starts.astype(np.int32).repeat(sizes)[self._place]
        """How many of its group come before each entry."""
        self.size: Ints = sizes.repeat(sizes)[self._place]

    @property
    def previous(self) -> Ints:
        """The row of the last of those, or NONE."""
        return np.where(self.before > 0, self._order[self._place - 1].astype(np.int32), NONE)

    def back(self, rows: Ints, steps: int) -> Ints:
        """The rows so many before these in their groups, or else the first of each."""
        return np.asarray(self._order[self._place[rows] - self.before[rows].clip(max=steps)])

    def count(self, marked: Mask, rows: Ints, latest: int = 2**30) -> Ints:
        """How many are marked among those before each of these rows, or among the `latest` of those."""
        running = np.concatenate([[0], marked[self._order].cumsum()])
        place = self._place[rows]
        return np.asarray(running[place] - running[place - self.before[rows].clip(max=latest)])
