"""The judge stage: a fold over one inbox partition, which keeps totals and raises alerts."""

from collections import Counter
from itertools import groupby

import msgspec
import numpy as np

from ledgerwatch.engine.aggregate.deduplication import Deduplication
from ledgerwatch.engine.aggregate.intake import admit
from ledgerwatch.engine.aggregate.watermark import Clock
from ledgerwatch.engine.book import BLOCK, NEVER, Book
from ledgerwatch.engine.delays import due, lateness
from ledgerwatch.engine.lines import NO_TIME, Rejected
from ledgerwatch.engine.messages import (
    ClosedThrough,
    Forecasts,
    Raised,
    Roster,
    Routed,
    Started,
    Summary,
    ToForecaster,
    ToGroup,
    ToJudge,
    Wanted,
)
from ledgerwatch.engine.posting import Batch, Queue, post
from ledgerwatch.engine.published import Alert, AlertEvent, Change
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import Changes, State
from ledgerwatch.engine.totals import Totals
from ledgerwatch.engine.watch import LOOK_BACK, Watch

Output = Totals | Rejected | ToForecaster | ToGroup


class Head(msgspec.Struct):
    """A day of 0 means none yet."""

    clock: Clock = msgspec.field(default_factory=Clock)
    closed: int = 0
    frozen: int = 0
    """Days up to this one can no longer be restated."""
    live_from: int = 0
    warm_up: int = 0
    summarised: int = 0
    lines: dict[int, int] = {}
    """On each closed day that has not been summarised."""


class Judge:
    def __init__(self, rules: Rules, partition: int, state: State) -> None:
        self._rules, self._partition, self._state = rules, partition, state
        self._heads = state.table("head", Head)
        self.head = self._heads.get((), Head)
        self.book = Book(state, rules.max_series)
        self._seen, self._queue = Deduplication(state), Queue(state, self.book)
        self._watch = Watch(state, self.book, rules.restatement_days, self._tell)
        self._unsettled = set(self.book.blocks)
        self.outputs: list[Output] = []
        self.outcomes: Counter[str] = Counter()

    def apply(self, record: ToJudge) -> None:
        match record:
            case Routed():
                self._count(record)
                self.head.clock.advance(record.progress, self._rules.idle_ms)
            case Roster() if not self.head.live_from:
                self._enrol(record)
            case Forecasts():
                receipt, blocks = self._watch.accept(record)
                self.outputs.append(receipt)
                self._unsettled |= blocks

    def work(self) -> bool:
        if self._unsettled:
            block = min(self._unsettled)
            self._unsettled.remove(block)
            self._settle(block)
            return True
        self._summarise()
        time = self.head.clock.time()
        if time == NO_TIME or self.head.closed >= self._rules.passed(time):
            return False
        # With no series yet there is nothing to go through day by day.
        first = int(self.book.series["first"].min(initial=self._rules.passed(time)))
        self._close(self.head.closed + 1 if self.head.closed else first)
        return True

    def save(self) -> Changes:
        self._heads[()] = self.head
        self._queue.save()
        self.book.save()
        return self._state.take_changes()

    def unscored_days(self) -> int:
        series = self.book.series[: len(self.book.names)]
        waiting_from = np.where(series["cursor"] == NEVER, series["first"], due(series))
        return int(np.maximum(self.head.closed + 1 - waiting_from, 0).sum())

    def _count(self, routed: Routed) -> None:
        if not len(routed.lines):
            return
        rows, rejected = admit(routed, self.book, self._seen, self.head.frozen, self.outcomes)
        self.outputs += rejected
        batch = Batch(rows, lateness(rows, self._rules, self.head.closed))
        late = rows["day"] <= self.head.closed
        if late.any():
            posted = post(self.book, batch.take(np.flatnonzero(late)))
            for block, pages in groupby(posted, key=lambda page: page[0]):
                restated = {day: slots.astype(np.intp) for _, day, slots in pages}
                self._watch.restate(block, restated, self.head.closed)
                self._settle(block)
            batch = batch.take(np.flatnonzero(~late))
        if len(batch.rows):
            self._queue.add(batch)

    def _enrol(self, roster: Roster) -> None:
        numbers = self.book.number(roster.names)
        numbers, firsts = numbers[numbers >= 0], np.array(roster.firsts, np.int32)[numbers >= 0]
        series = self.book.series
        series["first"][numbers] = np.minimum(series["first"][numbers], roster.live_from)
        series["watch"][numbers] = np.maximum(firsts + roster.warm_up, roster.live_from)
        self.book.changed.update((numbers // BLOCK).tolist())
        if roster.last:
            self.head.live_from, self.head.warm_up = roster.live_from, roster.warm_up
            self.head.summarised = roster.live_from - 1
            self.outputs.append(Started(roster.live_from, roster.seeded))
            self._unsettled = set(self.book.blocks)

    def _close(self, day: int) -> None:
        self._queue.post()
        self.head.closed, self.head.lines[day] = day, 0
        for block in self.book.blocks:
            self.head.lines[day] += int(self.book.page(day, block)["count"].sum())
            self._watch.revise(day, np.flatnonzero(self.book.block(block)["first"] <= day))
            self._settle(block)
        self.outputs.append(ClosedThrough(day))

        self.head.frozen = max(self.head.frozen, day - self._rules.restatement_days - 1)
        self._seen.forget_before(self.head.frozen + 1)
        # Days that wait for a forecast are kept, however old.
        if self.head.live_from:
            horizon = int(self.book.series["cursor"].min(initial=self.head.frozen)) - LOOK_BACK
            self.book.forget_before(horizon)
            self._watch.forget_before(horizon)

    def _settle(self, block: int) -> None:
        """Scores what is due in a block, publishes what changed, and asks for the forecasts that it lacks."""
        head, series = self.head, self.book.block(block)
        new = (series["cursor"] == NEVER) & (series["first"] <= head.closed + 1)
        if head.live_from and new.any():
            series["cursor"][new] = series["first"][new]
            new &= series["watch"] == NEVER
            series["watch"][new] = np.maximum(series["first"][new] + head.warm_up, head.live_from)
            self.book.changed.add(block)
        self._watch.advance(block, head.closed)
        for totals in self._watch.revised(block):
            self.outputs += [totals, totals.closed()]

        cursor = series["cursor"]
        lacking = (series["watch"] <= cursor) & (series["covered"] < cursor) & (cursor <= head.closed + 1)
        lacking &= series["wanted"] != cursor
        for day in sorted(set(cursor[lacking].tolist())):
            slots = np.flatnonzero(lacking & (cursor == day))
            series["wanted"][slots] = day
            self.book.changed.add(block)
            self.outputs.append(Wanted([self.book.names[block * BLOCK + slot] for slot in slots], day))

    def _summarise(self) -> None:
        head, series = self.head, self.book.series
        if not head.live_from or head.summarised >= head.closed:
            return
        next_at = np.maximum.reduce([due(series), series["watch"], series["scored_at"]])
        for day in range(head.summarised + 1, int(next_at.min(initial=head.closed + 1))):
            watched = int((series["watch"] <= day).sum())
            self.outputs.append(Summary(self._partition, day, head.lines.get(day, 0), watched))
            head.summarised = day
        head.lines = {day: count for day, count in head.lines.items() if day > head.summarised}

    def _tell(self, day: int, change: Change, alert: Alert) -> None:
        event = AlertEvent(
            id=f"{alert.alert}-{alert.revision}",
            type=f"ledgerwatch.alert.{change}",
            subject=alert.account,
            time=self._rules.days.end_text(day),
            data=alert,
        )
        self.outputs.append(Raised(day, event))
