"""Open items: the lines of an account that no other line has cleared yet."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal
from itertools import accumulate

import msgspec
import polars as pl
from msgspec.structs import replace

_RUNS_TRIED = 5
"""Of a day's largest lines, so many are tried as the settlement of a run of items."""
_LIKE_A_SETTLEMENT = Decimal("0.2")
"""Of one. Refunds are on its side too, but smaller."""
_MONTHS = 12
_MONTH = 30


class Item(msgspec.Struct, frozen=True, array_like=True, gc=False):
    day: int
    amount: Decimal
    """Debits are positive."""
    journal: str = ""
    counterparty: str = ""
    reference: str = ""
    against: str = ""
    """The account of profit and loss on its journal's other side, if there is one."""

    @property
    def side(self) -> int:
        return 1 if self.amount > 0 else -1


Match = Sequence[Item]
"""Items that add up to nothing."""


class Habit(msgspec.Struct):
    """How some items have cleared."""

    lines: int = 0
    longest: dict[int, int] = {}
    """The most days that one took, in each of the latest months."""
    opening_side: int = 0
    """How many more began as a debit than as a credit."""
    last: int = 0

    def learn(self, group: Match, today: int) -> None:
        first, last = min(group, key=lambda item: item.day), max(item.day for item in group)
        self.lines, self.last = self.lines + len(group), max(self.last, today)
        self.opening_side += first.side if first.day < last else 0
        month = today // _MONTH
        self.longest[month] = max(self.longest.get(month, 0), last - first.day)
        if len(self.longest) > _MONTHS:
            del self.longest[min(self.longest)]

    def usual_days(self, otherwise: int) -> int:
        """Within which everything cleared in three months of four."""
        return upper_quartile(self.longest.values(), otherwise)


def upper_quartile(days: Iterable[int], otherwise: int) -> int:
    ranked = sorted(days)
    return ranked[3 * len(ranked) // 4] if ranked else otherwise


def units(millionths: int) -> Decimal:
    return Decimal(millionths).scaleb(-6)


def signed(lines: pl.DataFrame) -> pl.DataFrame:
    """With each withdrawal as a line on the other side, which clears the one that it takes back."""
    if not lines["withdrawn"].any():
        return lines
    sign = pl.when("withdrawn").then(-1).otherwise(1)
    return lines.with_columns(pl.col("amount") * sign, pl.col("exact") * sign)


def total(items: Iterable[Item]) -> Decimal:
    return sum((item.amount for item in items), Decimal(0))


def clear(items: Sequence[Item], lines: Sequence[Item], since: int) -> tuple[list[Item], list[Match]]:
    """What stays open after one day's lines, in order of day, and what cleared exactly.

    Among equal amounts a line takes the oldest item dated from `since` on, so that one that is stuck stays.
    """
    if not items and not total(lines):
        return [], [lines]
    # A line on the side of what is open comes first, so that the day's own pair meets first.
    side = 1 if total(items) > 0 else -1
    ordered = sorted(lines, key=lambda line: (line.side != side, line.amount, line.journal, line.reference))
    left, cleared = [*items, *ordered], list[Match]()
    for key in (lambda item: item.reference), (lambda item: True):
        left, pairs = _pair(left, key, since)
        cleared += pairs
    day = lines[0].day
    left.sort(key=lambda item: item.day)
    for together in (lambda item: item.reference), (lambda item: item.day == day), (lambda item: True):
        groups = [group for key, group in grouped(left, together).items() if key and not total(group)]
        left, cleared = _without(left, groups), cleared + groups
    new = sorted((item for item in left if item.day == day), key=lambda item: -abs(item.amount))
    for line in new[:_RUNS_TRIED]:
        others = [item for item in left if item is not line]
        if len(others) == len(left):
            continue
        # An earlier settlement that matched nothing lies among the next one's items, and must not part them.
        unlike = [item for item in others if item.amount / line.amount < _LIKE_A_SETTLEMENT]
        if run := _run(others, -line.amount) or _run(unlike, -line.amount):
            left = _without(others, [run])
            cleared.append([*run, line])
    return left, cleared


def netted(items: Sequence[Item], *keys: Callable[[Item], Hashable]) -> list[Item]:
    """What is left once items that share a key have been set against each other, by each key in turn."""
    left = list(items)
    for key in keys:
        groups = grouped(left, key)
        left = [item for shared, group in groups.items() for item in (_net(group) if shared else group)]
        left.sort(key=lambda item: item.day)
    return left


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> dict[Hashable, list[Item]]:
    groups: dict[Hashable, list[Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _pair(
    items: Sequence[Item], key: Callable[[Item], Hashable], since: int
) -> tuple[list[Item], list[Match]]:
    waiting: dict[tuple[Hashable, Decimal], list[Item]] = defaultdict(list)
    pairs: list[Match] = []
    for item in items:
        if not (shared := key(item)):
            continue
        if mates := waiting.get((shared, -item.amount)):
            fresh = next((at for at, mate in enumerate(mates) if mate.day >= since), -1)
            pairs.append((mates.pop(fresh), item))
        else:
            waiting[shared, item.amount].append(item)
    return _without(items, pairs), pairs


def _run(items: Sequence[Item], amount: Decimal) -> Sequence[Item]:
    """The earliest neighbours that add up to the amount, as some days' takings do to their settlement."""
    starts: dict[Decimal, int] = {}
    for stop, running in enumerate(accumulate((item.amount for item in items), initial=Decimal(0))):
        if running - amount in starts:
            return items[starts[running - amount] : stop]
        starts[running] = stop
    return ()


def _net(items: Sequence[Item]) -> list[Item]:
    """Each is set against the latest before it. What is left keeps the larger one's date and details."""
    left: list[Item] = []
    for item in items:
        while item.amount and left and left[-1].side != item.side:
            other = left.pop()
            larger = max(other, item, key=lambda one: abs(one.amount))
            item = replace(larger, amount=other.amount + item.amount)
        left += [item] if item.amount else []
    return left


def _without(items: Sequence[Item], groups: Iterable[Match]) -> list[Item]:
    gone = {id(item) for group in groups for item in group}
    return [item for item in items if id(item) not in gone]
