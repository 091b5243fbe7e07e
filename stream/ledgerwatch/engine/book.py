"""A judge's series and their days, laid out so that a step writes little more than it changed.

Series are numbered as they appear, in blocks. A page holds one block's cells for one day, and stays
packed until it is needed.
"""

from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.cells import CELL
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.state import State

BLOCK = 512
"""Larger blocks close a day sooner, but a late line rewrites a whole page. Stored state depends on it."""
NEVER = 2**30
_UNPACKED_PAGES = 128

SERIES = np.dtype(
    [
        ("first", "<i4"),  # its first day with a line
        ("watch", "<i4"),  # the first day to score
        ("cursor", "<i4"),  # the next day to score, or to pass as warming up
        ("covered", "<i4"),  # the last day with a forecast
        ("wanted", "<i4"),  # the day for which a forecast was last asked
        ("edition", "<u8"),
        ("delays", "u1", 2),  # as in `Forecasts`
        ("closing_from", "<i4"),  # the first day of the forecast month that takes the second delay
        ("scored_at", "<i4"),  # the day at whose close it was last scored
        ("alerted", "<i4"),  # the last day on which its alerts changed, or 0 once they are forgotten
        ("open", "?"),
    ]
)
_NEW = np.zeros(BLOCK, SERIES)
_NEW["first"] = _NEW["watch"] = _NEW["cursor"] = NEVER


class Book:
    def __init__(self, state: State, max_series: int) -> None:
        self._max_series = max_series
        self._names = state.table("names", list[str])
        self._series = state.table("series", np.ndarray)
        self._pages = state.table("page", np.ndarray)
        blocks = list(self._names)
        self.names = [name for key in blocks for name in self._names[key]]
        self.series: Rows = np.concatenate([_NEW[:0], *(self._series[key] for key in blocks)])
        """Whole blocks of SERIES. Add the block to `changed` after writing to it."""
        self.changed: set[int] = set()
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self._saved_names = len(self.names)
        self._unpacked: dict[tuple[int, int], Rows] = {}
        self._written: set[tuple[int, int]] = set()

    @property
    def blocks(self) -> range:
        return range(-(-len(self.names) // BLOCK))

    def block(self, block: int) -> Rows:
        return self.series[block * BLOCK : (block + 1) * BLOCK]

    def number(self, names: list[str]) -> NDArray[np.int32]:
        """Each name's number, adding new ones. -1 for those past the limit."""
        numbers = np.fromiter(map(self._numbers.get, names, repeat(-1)), np.int32, len(names))
        for index in np.flatnonzero(numbers < 0)[: max(0, self._max_series - len(self.names))].tolist():
            numbers[index] = self._numbers[names[index]] = len(self.names)
            self.names.append(names[index])
        while len(self.series) < len(self.names):
            self.series = np.concatenate([self.series, np.tile(_NEW, len(self.series) // BLOCK + 1)])
        return numbers

    def page(self, day: int, block: int, *, write: bool = False) -> Rows:
        """Valid until the next `release` or `save`."""
        key = (day, block)
        if key not in self._unpacked:
            self._unpacked[key] = self._pages.get(key, lambda: np.zeros(BLOCK, CELL))
        if write:
            self._written.add(key)
        return self._unpacked[key]

    def release(self) -> None:
        """Packs pages again if many are unpacked."""
        if len(self._unpacked) > _UNPACKED_PAGES:
            self._pack_pages()

    def forget_before(self, day: int) -> None:
        for key in [key for key in self._unpacked if key[0] < day]:
            del self._unpacked[key]
            self._written.discard(key)
        self._pages.delete_before(day)

    def save(self) -> None:
        self._pack_pages()
        if self._saved_names < len(self.names):
            for block in self.blocks[self._saved_names // BLOCK :]:
                self._names[block,] = self.names[block * BLOCK : (block + 1) * BLOCK]
                self.changed.add(block)
            self._saved_names = len(self.names)
        for block in self.changed:
            self._series[block,] = self.block(block)
        self.changed.clear()

    def _pack_pages(self) -> None:
        for key in self._written:
            self._pages[key] = self._unpacked[key]
        self._unpacked.clear()
        self._written.clear()
