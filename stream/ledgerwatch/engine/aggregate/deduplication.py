"""The fingerprints of the lines counted on each day that can still be restated."""

from dataclasses import dataclass
from itertools import count, pairwise, takewhile

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.lines import ADD, PRESUME, REMEMBER, Lines, Rows
from ledgerwatch.engine.state import State

Fingerprints = NDArray[np.uint64]
_SMALL_RECORD = 512


class _Day:
    def __init__(self, stored: list[Fingerprints]) -> None:
        self.records = len(stored)
        self.arrays = [np.sort(np.concatenate(stored))] if stored else []
        """A few sorted arrays, largest first."""


@dataclass(frozen=True)
class Admitted:
    lines: Lines
    """What changes a total: each has the action ADD or REVERSE."""
    counted: int
    duplicates: int
    refused: list[tuple[int, str, str]]
    """Each line's position among those given, with a code and a reason."""


class Deduplication:
    def __init__(self, state: State) -> None:
        self._table = state.table("seen", np.ndarray)
        self._in_use: dict[int, _Day] = {}

    def admit(self, lines: Lines) -> Admitted:
        """Gives each line its one outcome, whatever batches the lines come in."""
        actions = lines.rows["action"]
        read = (actions != REMEMBER) & (actions != PRESUME)
        new = np.flatnonzero(self._new(lines.rows) & (actions != REMEMBER))
        rows = lines.rows.take(new)
        rows["action"][~read[new]] = ADD
        details = {name: column.take(new) for name, column in lines.details.items()}
        counted = int(read[new].sum())
        return Admitted(Lines(lines.names, rows, details), counted, int(read.sum()) - counted, [])

    def _new(self, rows: Rows) -> NDArray[np.bool_]:
        """Which lines are new, remembering them. Of equal lines, the first is."""
        new = np.asarray(rows["fingerprint"] == 0)
        places = np.flatnonzero(~new)
        places = places[np.argsort(rows["day"][places], kind="stable")]
        days, of_places = rows["day"][places], rows["fingerprint"][places]
        for start, stop in pairwise(np.flatnonzero(np.diff(days, prepend=-1, append=-1)).tolist()):
            day = int(days[start])
            prints, firsts = np.unique(of_places[start:stop], return_index=True)
            for known in self._day(day).arrays:
                unseen = known.take(np.searchsorted(known, prints), mode="clip") != prints
                prints, firsts = prints[unseen], firsts[unseen]
            if len(prints):
                new[places[start + firsts]] = True
                self._remember(day, prints)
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

    def _remember(self, day: int, prints: Fingerprints) -> None:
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
