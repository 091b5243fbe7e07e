"""Chooses the flows to follow by the quarter-hour, without counting every account of a large ledger."""

from heapq import nlargest
from itertools import repeat

import msgspec
import numpy as np

from ledgerwatch.engine.lines import Lines, Rows
from ledgerwatch.engine.published import WarningScope
from ledgerwatch.engine.state import State

FEED, UNTRACKED = 0, -1
MOST: dict[WarningScope, int] = {"source": 20, "account": 100}
LEAST_DAILY_LINES = 10
_TIMES_BUSIER = 3
"""To take another's place. It has weeks of learning to do, so near equals must not take turns."""
_CANDIDATES = 400


class Flow(msgspec.Struct):
    scope: WarningScope
    name: str
    """A source, or a series."""
    daily_lines: float = 0


class Candidates(msgspec.Struct):
    """The lines of one day so far, for the busiest of those that are not followed."""

    day: int = 0
    lines: dict[WarningScope, dict[str, float]] = {}


class Flows:
    def __init__(self, state: State) -> None:
        self._saved, self._counting = state.table("flow", Flow), state.table("candidates", Candidates)
        self._flows = [Flow("feed", ""), *(self._saved[key] for key in self._saved)]
        self._candidates, self._counted = self._counting.get((), Candidates), False
        self._numbers = {
            scope: {flow.name: number for number, flow in enumerate(self._flows) if flow.scope == scope}
            for scope in MOST
        }

    def __len__(self) -> int:
        return len(self._flows)

    def __getitem__(self, number: int) -> Flow:
        return self._flows[number]

    def of(self, lines: Lines, kept: Rows | slice, days: range) -> tuple[list[Rows], list[int]]:
        """Each kept line's flow by account and by source, and the flows that gave way to busier ones."""
        if days[-1] != self._candidates.day:
            self._candidates = Candidates(days[-1])
        groupings: dict[WarningScope, tuple[list[str], Rows]] = {
            "account": (lines.names, lines.rows["series"])
        }
        if "source" in lines.details:
            sources = lines.details["source"].dictionary_encode()
            groupings["source"] = sources.dictionary.to_pylist(), sources.indices.to_numpy()
        columns, replaced, self._counted = [], [], True
        for scope, (names, indexes) in groupings.items():
            own = indexes[kept].astype(np.intp)
            numbers = np.fromiter(
                map(self._numbers[scope].get, names, repeat(UNTRACKED)), np.intp, len(names)
            )
            daily = np.bincount(own, minlength=len(names)) * (numbers == UNTRACKED) / max(1, len(days) - 1)
            replaced += self._admit(scope, names, daily, numbers)
            columns.append(numbers[own])
        return columns, replaced

    def weigh(self, daily_lines: Rows) -> None:
        for number, flow in enumerate(self._flows[1:], 1):
            flow.daily_lines = float(daily_lines[number])
            self._saved[number,] = flow

    def save(self) -> None:
        if self._counted:
            self._counting[()], self._counted = self._candidates, False

    def _admit(self, scope: WarningScope, names: list[str], daily: Rows, numbers: Rows) -> list[int]:
        """Enters the batch's busiest in `numbers`, if they have now been busy enough."""
        counts, followed = self._candidates.lines.setdefault(scope, {}), self._numbers[scope]
        busiest = np.flatnonzero(daily)
        if len(busiest) > MOST[scope]:
            busiest = busiest[np.argpartition(-daily[busiest], MOST[scope])[: MOST[scope]]]
        replaced, needed = [], self._needed(scope)
        for at, lines in sorted(
            zip(busiest.tolist(), daily[busiest].tolist(), strict=True), key=lambda one: -one[1]
        ):
            name = names[at]
            counts[name] = counts.get(name, 0) + lines
            if counts[name] < needed or not name:
                continue
            number = self._quietest(scope) if len(followed) == MOST[scope] else len(self._flows)
            if number < len(self._flows):
                del followed[self._flows[number].name]
                numbers[numbers == number] = UNTRACKED
                replaced.append(number)
            self._flows[number : number + 1] = [Flow(scope, name, counts.pop(name))]
            self._saved[number,] = self._flows[number]
            followed[name] = numbers[at] = number
            needed = self._needed(scope)
        if len(counts) > _CANDIDATES:
            self._candidates.lines[scope] = dict(
                nlargest(_CANDIDATES // 2, counts.items(), lambda one: one[1])
            )
        return replaced

    def _needed(self, scope: WarningScope) -> float:
        if len(self._numbers[scope]) < MOST[scope]:
            return LEAST_DAILY_LINES
        return max(LEAST_DAILY_LINES, _TIMES_BUSIER * self._flows[self._quietest(scope)].daily_lines)

    def _quietest(self, scope: WarningScope) -> int:
        return min(
            self._numbers[scope].values(), key=lambda number: (self._flows[number].daily_lines, number)
        )
