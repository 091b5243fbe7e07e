"""Turns the verdicts in the book into flagged days and alerts."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine.book import BLOCK, Book
from ledgerwatch.engine.days import month_start
from ledgerwatch.engine.detect.totals.band import Rule
from ledgerwatch.engine.detect.totals.cusum import MAX_IDLE_DAYS
from ledgerwatch.engine.detect.totals.describe import flagged_day
from ledgerwatch.engine.detect.totals.runs import Runs
from ledgerwatch.engine.messages import Note
from ledgerwatch.engine.published import Alert, Change
from ledgerwatch.engine.state import State


class Notes:
    """Many cells share a note, so a cell holds only its hash."""

    def __init__(self, state: State) -> None:
        self._table = state.table("note", Note)

    def add(self, day: int, note: Note) -> int:
        key = xxh3_64_intdigest(msgspec.json.encode(note))
        self._table[month_start(day), key] = note
        return key

    def get(self, day: int, key: int) -> Note:
        return self._table.get((month_start(day), key), Note)

    def forget_before(self, day: int) -> None:
        self._table.delete_before(month_start(day))


class Alerting:
    def __init__(self, state: State, book: Book, notes: Notes, memory: int) -> None:
        """`memory` is how many days back a restatement can change a flag."""
        self._book, self._notes, self._table = book, notes, state.table("runs", Runs)
        self._memory = memory

    def review(self, number: int, since: int) -> tuple[list[int], list[tuple[Change, Alert]]]:
        """Reads one series' verdicts from `since` on. Gives the days whose flag changed, and the news."""
        series = self._book.series[number]
        scored, block, slot = int(series["cursor"]) - 1, *divmod(number, BLOCK)
        runs = self._table.get((number,), Runs)
        runs.forget_before(scored - self._memory)
        changed = []
        # A few days more, to learn whether idle days join these to an earlier run.
        for day, cell, direction in self._flags(block, slot, since - MAX_IDLE_DAYS, scored):
            runs.flagged.pop(day, None)
            runs.idle.discard(day)
            if direction:
                runs.flagged[day] = flagged_day(day, direction, cell, self._notes.get(day, int(cell["note"])))
            elif cell["verdict"]["rule"] == Rule.IDLE:
                runs.idle.add(day)
            if cell["flagged"] != direction:
                self._book.page(day, block, write=True)["flagged"][slot] = direction
                changed.append(day)
        news = list(runs.reconcile(self._book.names[number], scored))
        self._table[number,] = runs
        series["open"], series["alerted"] = runs.open, scored
        self._book.changed.add(block)
        return changed, news

    def forget_before(self, day: int) -> None:
        series = self._book.series
        for number in np.flatnonzero((series["alerted"] > 0) & (series["alerted"] < day)).tolist():
            self._table.delete((number,))
            series["alerted"][number] = 0
            self._book.changed.add(number // BLOCK)

    def _flags(self, block: int, slot: int, first: int, last: int) -> Iterator[tuple[int, Any, int]]:
        """Each day with its direction, latest first. A day's own verdict goes before one that reaches it."""
        reaching: list[tuple[int, int]] = []
        for day in range(last, first - 1, -1):
            cell = self._book.page(day, block)[slot]
            verdict = cell["verdict"]
            if verdict["direction"]:
                reaching.append((day - int(verdict["reach"]), int(verdict["direction"])))
            direction = next((direction for before, direction in reversed(reaching) if before < day), 0)
            yield day, cell, direction if verdict["rule"] != Rule.IDLE else 0
