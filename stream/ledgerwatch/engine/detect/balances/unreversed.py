"""An accrual has not been reversed, where those like it are. It is raised as `uncleared`."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from ledgerwatch.engine.detect.balances.items import Habit, Item, clear, grouped, netted, total
from ledgerwatch.engine.detect.balances.problems import Problem, in_words
from ledgerwatch.engine.detect.balances.uncleared import CHECK, GRACE_DAYS
from ledgerwatch.engine.detect.balances.watched import Setting, Watched, compacted
from ledgerwatch.wording import counted

FIRST_OF_ITS_KIND_DAYS = 45
"""The wait for an accrual of a cost that has not been accrued before."""
_NEAR = 0.25
"""An invoice or payment within this share of an accrual may be what it was for."""
_LINES_FOR_A_HABIT, _LINES_FOR_A_RULE = 4, 12
"""That have cleared: of one cost, and in the whole account."""
_YEAR = 365


class Accruals(Watched):
    habits: dict[str, Habit] = msgspec.field(default_factory=dict)
    """By the account that is accrued for, since utilities are reversed while a bonus builds up."""

    def take(self, lines: Sequence[Item], began: int) -> None:
        today = lines[0].day
        self.items, cleared = clear(self.items, lines, today - self._usual_days() - GRACE_DAYS)
        for group in cleared:
            self.habits.setdefault(min(group, key=lambda item: item.day).against, Habit()).learn(group, today)
        old = [item for item in self.items if item.day < today - _YEAR]
        self.items = compacted(old) + self.items[len(old) :]

    def problems(self, setting: Setting) -> list[Problem]:
        today, usual = setting.today - setting.late, self._usual_days()
        left = self._unsettled(setting.side or -1)
        stayed = Counter(item.against for item in left if item.day < today - usual - GRACE_DAYS)
        account_reverses = sum(habit.lines for habit in self.habits.values()) >= max(
            _LINES_FOR_A_RULE, 4 * stayed.total()
        )

        def is_overdue(item: Item) -> bool:
            habit = self.habits.get(item.against, Habit())
            if habit.lines >= _LINES_FOR_A_HABIT:
                reverses = habit.lines >= 4 * (stayed[item.against] - 1)
                return reverses and item.day < today - habit.usual_days(usual) - GRACE_DAYS
            alone = sum(other.against == item.against for other in left) == 1
            return alone and account_reverses and item.day < today - max(usual, FIRST_OF_ITS_KIND_DAYS)

        found = []
        for own in grouped(left, lambda item: (item.day, item.journal)).values():
            name = f"{setting.series} {own[0].day} {own[0].journal}"
            items = own if setting.said(CHECK, name) else list(filter(is_overdue, own))
            if items and abs(total(items)) >= setting.trivial and own[0].day > setting.began:
                found.append(Problem(CHECK, name, [setting.series], _summary(items, setting, usual), items))
        return found

    def _usual_days(self) -> int:
        """Of the commonest kind of accrual."""
        commonest = max(self.habits.values(), key=lambda habit: habit.lines, default=Habit())
        return commonest.usual_days(FIRST_OF_ITS_KIND_DAYS)

    def _unsettled(self, side: int) -> list[Item]:
        """The accruals, less what has been released against the same cost, invoiced or paid."""
        left = netted(self.items, lambda item: item.reference, lambda item: item.against)
        accruals = [item for item in left if item.side == side]
        for other in (item for item in left if item.side != side and not item.against):
            earlier = [item for item in accruals if item.day <= other.day]
            nearest = min(earlier, key=lambda item: abs(item.amount + other.amount), default=None)
            if nearest and float(abs(nearest.amount + other.amount)) <= _NEAR * float(abs(nearest.amount)):
                accruals.remove(nearest)
        return accruals


def _summary(items: Sequence[Item], setting: Setting, usual: int) -> str:
    first = items[0]
    journal = f", journal {first.journal}" if first.journal else ""
    return (
        f"Accrual not reversed? {setting.money(total(items))} of {in_words(first.day)}{journal}, is still in "
        f"{setting.title}. Others are reversed within {counted(max(usual, 1), 'day')}."
    )
