"""What one examination looks at."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ledgerwatch.engine.books.bookkeeper import YOUNG_DAYS, Progress
from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.frame import column_of
from ledgerwatch.engine.books.keys import Ints, Keys, Mask
from ledgerwatch.engine.books.memory import SIZEABLE, Memory
from ledgerwatch.engine.books.size import Size
from ledgerwatch.engine.books.understood import Understood, by_pair
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.detect.habits import SizeHabit
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.payments.remembered import equal_before
from ledgerwatch.engine.plan import Plan
from ledgerwatch_models.calendar.events import HOLIDAY, PERIOD_END
from ledgerwatch_models.history import Floats


@dataclass(frozen=True)
class Scope:
    memory: Memory
    books: Progress
    plan: Plan
    rows: Ints
    """Of the lines to examine, each against those that were known before it."""
    days: Ints
    """Sorted. Each is examined against the days before it."""
    last_day: int
    """Nothing is expected of later days: the lines may end here."""

    @property
    def today(self) -> int:
        return self.books.closed

    @property
    def is_replay(self) -> bool:
        """It asks what a history would have raised at the time, even if that would since be withdrawn."""
        return not self.books.live_from

    @property
    def size(self) -> Size:
        return self.books.size

    @cached_property
    def lines(self) -> Understood:
        return self.memory.lines[self.rows]

    @cached_property
    def habit(self) -> tuple[Ints, Mask]:
        """Of each line's party in its account."""
        return self.memory.habit(by_pair, self.lines)

    @cached_property
    def sizes(self) -> SizeHabit:
        return SizeHabit(self.memory, self.lines, self.habit)

    @cached_property
    def equal_pairs(self) -> tuple[Ints, Ints]:
        """Rows of its sizeable lines, and of the earlier lines with their amounts."""
        is_sizeable = self.in_material_lines(self.lines.amount, self.lines.currency) >= SIZEABLE
        return equal_before(self.memory, self.rows[is_sizeable])

    @cached_property
    def feeds(self) -> list[Group]:
        """The groups in which this ledger's lines can come or fail together, widest first."""
        columns = self.books.columns
        departments = [Group.DEPARTMENT] if columns & {"department", "cost_centre"} else []
        return [Group.LEDGER, *departments, *([Group.SOURCE] if "source" in columns else []), Group.ACCOUNT]

    def day_sums(self, group: Group) -> Rows:
        """Of each group on each of these days on which it has lines."""
        sums = self.memory.sums(group)
        recent = np.flatnonzero(sums.days >= self.days[0])
        return sums.values.take(recent[np.isin(sums.days[recent], self.days)])

    def days_before(self, group: Group, sums: Rows, most: int) -> tuple[Rows, Mask]:
        """(sums, most): each group's latest earlier days with lines, and which of them may teach."""
        past, exists = self.memory.sums(group).latest(sums["key"], sums["day"] - 1, most)
        return past, exists & ~self.memory.untaught(group, past)

    def in_material_lines(self, amounts: Floats, currency: Keys) -> Floats:
        return np.abs(amounts) / self.size.materials(currency)

    @cached_property
    def first_days(self) -> Rows:
        """The day sum of each account's first day."""
        return self.memory.sums(Group.ACCOUNT).first_values()

    def reorganised(self, series: Keys, days: Ints) -> Floats:
        """For young accounts: the log of how many times more accounts than usual have lately been opened."""
        young = self.memory.sums(Group.ACCOUNT).count(series, 0, days - YOUNG_DAYS) == 0
        if not young.any():
            return np.zeros(len(series))
        firsts = self.first_days["day"]
        opened = np.sort(firsts[firsts > self.books.born + YOUNG_DAYS])
        lately = opened.searchsorted(days, side="right") - opened.searchsorted(days - 30)
        return np.asarray(np.log(np.maximum(young * lately / (2 + 0.02 * self.size.accounts), 1)))

    def during_events(self, days: Ints, *, holidays_only: bool = False, margin: int = 0) -> Mask:
        near = days[..., None] + np.arange(-margin, margin + 1)
        return np.asarray(np.isin(near, self._events[holidays_only]).any(-1))

    @cached_property
    def _events(self) -> tuple[list[int], list[int]]:
        events: list[int] = []
        holidays: list[int] = []
        year = to_date(self.today).year
        for event in self.plan.calendar(year - 2, year).events:
            days = range(to_day(event.start), to_day(event.end) + 1)
            events += days if event.kind != PERIOD_END else []
            holidays += days if event.kind == HOLIDAY else []
        return events, holidays

    def text(self, detail: str, row: int | np.integer) -> str:
        """`detail` may also be `account` or `currency`."""
        column = detail if detail in ("account", "currency") else column_of(detail)
        values = self.memory.text.get_column(column, default=None)
        text = "" if values is None else values[int(row)]
        return str(text or (self.text("cost_centre", row) if detail == "department" else ""))
