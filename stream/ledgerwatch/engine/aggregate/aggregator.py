"""Counts each line of one partition once, and closes days as the watermark passes them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nsmallest
from itertools import groupby, pairwise

import msgspec
import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine import money
from ledgerwatch.engine.aggregate.deduplication import Deduplication
from ledgerwatch.engine.aggregate.lateness import lateness
from ledgerwatch.engine.aggregate.sums import add_lines
from ledgerwatch.engine.aggregate.uncounted import Uncounted
from ledgerwatch.engine.aggregate.watermark import Watermark
from ledgerwatch.engine.aggregate.windows import NumberedLines, WindowStore
from ledgerwatch.engine.blocks import Slots
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.lines import NO_TIME, PRESUME, REMEMBER, Lines, Rejected, Repeat, Rows, series_of
from ledgerwatch.engine.messages import Routed, RunNews
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import TOTAL, Counted, DayTotals

STRAY_GAP_DAYS = 400
"""In the first backlog, lines followed by a silence this long are strays, and not the ledger's beginning."""


@dataclass(frozen=True)
class DayClosed:
    """The window store holds the day's totals."""

    day: int


@dataclass(frozen=True)
class Restated:
    """Late lines changed closed totals in one block."""

    block: int
    slots: dict[int, Slots]
    """By day."""
    judged: bool
    """Whether those days are recent enough to be judged again."""


@dataclass(frozen=True)
class Strays:
    """Days with a few lines, long before the first one to close. They are totalled, and no more."""

    days: list[int]


Aggregated = Counted | Rejected | RunNews | DayTotals | DayClosed | Restated | Strays


class AggregatorState(msgspec.Struct):
    """A day of 0 means none yet."""

    watermark: Watermark = msgspec.field(default_factory=Watermark)
    first: int = 0
    closed: int = 0
    """The first and the last day that have closed."""
    archived: int = 0
    """Days up to this one are restated, but not judged again."""
    final: int = 0
    """The ids of days up to this one are forgotten, so a late message cannot be told from a repeat."""


class Aggregator:
    def __init__(self, rules: Rules, state: State) -> None:
        self._rules, self._saved = rules, state.table("aggregator", AggregatorState)
        self._own = self._saved.get((), AggregatorState)
        self._state, self._deduplication, self._uncounted = state, Deduplication(state), Uncounted(state)
        self.windows = WindowStore(state, rules.max_series)
        self.windows.late_from = self._own.final + 1
        self.outcomes: Counter[str] = Counter()
        """How many lines were counted, duplicate or rejected. It grows until the caller clears it."""

    @property
    def watermark(self) -> Watermark:
        return self._own.watermark

    def apply(self, routed: Routed) -> list[Aggregated]:
        self._own.watermark.advance(routed.progress, self._rules.idle_ms)
        if not len(routed.lines):
            return []
        lines, rejected = self._admit(routed)
        return [*rejected, *self._count(lines, routed.progress.source)]

    def close_next(self) -> list[Aggregated]:
        """Closes one day, if the watermark has passed it."""
        own, time = self._own, self._own.watermark.time(self._rules)
        if time == NO_TIME or own.closed >= self._rules.passed(time):
            return []
        self.windows.flush()
        strays: list[int] = []
        if own.closed:
            own.closed += 1
        else:
            own.closed, strays = self._first_day(self._rules.passed(time))
            own.first = own.closed
        self._archive()
        outputs: list[Aggregated] = [Strays(strays)] if strays else []
        return [*outputs, *self._uncounted.findings(own.closed), DayClosed(own.closed)]

    def save(self) -> None:
        self._saved[()] = self._own
        self.windows.save()

    def _archive(self) -> None:
        """With no room left, it lets go of two days for each one that it takes in."""
        own = self._own
        own.archived = max(own.archived, own.final, own.closed - self._rules.restatement_days - 1)
        if self._state.size() >= self._rules.archive_bytes:
            oldest = nsmallest(2, (day for day in self.windows.days() if day > own.final))
            own.final = min([own.archived, *oldest[1:]])
        self.windows.late_from = own.final + 1
        self._deduplication.archive_before(own.archived + 1)
        self._deduplication.forget_before(own.final + 1)

    def _first_day(self, passed: int) -> tuple[int, list[int]]:
        """The first day to close, and the stray days before it."""
        days = sorted({passed, *(day for day in self.windows.days() if day <= passed)})
        after_gaps = [later for earlier, later in pairwise(days) if later - earlier > STRAY_GAP_DAYS]
        first = max(after_gaps, default=days[0])
        return first, days[: days.index(first)]

    def _admit(self, routed: Routed) -> tuple[Lines, list[Rejected]]:
        """The lines that change a total, and those refused."""
        lines, series = routed.lines, self.windows.series
        rejected: list[Rejected] = []
        # A file's lines have no topic, and no repeats.
        if routed.topic and (too_late := self._forgotten(lines.rows)).any():
            reason = "its day is no longer remembered, so there is no telling whether it was counted before"
            self._uncounted.note(lines.take(too_late), reason)
            rejected += _rejections(routed, lines, too_late, "too_late", reason)
            lines = lines.take(~too_late)
        if (surplus := series.number(lines.names)[lines.rows["series"]] < 0).any():
            reason = f"its partition already holds the limit of {len(series.names):,} accounts"
            self._uncounted.note(lines.take(surplus), reason)
            rejected += _rejections(routed, lines, surplus, "too_many_accounts", reason)
            lines = lines.take(~surplus)
        admitted = self._deduplication.admit(lines, self._own.closed)
        for position, code, reason in admitted.refused:
            rejected += _rejections(routed, lines, np.array([position]), code, reason)
        self.outcomes.update(counted=admitted.counted, duplicate=admitted.duplicates, rejected=len(rejected))
        return admitted.lines, rejected

    def _forgotten(self, rows: Rows) -> NDArray[np.bool_]:
        """An old row that a database updates or sends again may have been counted from the history file."""
        own = self._own
        before_feed = rows["day"] <= min(own.archived, own.first - 1)
        again = (rows["repeat"] == Repeat.UPDATE) | (rows["repeat"] == Repeat.SNAPSHOT)
        return np.asarray((rows["day"] <= own.final) | (before_feed & again))

    def _count(self, lines: Lines, source: str) -> Iterator[Counted | Restated | DayTotals]:
        if not len(lines):
            return
        closed, archived, final = self._own.closed, self._own.archived, self._own.final
        late = lateness(lines.rows, self._rules, closed, self._own.watermark.batch_wait(source))
        yield Counted(lines, late)
        if (let_go := lines.rows["day"] <= final).any():
            let_go &= lines.rows["day"] < min(self.windows.days(), default=closed)
            yield from _added_totals(lines.take(let_go))
            lines, late = lines.take(~let_go), late[~let_go]
        numbered = NumberedLines(lines.rows.view(np.uint8).copy().view(lines.rows.dtype), late)
        numbered.rows["series"] = self.windows.series.number(lines.names)[lines.rows["series"]]
        restating = lines.rows["day"] <= closed
        if restating.any():
            changed = list(self.windows.add(numbered.take(np.flatnonzero(restating))))
            for (block, judged), parts in groupby(changed, key=lambda part: (part[0], part[1] > archived)):
                yield Restated(block, {day: slots for _, day, slots in parts}, judged)
            numbered = numbered.take(np.flatnonzero(~restating))
        if len(numbered.rows):
            self.windows.buffer(numbered)


def _added_totals(lines: Lines) -> Iterator[DayTotals]:
    for day in np.unique(lines.rows["day"]).tolist():
        own = lines.take(lines.rows["day"] == day)
        rows, totals = own.rows.take(np.argsort(own.rows["series"])), np.zeros(len(own.names), TOTAL)
        add_lines(totals, rows["series"], rows, late=np.zeros(len(rows), np.uint16))
        yield DayTotals(day, own.names, totals, [], added=True)


def _rejections(routed: Routed, lines: Lines, which: Rows, code: str, reason: str) -> Iterator[Rejected]:
    for row in lines.rows[which]:
        if row["action"] in (REMEMBER, PRESUME):
            continue
        amount = money.text(money.to_ints(row["amount"])[0] * int(row["action"]))
        series = series_of(lines.names[row["series"]])
        parts = (row["id"].decode(errors="ignore"), *series, str(to_date(int(row["day"]))), amount)
        place = (routed.topic, routed.progress.partition, int(row["place"]))
        yield Rejected(code, reason, *place, content=", ".join(filter(None, parts)))
