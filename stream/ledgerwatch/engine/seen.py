"""The fingerprints of the lines counted on each day that can still be restated."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.store import Store

Fingerprints = NDArray[np.uint64]
_SMALL_RECORD = 512


class Seen:
    def __init__(self, store: Store) -> None:
        self._table = store.table("seen", np.ndarray)
        self._records = Counter(day for day, _ in self._table.keys())  # noqa: SIM118
        self._sorted: dict[int, list[Fingerprints]] = {}
        """For days in use: a few sorted arrays, largest first."""

    def admit(self, rows: Rows) -> NDArray[np.bool_]:
        """Which lines are new, remembering them. Of equal lines, the first is."""
        new = np.asarray(rows["fingerprint"] == 0)
        for day in np.unique(rows["day"]).tolist():
            places = np.flatnonzero((rows["day"] == day) & (rows["fingerprint"] != 0))
            prints, firsts = np.unique(rows["fingerprint"][places], return_index=True)
            for known in self._arrays(day):
                unseen = known.take(np.searchsorted(known, prints), mode="clip") != prints
                prints, firsts = prints[unseen], firsts[unseen]
            if len(prints):
                new[places[firsts]] = True
                self._remember(day, prints)
        return new

    def forget_before(self, day: int, closed: int) -> None:
        self._table.delete_before(day)
        self._records = Counter({kept: count for kept, count in self._records.items() if kept >= day})
        self._sorted = {kept: arrays for kept, arrays in self._sorted.items() if kept > closed}

    def _arrays(self, day: int) -> list[Fingerprints]:
        if day not in self._sorted:
            stored = [self._table[day, index] for index in range(self._records[day])]
            self._sorted[day] = [np.sort(np.concatenate(stored))] if stored else []
        return self._sorted[day]

    def _remember(self, day: int, prints: Fingerprints) -> None:
        # Merging arrays of like size keeps both lookups and inserts logarithmic.
        arrays, merged = self._arrays(day), prints
        while arrays and len(arrays[-1]) <= 4 * len(merged):
            merged = np.sort(np.concatenate([arrays.pop(), merged]), kind="stable")
        arrays.append(merged)

        last = (day, self._records[day] - 1)
        if len(prints) < _SMALL_RECORD and last in self._table and len(self._table[last]) < _SMALL_RECORD:
            self._table[last] = np.concatenate([self._table[last], prints])
        else:
            self._table[day, self._records[day]] = prints
            self._records[day] += 1
