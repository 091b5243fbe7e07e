"""Takes one partition's closed totals and their forecasts, and gives published totals and findings."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

import msgspec
import numpy as np

from ledgerwatch.engine.aggregate.windows import WindowStore
from ledgerwatch.engine.blocks import BLOCK, BlockStore, Slots, by_block
from ledgerwatch.engine.days import NEVER
from ledgerwatch.engine.detect.totals import day_state, revisions
from ledgerwatch.engine.detect.totals.day_state import DAY, LOOK_BACK, NEW_SERIES, Notes, Status
from ledgerwatch.engine.detect.totals.expectations import Expectations
from ledgerwatch.engine.detect.totals.flags import Flags
from ledgerwatch.engine.detect.totals.scoring import Scoring
from ledgerwatch.engine.detect.totals.series_life import (
    end_warm_up,
    enrol,
    note_lines,
    progress_of,
    start_new,
)
from ledgerwatch.engine.entities import numbered
from ledgerwatch.engine.messages import (
    RECENT_DAYS,
    ClosedThrough,
    Forecasts,
    FromDetector,
    Heirs,
    InitialSeries,
    Received,
    Rejudged,
    RunNews,
    Started,
    StoodIn,
    Summary,
    Wanted,
)
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import DayTotals

Detected = DayTotals | RunNews | Summary | FromDetector


class DetectorState(msgspec.Struct):
    """A day of 0 means none yet."""

    closed: int = 0
    next_block: int | None = None
    """While a day is closing: the first block whose totals for it are not yet published."""
    live_from: int = 0
    warm_up: int = 0
    wall: int = 0
    uptime: int = 0
    """Wall time without the long stops, in which a forecaster had no chance either."""
    summarised: int = 0
    lines: dict[int, dict[str, int]] = {}
    """On each closed day that has not been summarised, by entity."""


@dataclass(frozen=True)
class Census:
    watched: int
    warming_up: int
    retired: int
    on_fallback: int
    open_runs: int
    unscored_days: int


class TotalsDetector:
    """It reads the aggregator's window store, and writes nothing there but the names of initial series."""

    def __init__(self, rules: Rules, partition: int, state: State, windows: WindowStore) -> None:
        self._rules, self._partition, self._windows = rules, partition, windows
        self._saved = state.table("detector", DetectorState)
        self._own = self._saved.get((), DetectorState)
        self._series = BlockStore(state, "series", NEW_SERIES)
        self._days, self._notes = BlockStore(state, "day", np.zeros(1, DAY)), Notes(state)
        self._expectations = Expectations(state, self._days, windows, self._notes)
        self._flags = Flags(state, self._days, windows, self._notes, rules.restatement_days + LOOK_BACK)
        self._progress = {
            block: progress_of(self._series.read(block), self._own.closed) for block in windows.series.blocks
        }
        self._awaiting_turn = set(windows.series.blocks)
        self.outputs: list[Detected] = []

    @property
    def closed_until(self) -> int:
        """The end of the last closed day, or 0."""
        return self._own.closed and self._rules.days.end(self._own.closed)

    @property
    def started(self) -> bool:
        return bool(self._own.live_from)

    def close(self, day: int) -> None:
        self._own.closed, self._own.next_block, self._own.lines[day] = day, 0, {}

    def restate(self, block: int, restated: dict[int, Slots]) -> None:
        for day, slots in restated.items():
            note_lines(self._series.write(block), slots, day)
        scoring = self._scoring(block)
        scoring.restate(restated, self._own.closed)
        self._take_turn(block, scoring, restated=True)

    def republish(self, block: int, restated: dict[int, Slots]) -> None:
        """Totals that are too old to be judged again keep their verdicts."""
        for day, slots in restated.items():
            status = self._days.write(day, block)["status"]
            status[slots] = np.maximum(status[slots], Status.WARMING_UP)
            self._publish(block, day, slots)

    def publish_strays(self, days: list[int]) -> None:
        for day, block in product(days, self._windows.series.blocks):
            if len(slots := np.flatnonzero(self._windows.read(day, block)["posted"])):
                self._days.write(day, block)["status"][slots] = Status.WARMING_UP
                self._publish(block, day, slots)

    def enrol(self, initial: InitialSeries) -> None:
        own, live_from = self._own, initial.start.live_from
        for block, positions, slots in by_block(self._windows.series.number(initial.names)):
            enrol(self._series.write(block), slots, initial, positions)
            self._expectations.keep_recent(live_from, block, slots, initial.recent[positions])
        if initial.last:
            own.live_from, own.warm_up, own.summarised = live_from, initial.warm_up, live_from - 1
            self.outputs.append(Started(initial.start))
            self._awaiting_turn = set(self._windows.series.blocks)

    def inherit(self, heirs: Heirs) -> None:
        for block, positions, slots in by_block(self._windows.series.number(heirs.names)):
            end_warm_up(self._series.write(block), slots, np.array(heirs.scored_from)[positions])
            self._awaiting_turn.add(block)

    def accept(self, forecasts: Forecasts) -> bool:
        """False if none was of use."""
        taken: list[int] = []
        for block, positions, slots in by_block(self._windows.series.number(forecasts.names)):
            if not forecasts.fallback:
                self._rejudge(block, slots, forecasts, positions)
            series = self._series.write(block)
            taken += self._expectations.accept(block, series, slots, forecasts, positions).tolist()
            self._awaiting_turn.add(block)
            self._days.release()
        names, versions = [forecasts.names[at] for at in taken], [forecasts.versions[at] for at in taken]
        self.outputs.append(Received(names, forecasts.start, versions))
        if forecasts.fallback and names:
            self.outputs.append(StoodIn(names, forecasts.start))
        return bool(taken)

    def tick(self, wall: int) -> None:
        """Wall time only decides when a forecast is overdue."""
        own = self._own
        own.uptime += min(max(0, wall - own.wall), self._rules.forecast_deadline_ms // 2)
        own.wall = max(own.wall, wall)
        self._awaiting_turn.update(
            block for block, one in self._progress.items() if one.deadline <= own.uptime
        )

    def work(self) -> bool:
        """Takes one block's turn. False when none is left."""
        if self._own.next_block is not None:
            self._close_block(self._own.next_block)
        elif self._awaiting_turn:
            block = min(self._awaiting_turn)
            self._take_turn(block, self._scoring(block))
        else:
            self.outputs += self._summaries()
            return False
        return True

    def oldest_needed(self) -> int:
        """Days that wait for a forecast are kept, however old."""
        if not self.started:
            return 0
        final = self._own.closed - self._rules.restatement_days - 1
        scoring = min([final, *(one.cursor for one in self._progress.values())])
        return min(scoring - max(LOOK_BACK, RECENT_DAYS), self._windows.late_from)

    def census(self) -> Census:
        blocks = [self._series.read(block) for block in self._windows.series.blocks]
        series, closed = np.concatenate([NEW_SERIES[:0], *blocks]), self._own.closed
        series = series[: len(self._windows.series.names)]
        retired = (series["first"] != NEVER) & (series["retires"] < closed)
        watched = ~retired & (series["scored_from"] <= closed + 1)
        waiting_from = np.where(series["cursor"] == NEVER, series["first"], day_state.due_at(series))
        unscored = np.maximum(np.minimum(closed, series["retires"]) + 1 - waiting_from, 0)
        return Census(
            watched=int(watched.sum()),
            warming_up=int((~watched & ~retired).sum()),
            retired=int(retired.sum()),
            on_fallback=int((watched & series["fallback"]).sum()),
            open_runs=int(series["open"].sum()),
            unscored_days=int(unscored.sum()),
        )

    def save(self) -> None:
        self._saved[()] = self._own
        for part in self._series, self._days, self._expectations:
            part.save()

    def _rejudge(self, block: int, slots: Slots, forecasts: Forecasts, positions: Slots) -> None:
        """A fallback's band is wide, so the days that it judged are judged again, as if restated."""
        earliest = self._own.closed - self._rules.restatement_days
        replaced = self._expectations.replace_fallback(block, slots, forecasts, positions, earliest)
        if not replaced:
            return
        names = self._windows.series.named(block, np.unique(np.concatenate(list(replaced.values()))))
        self.outputs.append(Rejudged(names, forecasts.start))
        scoring, cursors = self._scoring(block), self._series.read(block)["cursor"]
        scoring.restate({day: some[cursors[some] > day] for day, some in replaced.items()}, self._own.closed)
        self._report(block, scoring, restated=True)

    def _scoring(self, block: int) -> Scoring:
        series = self._series.write(block)
        return Scoring(block, series, self._days, self._windows, partial(self._flags.update, block, series))

    def _close_block(self, block: int) -> None:
        own, day = self._own, self._own.closed
        if block not in self._windows.series.blocks:
            own.next_block = None
            self.outputs.append(ClosedThrough(day))
            for part in self._days, self._notes, self._expectations:
                part.forget_before(self.oldest_needed())
            return
        windows, series = self._windows.read(day, block), self._series.write(block)
        own.next_block = block + 1
        own.lines[day] = dict(Counter(own.lines[day]) + self._by_entity(block, windows["count"]))
        note_lines(series, np.flatnonzero(windows["posted"]), day)
        scoring, last_days = self._scoring(block), np.minimum(series["retires"], self._rules.last_day)
        scoring.revise(day, np.flatnonzero((series["first"] <= day) & (day <= last_days)))
        self._take_turn(block, scoring)
        self._flags.forget_old(block, series)

    def _take_turn(self, block: int, scoring: Scoring, *, restated: bool = False) -> None:
        """Scores what is due in a block, publishes what changed, and asks for the forecasts that it lacks."""
        own, series = self._own, self._series.write(block)
        np.minimum(series["retires"], self._rules.last_day, out=series["retires"])
        if self.started:
            start_new(series, own.live_from, own.warm_up)
        named = partial(self._windows.series.named, block)
        deadline = own.uptime + self._rules.forecast_deadline_ms
        wanted: list[tuple[int, Slots]] = []
        while True:
            scoring.advance(own.closed)
            wanted += self._expectations.request(series, own.closed, deadline)
            stood_in = self._expectations.stand_in(block, series, own.closed, own.uptime, own.live_from)
            if not stood_in:
                break
            self.outputs += [StoodIn(named(slots), day) for day, slots in stood_in]
        self._report(block, scoring, restated=restated)
        self.outputs += [Wanted(named(slots), day) for day, slots in wanted]
        self._progress[block] = progress_of(series, own.closed)
        self._awaiting_turn.discard(block)

    def _report(self, block: int, scoring: Scoring, *, restated: bool) -> None:
        self.outputs += self._flags.findings
        self._flags.findings.clear()
        for day, slots in scoring.revised():
            names, windows, states = self._publish(block, day, slots)
            closed = revisions.for_forecaster(day, names, windows, states, restated=restated)
            if closed.names:
                self.outputs.append(closed)

    def _publish(self, block: int, day: int, slots: Slots) -> tuple[list[str], np.ndarray, np.ndarray]:
        self._days.release()
        self._days.write(day, block)["revision"][slots] += 1
        names = self._windows.series.named(block, slots)
        windows, states = self._windows.read(day, block).take(slots), self._days.read(day, block).take(slots)
        self.outputs.append(revisions.day_totals(day, names, windows, states, self._notes))
        return names, windows, states

    def _by_entity(self, block: int, counts: np.ndarray) -> Counter[str]:
        entities, numbers = numbered(self._windows.series.names[block * BLOCK : (block + 1) * BLOCK])
        sums = np.bincount(numbers, counts[: len(numbers)]).astype(int)
        return Counter(dict(zip(entities, sums.tolist(), strict=True)))

    def _summaries(self) -> Iterator[Summary]:
        own = self._own
        if not self.started or own.summarised >= own.closed:
            return
        undecided = min([own.closed + 1, *(one.undecided for one in self._progress.values())])
        for day in range(own.summarised + 1, undecided):
            watched: Counter[str] = Counter()
            for block in self._windows.series.blocks:
                series = self._series.read(block)
                watched += self._by_entity(block, (series["scored_from"] <= day) & (day <= series["retires"]))
            yield Summary(self._partition, day, own.lines.get(day, {}), dict(watched))
            own.summarised = day
        own.lines = {day: count for day, count in own.lines.items() if day > own.summarised}
