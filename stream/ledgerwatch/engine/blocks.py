"""Arrays by series and by day, laid out so that a step writes little more than it changed.

Series are numbered as they appear. A block is BLOCK consecutive series, and a slot is a place in a block.
"""

from collections.abc import Iterator
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.state import Key, State

BLOCK = 512
"""Larger blocks close a day sooner, but a late line rewrites a whole block. Stored state depends on it."""
_MAX_UNPACKED = 128

Slots = NDArray[np.intp]


class SeriesIndex:
    """The names of one partition's series."""

    def __init__(self, state: State, limit: int) -> None:
        self._limit, self._table = limit, state.table("names", list[str])
        self.names = [name for key in self._table for name in self._table[key]]
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self._saved = len(self.names)
        self._latest: tuple[list[str], NDArray[np.int32]] = [], np.zeros(0, np.int32)

    @property
    def blocks(self) -> range:
        return range(-(-len(self.names) // BLOCK))

    def number(self, names: list[str]) -> NDArray[np.int32]:
        """Each name's number, adding new ones. -1 for those past the limit."""
        if names is self._latest[0]:  # A batch is numbered when it is admitted, and again when it is added.
            return self._latest[1]
        numbers = np.fromiter(map(self._numbers.get, names, repeat(-1)), np.int32, len(names))
        room = max(0, self._limit - len(self.names))
        for index in np.flatnonzero(numbers < 0)[:room].tolist():
            numbers[index] = self._numbers[names[index]] = len(self.names)
            self.names.append(names[index])
        self._latest = names, numbers
        return numbers

    def named(self, block: int, slots: Slots) -> list[str]:
        return [self.names[number] for number in (block * BLOCK + slots).tolist()]

    def save(self) -> None:
        if self._saved < len(self.names):
            for block in self.blocks[self._saved // BLOCK :]:
                self._table[block,] = self.names[block * BLOCK : (block + 1) * BLOCK]
            self._saved = len(self.names)


def by_block(numbers: NDArray[np.int32]) -> Iterator[tuple[int, NDArray[np.intp], Slots]]:
    """Each block, with the positions of its series among `numbers` and their slots. It skips -1."""
    for block in np.unique(numbers[numbers >= 0] // BLOCK).tolist():
        positions = np.flatnonzero(numbers // BLOCK == block)
        yield block, positions, (numbers[positions] % BLOCK).astype(np.intp)


class BlockStore:
    """One row for each slot, keyed by block or by day and block. Blocks stay packed until they are needed."""

    def __init__(self, state: State, name: str, blank: Rows) -> None:
        """`blank` is the one row that stands wherever nothing has been written."""
        self._table, self._blank = state.table(name, np.ndarray), np.tile(blank, BLOCK)
        self._unpacked: dict[Key, Rows] = {}
        self._written: set[Key] = set()

    def read(self, *key: int) -> Rows:
        """Like `write`'s result, it is valid until the next `release` or `save`."""
        rows = self._load(key).view()
        rows.flags.writeable = False
        return rows

    def write(self, *key: int) -> Rows:
        self._written.add(key)
        return self._load(key)

    def days(self) -> set[int]:
        return {key[0] for key in (*self._table, *self._written)}

    def release(self) -> None:
        """Packs blocks again if many are unpacked."""
        if len(self._unpacked) > _MAX_UNPACKED:
            self.save()

    def forget_before(self, day: int) -> None:
        for key in [key for key in self._unpacked if key[0] < day]:
            del self._unpacked[key]
            self._written.discard(key)
        self._table.delete_before(day)

    def save(self) -> None:
        for key in self._written:
            self._table[key] = self._unpacked[key]
        self._written.clear()
        self._unpacked.clear()

    def _blank_block(self) -> Rows:
        return self._blank.view(np.uint8).copy().view(self._blank.dtype)  # far quicker than field by field

    def _load(self, key: Key) -> Rows:
        if key not in self._unpacked:
            self._unpacked[key] = self._table.get(key, self._blank_block)
        return self._unpacked[key]
