"""What the checks remember of one entity's books: the lines that their questions can reach, and day sums.

Every line passes through it, and counts in the sums. `retention.py` says how long the line itself stays.
"""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ledgerwatch.engine.books import frame
from ledgerwatch.engine.books.day_sums import DAY_SUM, DaySums, Group, summed
from ledgerwatch.engine.books.keys import Ints, Keys, Mask
from ledgerwatch.engine.books.lookup import Lookup, stamps
from ledgerwatch.engine.books.understood import (
    COLUMNS,
    Grouping,
    Part,
    Understood,
    by_account,
    by_pair,
    by_pair_size,
    by_party,
    by_twin,
)
from ledgerwatch.engine.lines import Rows

HABIT_LINES: dict[Grouping, int] = {by_pair: 20, by_party: 20, by_account: 200, by_pair_size: 4}
"""A habit is read from so many of the latest lines."""
HABIT_POSTINGS = 26
"""And a rhythm from so many of a party's days in an account."""
LARGE, REGULAR, SMALLEST = 0.5, 0.15, 0.05
"""In material lines: those that set a precedent, that are missed if they stop, and that can alert."""
SIZEABLE = 0.25
"""A smaller duplicate is left to the list."""
FLOORS = (REGULAR, 4 * REGULAR, 20 * REGULAR)
"""A party's large postings may keep a rhythm that its small ones do not."""
SUMMED = (Group.LEDGER, Group.DEPARTMENT, Group.SOURCE, Group.ACCOUNT, Group.JOURNAL)
_MOST_CHUNKS = 50


class Memory:
    """Rows are in the order in which their lines became known."""

    def __init__(self, lines: Understood, text: pl.DataFrame, sums: Mapping[Group, Rows]) -> None:
        self.lines, self.text, self._room = lines, text, lines
        self._sums = {group: DaySums(sums.get(group, np.zeros(0, DAY_SUM))) for group in SUMMED}
        self._lookups: dict[Grouping, Lookup] = {}
        self._first_codes: dict[int, int] = {}

    def append(self, new: Understood, text: pl.DataFrame) -> Ints:
        """Returns their rows. Their sums are added apart, once it is known which are closing entries."""
        held = len(self.lines)
        self.__dict__.pop("_closes", None)
        if held + len(new) > len(self._room):  # with room to spare, so that years are not copied each day
            self._grow(2 * (held + len(new)))
        for name in COLUMNS:
            getattr(self._room, name)[held : held + len(new)] = getattr(new, name)
        self.lines, rows = self._room[: held + len(new)], np.arange(held, held + len(new))
        self.text = frame.concatenate([self.text, text]) if held else text
        if self.text["day"].n_chunks() > _MOST_CHUNKS + held // 10_000:
            self.text = self.text.rechunk()
        for grouping, lookup in self._lookups.items():
            lookup.extend(self._lookup(grouping, held))
        return rows

    def rows(self, grouping: Grouping) -> Lookup:
        """Of row numbers: twins and sizes by the day of their date, and habits by when they were known."""
        if grouping not in self._lookups:
            self._lookups[grouping] = self._lookup(grouping, 0)
        return self._lookups[grouping]

    def habit(self, grouping: Grouping, lines: Understood) -> tuple[Ints, Mask]:
        """(lines, latest): the rows of each one's group that were known before it, and which may teach."""
        past, exists = self.rows(grouping).latest(grouping(lines), lines.known - 1, HABIT_LINES[grouping])
        return past, exists & self.teaches(past)

    def teaches(self, rows: Ints) -> Mask:
        return np.asarray(self.stands(rows) & self.lines.taught[rows])

    def stands(self, rows: Ints | slice) -> Mask:
        return np.asarray(self.lines.part[rows] < Part.CLOSING)

    def known_from(self, day: int) -> int:
        """The first row that was known on this day or later. No earlier one is dated then."""
        return int(self.lines.known.searchsorted(np.int32(day)))

    def dated(self, first: int, last: int) -> Ints:
        """The rows that stand."""
        start, (ends, earliest) = self.known_from(first), self._closes
        days = self.lines.day[start : ends[earliest <= last].max(initial=0)]
        rows = start + np.flatnonzero((days >= first) & (days <= last))
        return np.asarray(rows[self.stands(rows)])

    def members(self, group: Group, key: int | np.uint64 | Keys, first: int, last: int) -> Ints:
        rows = self.dated(first, last)
        return np.asarray(rows[group.keys(self.lines[rows]) == key])

    def identified(self, identities: Collection[int], since: int = 0) -> Ints:
        """The rows that stand. None is dated before `since`."""
        start = self.known_from(since)
        rows = start + np.flatnonzero(
            np.isin(self.lines.identity[start:], np.array([*identities], np.uint64))
        )
        return np.asarray(rows[self.stands(rows)])

    def sums(self, group: Group) -> DaySums:
        """Of the lines that stand. A pair's are only of its days that were regular in size."""
        if group not in self._sums:
            rows = np.flatnonzero((self.lines.share >= REGULAR) & self.stands(slice(None)))
            lines = self.lines[rows]
            self._sums[group] = DaySums(summed(lines, group.keys(lines)))
        return self._sums[group]

    def add_sums(self, group: Group, parts: Rows) -> None:
        """An account's are under the code that was posted to."""
        if group in self._sums and len(parts):
            self._sums[group].add(
                DaySums(self._under_first_codes(parts)).values if self._renames(group) else parts
            )

    def untaught(self, group: Group, sums: Rows) -> Mask:
        """Which of these day sums hold a line that is not to be learned from."""
        if self.lines.taught.all():
            return np.zeros(sums.shape, bool)
        lines = self.lines[np.flatnonzero(~self.lines.taught)]
        return np.isin(stamps(sums["key"], sums["day"]), stamps(group.keys(lines), lines.day))

    def leave_unlearned(self, identities: Collection[int]) -> None:
        self.lines.taught[:] = ~np.isin(self.lines.identity, np.array([*identities], np.uint64))

    def first_code(self, series: Keys) -> Keys:
        return _replaced(series, self._first_codes)

    def renumber(self, first_codes: dict[int, int]) -> None:
        """Gives each renumbered account the past of its earlier codes. Call it once, on a fresh memory."""
        self._first_codes, self._lookups = first_codes, {}
        self.lines.series[:] = self.first_code(self.lines.posted_to)
        self._sums[Group.ACCOUNT] = DaySums(self._under_first_codes(self._sums[Group.ACCOUNT].values))

    def keep(self, kept: Mask) -> Ints:
        """Forgets the other lines, and returns their serial numbers."""
        forgotten = self.lines.serial[~kept]
        self.forget_pair_sums()
        self.__dict__.pop("_closes", None)
        if len(forgotten):
            self.lines = self._room = self.lines[kept]
            self.text, rows = self.text.filter(kept), np.cumsum(kept, dtype=np.int32) - 1
            for lookup in self._lookups.values():
                lookup.keep(kept[lookup.values])
                lookup.values = rows[lookup.values]
        return np.asarray(forgotten)

    def forget_pair_sums(self) -> None:
        """They are made again from the lines, when they are next asked for."""
        self._sums.pop(Group.PAIR, None)

    def forget_sums(self, before: int) -> None:
        for group in SUMMED:
            self._sums[group].keep(self._sums[group].days >= before)

    def _grow(self, size: int) -> None:
        """A column at a time, so that the lines are never held twice."""
        columns = dict(vars(self.lines))
        del self.lines, self._room
        self._room = Understood(*(_grown(columns.pop(name), size) for name in COLUMNS))

    @cached_property
    def _closes(self) -> tuple[Ints, Ints]:
        """Where the rows that became known on each day end, and the earliest date among them."""
        known = self.lines.known
        if not len(known):
            return known, known
        starts = np.unique(known.searchsorted(np.arange(known[0], known[-1] + 1, dtype=known.dtype)))
        return np.append(starts[1:], len(known)), np.minimum.reduceat(self.lines.day, starts)

    def _lookup(self, grouping: Grouping, first_row: int) -> Lookup:
        rows, lines = np.arange(first_row, len(self.lines), dtype=np.int32), self.lines[first_row:]
        if grouping is by_pair_size:
            rows, lines = rows[lines.share >= LARGE], lines[lines.share >= LARGE]
        return Lookup(
            grouping(lines), lines.day if grouping in (by_twin, by_pair_size) else lines.known, rows
        )

    def _renames(self, group: Group) -> bool:
        return group == Group.ACCOUNT and bool(self._first_codes)

    def _under_first_codes(self, sums: Rows) -> Rows:
        sums = sums.copy()
        sums["key"] = self.first_code(sums["key"])
        return sums


def _replaced(keys: Keys, replacements: Mapping[int, int]) -> Keys:
    keys = keys.copy()
    rows = np.flatnonzero(np.isin(keys, np.array([*replacements], np.uint64)))
    keys[rows] = np.array([replacements[key] for key in keys[rows].tolist()], np.uint64)
    return keys


def _grown(column: NDArray[Any], size: int) -> NDArray[Any]:
    grown = np.empty(size, column.dtype)
    grown[: len(column)] = column
    return grown
