"""An accrual has not been reversed, where those like it are."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import islice
from math import inf

import msgspec
from msgspec.structs import replace

from ledgerwatch.engine.days import YEAR
from ledgerwatch.engine.detect.balances.items import Habit, Item, clear, grouped, total
from ledgerwatch.engine.detect.balances.postings import LONGEST_CLOSE
from ledgerwatch.engine.detect.balances.problems import Problem, in_words, problem_of
from ledgerwatch.engine.detect.balances.uncleared import GRACE_DAYS
from ledgerwatch.engine.detect.balances.watched import Setting, Watched, compacted
from ledgerwatch.engine.detect.check import Check
from ledgerwatch.engine.lines import series_name, series_of
from ledgerwatch.wording import counted

CHECK = Check(
    name="unreversed",
    title="Accrual not reversed",
    description="An accrual still stands, after those like it have been reversed.",
    advice="If its invoice has come, the cost is there twice: reverse the accrual.",
    needs=("role:accrual",),
)
FIRST_OF_ITS_KIND_DAYS = 45
"""The wait for an accrual of a cost that has not been accrued before."""
_NEAR = 0.25
"""An invoice or payment within this share of an accrual may be what it was for."""
_LINES_FOR_A_HABIT, _LINES_FOR_A_RULE = 4, 12
"""That have cleared: of one cost, and in the whole account."""
_RECENT = 200
"""So many of the latest accruals are compared with an invoice."""


class Accruals(Watched):
    habits: dict[str, Habit] = msgspec.field(default_factory=dict)
    """By the account that is accrued for, since utilities are reversed while a bonus builds up."""

    def take(self, lines: Sequence[Item], began: int) -> None:
        today = lines[0].day
        # What reversed an accrual from before the books began cannot reverse a later one.
        spent = [item for item in self.items if item.side != self._side and item.day < today]
        waiting = [item for item in self.items if item.side == self._side or item.day >= today]
        left, cleared = clear(waiting, lines, today - self._usual_days() - GRACE_DAYS)
        # A reversal may be known before its accrual, so only after a while is it set against another.
        items = _settled([*spent, *left], self._side, today - LONGEST_CLOSE)
        for group in cleared:
            self.habits.setdefault(min(group, key=lambda item: item.day).against, Habit()).learn(group, today)
        old = [item for item in items if item.day < today - YEAR]
        self.items = compacted(old) + items[len(old) :]

    def problems(self, setting: Setting) -> list[Problem]:
        today, usual = setting.today - setting.late, self._usual_days()
        left = _settled(self.items, self._side, inf)
        of_cost = Counter(item.against for item in left)
        stayed = Counter(item.against for item in left if item.day < today - usual - GRACE_DAYS)
        cleared = sum(habit.lines for habit in self.habits.values())
        account_reverses = cleared >= max(_LINES_FOR_A_RULE, 4 * stayed.total())

        def is_overdue(item: Item) -> bool:
            habit = self.habits.get(item.against, Habit())
            if habit.lines >= _LINES_FOR_A_HABIT:
                reverses = habit.lines >= 4 * (stayed[item.against] - 1)
                return reverses and item.day < today - habit.usual_days(usual) - GRACE_DAYS
            alone = of_cost[item.against] == 1
            return alone and account_reverses and item.day < today - max(usual, FIRST_OF_ITS_KIND_DAYS)

        found = []
        for own in grouped(left, lambda item: (item.day, item.journal)).values():
            name = f"{setting.series} {own[0].day} {own[0].journal}"
            items = own if setting.said(CHECK, name) else list(filter(is_overdue, own))
            if items and abs(total(items)) >= setting.trivial and own[0].day > setting.began:
                found.append(_problem(name, items, setting, usual))
        return found

    def _usual_days(self) -> int:
        """Of the commonest kind of accrual."""
        commonest = max(self.habits.values(), key=lambda habit: habit.lines, default=Habit())
        return commonest.usual_days(FIRST_OF_ITS_KIND_DAYS)

    @property
    def _side(self) -> int:
        return self.side or -1


def _settled(items: Iterable[Item], side: int, until: float) -> list[Item]:
    """Sets each line up to that day against earlier accruals: of its reference or cost, or of its size."""
    left: dict[int, Item] = {}
    alike: dict[tuple[str, str], list[int]] = defaultdict(list)
    for at, item in enumerate(sorted(items, key=lambda item: (item.day, item.side != side))):
        keys = [key for key in (("reference", item.reference), ("cost", item.against)) if key[1]]
        if item.side == side or item.day > until:
            left[at] = item
            for key in keys if item.side == side else ():
                alike[key].append(at)
            continue
        amount = item.amount
        for key in keys:
            amount = _release(amount, alike[key], left)
        if left and amount == item.amount and not item.against:  # an invoice or a payment
            nearest = min(islice(reversed(left), _RECENT), key=lambda at: abs(left[at].amount + amount))
            if abs(float(amount / left[nearest].amount) + 1) <= _NEAR:
                del left[nearest]
    return list(left.values())


def _release(amount: Decimal, earlier: list[int], left: dict[int, Item]) -> Decimal:
    """Takes it off the `earlier` accruals that are `left`, the latest first. Gives what is over."""
    while earlier and amount:
        at = earlier.pop()
        if not (accrual := left.get(at)):
            continue
        taken = min(amount, -accrual.amount, key=abs)
        amount -= taken
        if rest := accrual.amount + taken:
            left[at] = replace(accrual, amount=rest)
            earlier.append(at)
        else:
            del left[at]
    return amount


def _problem(name: str, items: Sequence[Item], setting: Setting, usual: int) -> Problem:
    first, place = items[0], series_of(setting.series)
    costs = {series_name(*place._replace(account=one.against)) for one in items if one.against}
    journal = f", journal {first.journal}" if first.journal else ""
    summary = (
        f"Accrual not reversed? {setting.money(total(items))} of {in_words(first.day)}{journal}, is still in "
        f"{setting.title}. Others are reversed within {counted(max(usual, 1), 'day')}."
    )
    return problem_of(CHECK, name, [setting.series, *sorted(costs)], summary, items, setting.today)
