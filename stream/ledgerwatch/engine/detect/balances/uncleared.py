"""A clearing or suspense account holds items for far longer than it does as a rule."""

from collections.abc import Sequence
from decimal import Decimal

import msgspec

from ledgerwatch.engine.detect.balances.items import Habit, Item, clear, grouped, netted, total
from ledgerwatch.engine.detect.balances.problems import Problem, in_words, problem_of
from ledgerwatch.engine.detect.balances.watched import MOST_ITEMS, Setting, Watched, compacted
from ledgerwatch.engine.detect.check import Check
from ledgerwatch.wording import counted, side_of

CHECK = Check(
    name="uncleared",
    title="Not cleared",
    description="Items have stayed in a clearing or suspense account for far longer than is usual.",
    advice="Go through the open items, the oldest first, and post the entry that clears each.",
    needs=("role:clearing",),
)
GRACE_DAYS = 10
UNTRIED_DAYS = 15
"""Taken as usual in an account in which nothing has cleared yet."""
OPENING_DAYS, SLOW_OPENING_DAYS = 45, 180
"""An unknown opening balance may be cleared for so long: the longer by a line that looks like a clearing."""
_EXACT_SHARE, _EXACT_LINES = 0.8, 4


class Clearing(Watched):
    habit: Habit = msgspec.field(default_factory=Habit)
    lines: int = 0
    exact: bool = False
    """Its items have been seen to clear to the cent. In others, any later line may be what clears one."""

    def take(self, lines: Sequence[Item], began: int) -> None:
        today, usual = lines[0].day, self.habit.usual_days(UNTRIED_DAYS)
        self.items, cleared = clear(self.items, lines, today - usual - usual // 2 - GRACE_DAYS // 2)
        for group in cleared:
            self.habit.learn(group, today)
        self.lines += len(lines)
        self.exact |= self.habit.lines >= max(_EXACT_LINES, _EXACT_SHARE * self.lines)
        if not self.exact and len(self.items) > MOST_ITEMS:
            self.items = _by_day(self.items, before=today - GRACE_DAYS // 2)
        # The first weeks' items stay apart, since they may belong to an opening balance.
        early = [item for item in self.items if item.day < began + OPENING_DAYS]
        later, due = self.items[len(early) :], today - _patience(usual)
        overdue = [item for item in later if item.day < due]
        self.items = early + compacted(_set_off(overdue)) + later[len(overdue) :]

    def problems(self, setting: Setting) -> list[Problem]:
        """It opens on items that are long overdue, and from then on covers all that are later than usual."""
        usual, today = self.habit.usual_days(UNTRIED_DAYS), setting.today - setting.late
        items = self._accounted_for(setting)
        late = [item for item in items if item.day < today - usual]
        stuck = total(late)
        if not self.exact:
            young = total(item for item in items[len(late) :] if item.amount * stuck < 0)
            stuck = stuck + young if abs(young) < abs(stuck) else Decimal(0)
        overdue = total(item for item in late if item.day < today - _patience(usual))
        opens = overdue * stuck > 0 and min(abs(overdue), abs(stuck)) >= setting.trivial
        if not (opens or (setting.said(CHECK, setting.series) and abs(stuck) >= setting.trivial)):
            return []
        if not self.exact:
            late += [item for item in items[len(late) :] if item.amount * stuck < 0]
        elif self.habit.last < today - _patience(usual):  # nothing clears any more, so nor will the newest
            late = items
        left = _set_off(late)
        if not left:
            return []
        amount = total(left)
        habit = f" Items usually clear within {counted(max(usual, 1), 'day')}." if self.habit.lines else ""
        summary = (
            f"{setting.money(amount)} has not cleared from {setting.title}: a {side_of(amount)}, "
            f"in {counted(len(left), 'item')} from {in_words(left[0].day)}.{habit}"
        )
        return [problem_of(CHECK, setting.series, [setting.series], summary, left, setting.today)]

    def _accounted_for(self, setting: Setting) -> list[Item]:
        """With the opening balance, or else without the items that may have cleared it."""
        if setting.opening is not None:
            opening = Item(setting.began - 1, setting.opening, reference="opening balance")
            return [opening, *self.items] if setting.opening else self.items
        items = [item for item in self.items if item.day >= setting.began + OPENING_DAYS]
        doubtful = [item for item in items if item.day < setting.began + SLOW_OPENING_DAYS]
        if not self.habit.lines or total(doubtful) * self.habit.opening_side < 0:
            return items[len(doubtful) :]
        return items


def _patience(usual: int) -> int:
    return 2 * usual + GRACE_DAYS


def _by_day(items: Sequence[Item], before: int) -> list[Item]:
    """Earlier days' debits and credits as one item each, since singly they would clear nothing."""
    sides = grouped((item for item in items if item.day < before), lambda item: (item.day, item.side))
    merged = [own[0] if len(own) == 1 else Item(own[0].day, total(own)) for own in sides.values()]
    return merged + [item for item in items if item.day >= before]


def _set_off(items: Sequence[Item]) -> list[Item]:
    return netted(items, lambda item: item.reference, lambda item: item.day, lambda item: True)
