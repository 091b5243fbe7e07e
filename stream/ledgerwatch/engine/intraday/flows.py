"""Chooses the flows to follow by the quarter-hour, without counting every account of a large ledger."""

from heapq import nlargest
from itertools import repeat

import msgspec
import numpy as np

from ledgerwatch.engine.intraday.quarters import DAY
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
    """On an average day of the last week, or of as much of it as it was followed for."""


class Today(msgspec.Struct):
    """The lines of one day so far: of those that are followed, and of the busiest others."""

    day: int = 0
    lines: dict[WarningScope, dict[str, float]] = {}


class Flows:
    def __init__(self, state: State) -> None:
        self._saved, self._counting = state.table("flow", Flow), state.table("candidates", Today)
        self._flows = [Flow("feed", ""), *(self._saved[key] for key in self._saved)]
        self._today, self._counted = self._counting.get((), Today), False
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
        if days[-1] != self._today.day:
            self._today = Today(days[-1])
        groupings: dict[WarningScope, tuple[list[str], Rows]] = {
            "account": (lines.names, lines.rows["series"])
        }
        if "source" in lines.details:
            sources = lines.details["source"].dictionary_encode()
            groupings["source"] = sources.dictionary.to_pylist(), sources.indices.to_numpy()
        columns, replaced, self._counted = [], [], True
        for scope, (names, indexes) in groupings.items():
            own = indexes[kept].astype(np.intp)
            followed = map(self._numbers[scope].get, names, repeat(UNTRACKED))
            numbers = np.fromiter(followed, np.intp, len(names))
            daily = np.bincount(own, minlength=len(names)) / max(1, len(days) - 1)
            replaced += self._admit(scope, names, daily, numbers)
            columns.append(numbers[own])
        return columns, replaced

    def weigh(self, lines: Rows) -> None:
        """By (flows, quarters) of the last week."""
        days_followed = np.logical_or.accumulate(lines > 0, axis=1).sum(axis=1) / DAY
        daily = lines.sum(axis=1) / np.maximum(days_followed, 1)
        for number, flow in enumerate(self._flows[1:], 1):
            flow.daily_lines = float(daily[number])
            self._saved[number,] = flow

    def save(self) -> None:
        if self._counted:
            self._counting[()], self._counted = self._today, False

    def _admit(self, scope: WarningScope, names: list[str], daily: Rows, numbers: Rows) -> list[int]:
        """Enters the batch's busiest in `numbers`, if they have now been busy enough."""
        counts = self._today.lines.setdefault(scope, {})
        others = np.flatnonzero((numbers == UNTRACKED) & (daily > 0))
        if len(others) > MOST[scope]:
            others = others[np.argpartition(-daily[others], MOST[scope])[: MOST[scope]]]
        counted = np.append(np.flatnonzero(numbers != UNTRACKED), others)
        for at, lines in zip(counted.tolist(), daily[counted].tolist(), strict=True):
            counts[names[at]] = counts.get(names[at], 0) + lines
        if not len(others):
            return []
        replaced, (number, needed) = [], self._vacancy(scope)
        for at in others[np.argsort(-daily[others], kind="stable")].tolist():
            if not names[at] or counts[names[at]] < needed:
                continue
            if number < len(self._flows):
                del self._numbers[scope][self._flows[number].name]
                numbers[numbers == number] = UNTRACKED
                replaced.append(number)
            self._follow(number, Flow(scope, names[at], counts[names[at]]))
            numbers[at] = number
            number, needed = self._vacancy(scope)
        if len(counts) > _CANDIDATES + MOST[scope]:
            busiest = nlargest(_CANDIDATES // 2 + MOST[scope], counts, key=counts.__getitem__)
            kept = [*self._numbers[scope], *busiest]
            self._today.lines[scope] = {name: counts.get(name, 0) for name in kept}
        return replaced

    def _vacancy(self, scope: WarningScope) -> tuple[int, float]:
        """The number that a new flow would take, and the lines that it needs today."""
        followed, today = self._numbers[scope], self._today.lines[scope]
        if len(followed) < MOST[scope]:
            return len(self._flows), LEAST_DAILY_LINES
        # Today's lines count for a followed flow too, or its equals would overtake it as the day goes on.
        lines, quietest = min(
            (max(self._flows[number].daily_lines, today.get(name, 0)), number)
            for name, number in followed.items()
        )
        return quietest, max(LEAST_DAILY_LINES, _TIMES_BUSIER * lines)

    def _follow(self, number: int, flow: Flow) -> None:
        self._flows[number : number + 1] = [flow]
        self._saved[number,] = flow
        self._numbers[flow.scope][flow.name] = number
