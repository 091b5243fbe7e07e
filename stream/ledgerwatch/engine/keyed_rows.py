"""Millions of small rows in a stage's state, each found by a 64-bit hash until its day is forgotten."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.hash_index import MAX_NUMBER, Hashes, HashIndex, Ints
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.state import Key, State

Columns = dict[str, np.ndarray]

KEYED = [("key", "<u8"), ("until", "<i4")]
"""The fields that every row has. `until` is the last day on which it is needed."""
_RECORD_ROWS, _SMALL_RECORD = 2048, 256
_RECORDS_AT_ONCE = 1024


class KeyedRows:
    """Rows are only appended, to packed records filed by day, so a step saves little more than it added."""

    def __init__(self, state: State, name: str, dtype: np.dtype[Any]) -> None:
        self._table, self._dtype = state.table(name, Columns), dtype
        self._saved_start = state.table(f"{name}-indexed", int)
        self.indexed_from = self._saved_start.get((), int)
        """The rows of earlier days are found only by those who know the day."""
        self._build_index()

    def find(self, keys: Hashes, filed: Mapping[int, Ints] | None = None) -> tuple[Ints, Rows]:
        """Which of the sorted, distinct `keys` are known, and the newest row of each.

        `filed` gives, for days that have left the index, the positions of the keys to look for there.
        """
        missing = np.ones(len(keys), np.bool_)
        positions, parts = [np.zeros(0, np.intp)], [np.zeros(0, self._dtype)]
        for record, asked in chain(self._candidates(keys), self._filed(filed or {})):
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
        if len(self._records) + len(rows) > MAX_NUMBER:
            self._build_index()
        rows = rows.take(np.argsort(rows["until"], kind="stable")) if np.ptp(rows["until"]) else rows
        numbers = np.empty(len(rows), np.uint64)
        for first, last in runs(rows["until"]):
            for start in range(first, last, _RECORD_ROWS):
                part = slice(start, min(start + _RECORD_ROWS, last))
                numbers[part] = self._append(rows[part])
        indexed = rows["until"] >= self.indexed_from
        self._index.add(rows["key"][indexed], numbers[indexed])

    def unindex_before(self, day: int) -> None:
        self._saved_start[()] = self.indexed_from = day

    def forget_before(self, day: int) -> None:
        self._table.delete_before(day)
        for old in [old for old in self._last if old < day]:
            del self._last[old]
        for old in [old for old in self._rows if old < max(day, self.indexed_from)]:
            del self._rows[old]
        if 3 * self._index.size > 4 * self._rows.total():
            self._build_index()

    def _build_index(self) -> None:
        self._records: list[Key] = list(self._table)
        """By number: a day, and a place among that day's records."""
        self._last = {day: number for number, (day, _) in enumerate(self._records)}
        self._rows: Counter[int] = Counter()
        self._index = HashIndex()
        oldest = bisect_left(self._records, (self.indexed_from,))
        for first in range(oldest, len(self._records), _RECORDS_AT_ONCE):
            records = self._records[first : first + _RECORDS_AT_ONCE]
            keys = [self._table[record]["key"] for record in records]
            for (day, _), own in zip(records, keys, strict=True):
                self._rows[day] += len(own)
            numbers = np.arange(first, first + len(keys), dtype=np.uint64)
            self._index.add(np.concatenate(keys), np.repeat(numbers, list(map(len, keys))))

    def _candidates(self, keys: Hashes) -> Iterator[tuple[Key, Ints]]:
        """Each record that may hold some of the keys, newest first, with their positions."""
        asked, numbers = self._index.find(keys)
        order = np.argsort(numbers)
        asked, numbers = asked[order], numbers[order]
        spans = defaultdict(list)  # A record that was forgotten and begun again has two numbers.
        for start, stop in runs(numbers):
            spans[self._records[numbers[start]]].append(asked[start:stop])
        for record in sorted(filter(self._table.__contains__, spans), reverse=True):
            if record[0] >= self.indexed_from:
                yield record, np.unique(np.concatenate(spans[record]))

    def _filed(self, asked: Mapping[int, Ints]) -> Iterator[tuple[Key, Ints]]:
        for day in sorted(asked.keys() & self._last.keys(), reverse=True):
            for place in range(self._records[self._last[day]][1], -1, -1):
                yield (day, place), asked[day]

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
