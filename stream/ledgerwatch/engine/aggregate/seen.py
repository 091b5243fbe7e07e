"""Fingerprints of counted lines, by day: a second amount under one id, and all that format 1 remembered."""

from collections.abc import Iterator
from itertools import count, takewhile

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.hash_index import Hashes, Ints
from ledgerwatch.engine.keyed_rows import runs
from ledgerwatch.engine.state import State

Mask = NDArray[np.bool_]
_SMALL_RECORD = 512


class _Day:
    def __init__(self, stored: list[Hashes]) -> None:
        self.records = len(stored)
        self.arrays = [np.sort(np.concatenate(stored))] if stored else []
        """A few sorted arrays, largest first."""

    def holds(self, prints: Hashes) -> Mask:
        found = np.zeros(len(prints), np.bool_)
        for known in self.arrays:
            found |= known.take(np.searchsorted(known, prints), mode="clip") == prints
        return found


class Seen:
    """The fingerprint 0 is never seen."""

    def __init__(self, state: State) -> None:
        self._table = state.table("seen", np.ndarray)
        self._in_use: dict[int, _Day] = {}

    def holds(self, days: NDArray[np.int32], prints: Hashes) -> Mask:
        found = np.zeros(len(prints), np.bool_)
        for day, places in _by_day(days, prints) if len(self._table) else ():
            found[places] = self._day(day).holds(prints[places])
        return found

    def add(self, days: NDArray[np.int32], prints: Hashes) -> Mask:
        """Which were new. Of equal ones, the first is."""
        new: Mask = prints == 0
        for day, places in _by_day(days, prints):
            distinct, firsts = np.unique(prints[places], return_index=True)
            if (unseen := ~self._day(day).holds(distinct)).any():
                new[places[firsts[unseen]]] = True
                self._remember(day, distinct[unseen])
        return new

    def forget_before(self, day: int) -> None:
        """Of the later days, only the packed form is kept until they get another line."""
        self._table.delete_before(day)
        self._in_use.clear()

    def _day(self, day: int) -> _Day:
        if day not in self._in_use:
            keys = takewhile(self._table.__contains__, ((day, index) for index in count()))
            self._in_use[day] = _Day([self._table[key] for key in keys])
        return self._in_use[day]

    def _remember(self, day: int, prints: Hashes) -> None:
        # Merging arrays of like size keeps both lookups and inserts logarithmic.
        known, merged = self._day(day), prints
        while known.arrays and len(known.arrays[-1]) <= 4 * len(merged):
            merged = np.sort(np.concatenate([known.arrays.pop(), merged]), kind="stable")
        known.arrays.append(merged)

        last = (day, known.records - 1)
        if len(prints) < _SMALL_RECORD and last in self._table and len(self._table[last]) < _SMALL_RECORD:
            self._table[last] = np.concatenate([self._table[last], prints])
        else:
            self._table[day, known.records] = prints
            known.records += 1


def _by_day(days: NDArray[np.int32], prints: Hashes) -> Iterator[tuple[int, Ints]]:
    places = np.flatnonzero(prints)
    places = places[np.argsort(days[places], kind="stable")]
    for start, stop in runs(days[places]):
        yield int(days[places[start]]), places[start:stop]
