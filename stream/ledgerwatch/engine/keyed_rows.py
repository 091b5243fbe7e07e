"""Millions of small rows in a stage's state, each found by a 64-bit hash until its day is forgotten."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.state import Key, State

Hashes = NDArray[np.uint64]
Ints = NDArray[np.intp]
Columns = dict[str, np.ndarray]  # type: ignore[type-arg]

KEYED = [("key", "<u8"), ("until", "<i4")]
"""The fields that every row has. `until` is the last day on which it is needed."""
_RECORD_ROWS, _SMALL_RECORD = 2048, 256
_NUMBER = np.uint64(2**24 - 1)
"""The bits of an index entry that hold a record's number. The others are those of a row's key."""


class KeyedRows:
    """Rows are only appended, to packed records filed by day, so a step saves little more than it added.

    Beside them stands an index of 8 bytes a row, which says in which records a key may be.
    """

    def __init__(self, state: State, name: str, dtype: np.dtype[Any]) -> None:
        self._table, self._dtype = state.table(name, Columns), dtype
        self._build_index()

    def find(self, keys: Hashes) -> tuple[Ints, Rows]:
        """Which of the sorted, distinct `keys` are known, and the newest row of each."""
        missing = np.ones(len(keys), np.bool_)
        positions, parts = [np.zeros(0, np.intp)], [np.zeros(0, self._dtype)]
        for record, asked in self._candidates(keys):
            if len(asked := asked[missing[asked]]):
                columns = self._table[record]
                order = np.argsort(columns["key"], kind="stable")
                at = order[np.searchsorted(columns["key"], keys[asked], "right", order) - 1]
                found = columns["key"][at] == keys[asked]
                rows = np.zeros(found.sum(), self._dtype)
                rows["until"] = record[0]
                for field, column in columns.items():
                    rows[field] = column[at[found]]
                missing[asked[found]] = False
                positions.append(asked[found])
                parts.append(rows)
        return np.concatenate(positions), np.concatenate(parts)

    def add(self, rows: Rows) -> None:
        """A row that supersedes another must be kept at least as long."""
        if not len(rows):
            return
        if len(self._records) + len(rows) > _NUMBER:
            self._build_index()
        rows = rows.take(np.argsort(rows["until"], kind="stable")) if np.ptp(rows["until"]) else rows
        entries = rows["key"] & ~_NUMBER
        for first, last in runs(rows["until"]):
            for start in range(first, last, _RECORD_ROWS):
                part = slice(start, min(start + _RECORD_ROWS, last))
                entries[part] |= np.uint64(self._append(rows[part]))
        # Merging arrays of like size keeps both lookups and inserts logarithmic.
        while self._index and len(self._index[-1]) <= 4 * len(entries):
            entries = np.concatenate([self._index.pop(), entries])
        entries.sort(kind="stable")
        self._index.append(entries)

    def forget_before(self, day: int) -> None:
        self._table.delete_before(day)
        for old in [old for old in self._rows if old < day]:
            del self._rows[old], self._last[old]
        if 2 * sum(map(len, self._index)) > 3 * self._rows.total():
            self._build_index()

    def _build_index(self) -> None:
        self._records: list[Key] = list(self._table)
        """By number: a day, and a place among that day's records."""
        self._last = {day: number for number, (day, _) in enumerate(self._records)}
        self._rows: Counter[int] = Counter()
        self._index: list[Hashes] = []
        """A few sorted arrays, largest first."""
        parts = []
        for number, record in enumerate(self._records):
            parts.append(self._table[record]["key"] & ~_NUMBER | np.uint64(number))
            self._rows[record[0]] += len(parts[-1])
        if parts:
            self._index.append(np.concatenate(parts))
            self._index[0].sort()

    def _candidates(self, keys: Hashes) -> Iterator[tuple[Key, Ints]]:
        """Each record that may hold some of the keys, newest first, with their positions."""
        lowest = keys & ~_NUMBER
        positions, numbers = [np.zeros(0, np.intp)], [np.zeros(0, np.uint64)]
        for entries in self._index:
            starts = np.searchsorted(entries, lowest)
            hits = np.flatnonzero(entries.take(starts, mode="clip") & ~_NUMBER == lowest)
            counts = np.searchsorted(entries, keys[hits] | _NUMBER, "right") - starts[hits]
            positions.append(np.repeat(hits, counts))
            numbers.append(entries[np.repeat(starts[hits], counts) + ranks(counts)] & _NUMBER)
        order = np.argsort(of_hits := np.concatenate(numbers))
        asked, of_hits = np.concatenate(positions)[order], of_hits[order]
        spans = defaultdict(list)  # A record that was forgotten and begun again has two numbers.
        for start, stop in runs(of_hits):
            spans[self._records[of_hits[start]]].append(asked[start:stop])
        for record in sorted(filter(self._table.__contains__, spans), reverse=True):
            yield record, np.unique(np.concatenate(spans[record]))

    def _append(self, rows: Rows) -> int:
        """Of one day. Gives the number of the record that holds them."""
        day = int(rows["until"][0])
        self._rows[day] += len(rows)
        record = self._records[self._last[day]] if day in self._last else (day, -1)
        last = self._table[record] if len(rows) < _SMALL_RECORD and day in self._last else {}
        if last and len(last["key"]) < _SMALL_RECORD:
            earlier = np.zeros(len(last["key"]), self._dtype)
            for field, column in last.items():
                earlier[field] = column
            rows = np.concatenate([earlier, rows])
        else:
            record, self._last[day] = (day, record[1] + 1), len(self._records)
            self._records.append(record)
        # Columns pack far smaller than rows, and one of zeros is left out.
        columns = {field: np.ascontiguousarray(rows[field]) for field in self._dtype.names or ()}
        self._table[record] = {
            field: column
            for field, column in columns.items()
            if field == "key" or (field != "until" and column.view(np.uint8).any())
        }
        return self._last[day]


def runs(values: NDArray[Any]) -> Iterator[tuple[int, int]]:
    """The start and stop of each stretch of equal values."""
    bounds = np.flatnonzero(values[1:] != values[:-1]) + 1
    return pairwise([0, *bounds.tolist(), len(values)] if len(values) else [])


def ranks(counts: Ints) -> Ints:
    """0 to count - 1, for each count in turn."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
