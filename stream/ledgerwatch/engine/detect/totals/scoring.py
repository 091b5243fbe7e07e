"""Scores one block's closed days in date order, and again when they are restated."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine import money
from ledgerwatch.engine.aggregate.sums import net
from ledgerwatch.engine.aggregate.windows import WindowStore
from ledgerwatch.engine.blocks import BLOCK, BlockStore, Slots
from ledgerwatch.engine.days import NEVER
from ledgerwatch.engine.detect.totals.band import THRESHOLDS, Thresholds, judge_day
from ledgerwatch.engine.detect.totals.cusum import MAX_REACH
from ledgerwatch.engine.detect.totals.day_state import Status, due_at, in_use
from ledgerwatch.engine.lines import Rows

UpdateRuns = Callable[[int, int, int], list[int]]
"""Takes a slot, the first day whose verdict changed, and the day of that change. Gives the days reflagged."""


@lru_cache(maxsize=1024)
def threshold_row(thresholds: Thresholds) -> Rows:
    return np.array(tuple(getattr(thresholds, name) for name in THRESHOLDS.names or ()), THRESHOLDS)


DEFAULT_THRESHOLDS = threshold_row(Thresholds())


class Scoring:
    """One turn at one block. It notes each total that it changes, so that a revision can be published."""

    def __init__(
        self, block: int, series: Rows, days: BlockStore, windows: WindowStore, update_runs: UpdateRuns
    ) -> None:
        self._block, self._series, self._days, self._windows = block, series, days, windows
        self._update_runs = update_runs
        self._revised: dict[int, NDArray[np.bool_]] = {}

    def revise(self, day: int, slots: Slots) -> None:
        if len(slots):
            self._revised.setdefault(day, np.zeros(BLOCK, dtype=bool))[slots] = True

    def revised(self) -> Iterator[tuple[int, Slots]]:
        for day, which in sorted(self._revised.items()):
            yield day, np.flatnonzero(which)

    def advance(self, closed: int) -> None:
        """Takes each series through the days that are due."""
        series, cursor = self._series, self._series["cursor"]
        while True:
            warming, due_days = cursor < series["scored_from"], due_at(series)
            forecast = (cursor <= series["covered"]) & (due_days <= closed)
            due = in_use(series) & np.where(warming, cursor <= closed, forecast)
            if not due.any():
                return
            day = int(cursor[due].min())
            due &= cursor == day
            states, slots = self._days.write(day, self._block), np.flatnonzero(due & ~warming)
            states["status"][due & warming] = Status.WARMING_UP
            self._score(day, slots)
            cursor[due] += 1
            series["scored_at"][slots] = np.maximum(series["scored_at"], due_days)[slots]
            self.revise(day, np.flatnonzero(due))
            verdicts = states["verdict"]
            for slot in slots[(verdicts["direction"][slots] != 0) | series["open"][slots]].tolist():
                since = day - max(0, int(verdicts["reach"][slot]) - 1)
                self._look_again(slot, since, int(series["scored_at"][slot]))

    def restate(self, restated: dict[int, Slots], closed: int) -> None:
        """Scores restated days again, and later ones for as long as the evidence differs."""
        series, unsettled = self._series, np.empty(0, np.intp)
        scored_from = np.minimum(series["scored_from"], series["cursor"])
        since: dict[int, int] = {}
        for day in range(min(restated), closed + 1):
            own = restated.get(day, unsettled[:0])
            self.revise(day, own)
            if len(early := own[(day < scored_from[own]) & (scored_from[own] != NEVER)]):
                self._days.write(day, self._block)["status"][early] = Status.WARMING_UP
            affected = np.union1d(unsettled, own)
            scored = affected[(scored_from[affected] <= day) & (day < series["cursor"][affected])]
            unsettled = self._score_again(day, scored)
            flagged = self._days.read(day, self._block)["verdict"]["direction"][scored] != 0
            for slot in scored[flagged | (series["alerted"][scored] > 0)].tolist():
                since.setdefault(slot, day - MAX_REACH)
        for slot, day in since.items():
            self._look_again(slot, day, closed)

    def _score_again(self, day: int, slots: Slots) -> Slots:
        """Returns the slots whose evidence changed, so that their next day has to be scored again too."""
        if not len(slots):
            return slots
        states = self._days.write(day, self._block)
        old = states.take(slots)
        self._score(day, slots)
        new = states.take(slots)
        revised = (new["verdict"] != old["verdict"]) | (new["default_reach"] != old["default_reach"])
        self.revise(day, slots[revised])
        moved = (new["evidence"] != old["evidence"]) | (new["default_evidence"] != old["default_evidence"])
        return slots.compress(revised | moved)

    def _look_again(self, slot: int, since: int, at: int) -> None:
        for day in self._update_runs(slot, since, at):
            self.revise(day, np.array([slot]))

    def _score(self, day: int, slots: Slots) -> None:
        states = self._days.write(day, self._block)
        # A day on which a series was retired has no forecast at all.
        has_forecast = ~np.isnan(states["band"]["expected"]) & (states["note"] != 0)
        if not len(slots := slots[has_forecast[slots]]):
            return
        own, before = states.take(slots), self._days.read(day - 1, self._block).take(slots)
        actual = money.to_floats(net(self._windows.read(day, self._block)))[slots]
        evidence, verdict = judge_day(actual, own["band"], own["thresholds"], before["evidence"])
        states["evidence"][slots], states["verdict"][slots] = evidence, verdict
        states["status"][slots] = Status.SCORED
        # What later forecasts leave out goes by the default thresholds, so an edit recomputes no forecast.
        if not _all_by_default(own, before):
            defaults = np.full(len(slots), DEFAULT_THRESHOLDS)
            evidence, verdict = judge_day(actual, own["band"], defaults, before["default_evidence"])
        states["default_evidence"][slots] = evidence
        states["default_reach"][slots] = np.where(verdict["direction"] != 0, verdict["reach"], 0)


def _all_by_default(own: Rows, before: Rows) -> bool:
    """As bytes, since NumPy compares records one field at a time."""
    unedited = own["thresholds"].tobytes() == DEFAULT_THRESHOLDS.tobytes() * len(own)
    return unedited and before["evidence"].tobytes() == before["default_evidence"].tobytes()
