"""Turns a series' verdicts into flagged days, and those into findings."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ledgerwatch.engine.aggregate.windows import WindowStore
from ledgerwatch.engine.blocks import BLOCK, BlockStore
from ledgerwatch.engine.detect.totals.band import Rule
from ledgerwatch.engine.detect.totals.cusum import MAX_IDLE_DAYS
from ledgerwatch.engine.detect.totals.day_state import Notes, Status
from ledgerwatch.engine.detect.totals.describe import flagged_day
from ledgerwatch.engine.detect.totals.runs import Runs
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.messages import RunNews
from ledgerwatch.engine.state import State


class Flags:
    def __init__(
        self, state: State, days: BlockStore, windows: WindowStore, notes: Notes, memory: int
    ) -> None:
        """`memory` is how many days back a restatement can change a flag."""
        self._days, self._windows, self._notes, self._memory = days, windows, notes, memory
        self._table = state.table("runs", Runs)
        self.findings: list[RunNews] = []
        """It grows until the caller clears it."""

    def update(self, block: int, series: Rows, slot: int, since: int, at: int) -> list[int]:
        """Reads one series' verdicts from `since` on, at the close of `at`. Gives the days reflagged."""
        number, scored = block * BLOCK + slot, int(series["cursor"][slot]) - 1
        runs = self._table.get((number,), Runs)
        runs.forget_before(scored - self._memory)
        earlier = runs.directions()
        # A few days more, to learn whether idle days join these to an earlier run.
        for day, state, direction in self._directions(block, slot, since - MAX_IDLE_DAYS, scored):
            runs.flagged.pop(day, None)
            runs.idle.discard(day)
            if direction:
                window, note = self._windows.read(day, block)[slot], self._notes.get(day, int(state["note"]))
                runs.flagged[day] = flagged_day(day, direction, window, state, note)
            elif state["verdict"]["rule"] == Rule.IDLE:
                runs.idle.add(day)
            earlier[day] = int(state["flagged"])
        now = runs.directions()
        changed = sorted(day for day in now.keys() | earlier.keys() if now.get(day, 0) != earlier.get(day, 0))
        changed = [day for day in changed if self._days.read(day, block)[slot]["status"] == Status.SCORED]
        for day in changed:
            self._days.write(day, block)["flagged"][slot] = now.get(day, 0)
        news = runs.reconcile(self._windows.series.names[number], scored)
        self.findings += [RunNews(at, change, alert) for change, alert in news]
        self._table[number,] = runs
        series["open"][slot], series["alerted"][slot] = runs.open, scored
        return changed

    def forget_old(self, block: int, series: Rows) -> None:
        """Runs that have ended, and that no restatement can reach. Scoring may be far behind closing."""
        old = (series["alerted"] > 0) & (series["alerted"] < series["cursor"] - self._memory - 2)
        for slot in np.flatnonzero(old & ~series["open"]).tolist():
            self._table.delete((block * BLOCK + slot,))
            series["alerted"][slot] = 0

    def _directions(self, block: int, slot: int, first: int, last: int) -> Iterator[tuple[int, Any, int]]:
        """Each day with its direction, latest first. A day's own verdict goes before one that reaches it."""
        reaching: list[tuple[int, int]] = []
        for day in range(last, first - 1, -1):
            state = self._days.read(day, block)[slot]
            verdict = state["verdict"]
            if verdict["direction"]:
                reaching.append((day - int(verdict["reach"]), int(verdict["direction"])))
            direction = next((direction for before, direction in reversed(reaching) if before < day), 0)
            yield day, state, direction if verdict["rule"] != Rule.IDLE else 0
