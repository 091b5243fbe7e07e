"""Counts each line of one partition once, and closes days as the watermark passes them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

import msgspec
import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.aggregate.deduplication import Deduplication
from ledgerwatch.engine.aggregate.lateness import lateness
from ledgerwatch.engine.aggregate.watermark import Watermark
from ledgerwatch.engine.aggregate.windows import NumberedLines, WindowStore
from ledgerwatch.engine.blocks import Slots
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.lines import NO_TIME, PRESUME, REMEMBER, Lines, Rejected, Rows, series_of
from ledgerwatch.engine.messages import Routed
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Counted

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


@dataclass(frozen=True)
class Strays:
    """Days with a few lines, long before the first one to close. They are totalled, and no more."""

    days: list[int]


Aggregated = Counted | Rejected | DayClosed | Restated | Strays


class AggregatorState(msgspec.Struct):
    """A day of 0 means none yet."""

    watermark: Watermark = msgspec.field(default_factory=Watermark)
    closed: int = 0
    final: int = 0
    """Days up to this one can no longer be restated."""


class Aggregator:
    def __init__(self, rules: Rules, state: State) -> None:
        self._rules, self._saved = rules, state.table("aggregator", AggregatorState)
        self._own = self._saved.get((), AggregatorState)
        self._deduplication = Deduplication(state)
        self.windows = WindowStore(state, rules.max_series)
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
        own.final = max(own.final, own.closed - self._rules.restatement_days - 1)
        self._deduplication.forget_before(own.final + 1)
        return [Strays(strays), DayClosed(own.closed)] if strays else [DayClosed(own.closed)]

    def save(self) -> None:
        self._saved[()] = self._own
        self.windows.save()

    def _first_day(self, passed: int) -> tuple[int, list[int]]:
        """The first day to close, and the stray days before it."""
        days = sorted({passed, *(day for day in self.windows.days() if day <= passed)})
        after_gaps = [later for earlier, later in pairwise(days) if later - earlier > STRAY_GAP_DAYS]
        first = max(after_gaps, default=days[0])
        return first, days[: days.index(first)]

    def _admit(self, routed: Routed) -> tuple[Lines, list[Rejected]]:
        """The lines that change a total, and those refused."""
        lines, final, series = routed.lines, self._own.final, self.windows.series
        rejected: list[Rejected] = []
        if (too_late := lines.rows["day"] <= final).any():
            reason = f"its day can no longer be restated: days up to {to_date(final)} are final"
            rejected += _rejections(routed, lines, too_late, "too_late", reason)
            lines = lines.take(~too_late)
        if (surplus := series.number(lines.names)[lines.rows["series"]] < 0).any():
            reason = f"its partition already holds the limit of {len(series.names):,} accounts"
            rejected += _rejections(routed, lines, surplus, "too_many_accounts", reason)
            lines = lines.take(~surplus)
        admitted = self._deduplication.admit(lines)
        for position, code, reason in admitted.refused:
            rejected += _rejections(routed, lines, np.array([position]), code, reason)
        self.outcomes.update(counted=admitted.counted, duplicate=admitted.duplicates, rejected=len(rejected))
        return admitted.lines, rejected

    def _count(self, lines: Lines, source: str) -> Iterator[Counted | Restated]:
        if not len(lines):
            return
        closed = self._own.closed
        late = lateness(lines.rows, self._rules, closed, self._own.watermark.batch_wait(source))
        yield Counted(lines, late)
        numbered = NumberedLines(lines.rows.view(np.uint8).copy().view(lines.rows.dtype), late)
        numbered.rows["series"] = self.windows.series.number(lines.names)[lines.rows["series"]]
        restating = lines.rows["day"] <= closed
        if restating.any():
            changed = list(self.windows.add(numbered.take(np.flatnonzero(restating))))
            for block, parts in groupby(changed, key=lambda part: part[0]):
                yield Restated(block, {day: slots for _, day, slots in parts})
            numbered = numbered.take(np.flatnonzero(~restating))
        if len(numbered.rows):
            self.windows.buffer(numbered)


def _rejections(routed: Routed, lines: Lines, which: Rows, code: str, reason: str) -> Iterator[Rejected]:
    for row in lines.rows[which]:
        if row["action"] in (REMEMBER, PRESUME):
            continue
        amount = money.text(money.to_ints(row["amount"])[0] * int(row["action"]))
        series = series_of(lines.names[row["series"]])
        parts = (row["id"].decode(errors="ignore"), *series, str(to_date(int(row["day"]))), amount)
        place = (routed.topic, routed.progress.partition, int(row["place"]))
        yield Rejected(code, reason, *place, content=", ".join(filter(None, parts)))
