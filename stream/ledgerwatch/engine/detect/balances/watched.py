"""What the checks of one account's open items are given, and what each of them does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal

import msgspec

from ledgerwatch.engine.detect.balances.items import Item, total
from ledgerwatch.engine.detect.balances.problems import Problem
from ledgerwatch.engine.detect.check import Check
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.lines import series_of
from ledgerwatch.wording import Amount, sum_of

MOST_ITEMS = 1000
"""Past this, an account's newest overdue items are held as one."""


@dataclass(frozen=True)
class Setting:
    """Of one account, at a close."""

    series: str
    title: str
    """Its name, or else its code."""
    side: int
    today: int
    began: int
    """The first day of the entity's books."""
    late: int
    """The days that its lines usually take to become known."""
    opening: Decimal | None
    """None if it is unknown."""
    trivial: float
    said: Callable[[Check, str], Finding | None]
    """What was last said of the problem of this name, if it stands."""

    def money(self, amount: Amount) -> str:
        return sum_of(amount, series_of(self.series).currency)


class Watched(msgspec.Struct, tag=True):
    """An account whose role is known."""

    side: int
    items: list[Item] = []
    """In order of day."""

    def take(self, lines: Sequence[Item], began: int) -> None:
        """The lines share a day."""
        raise NotImplementedError

    def problems(self, setting: Setting) -> list[Problem]:
        raise NotImplementedError


def compacted(overdue: list[Item]) -> list[Item]:
    if len(overdue) <= MOST_ITEMS:
        return overdue
    kept, rest = overdue[: MOST_ITEMS - 1], overdue[MOST_ITEMS - 1 :]
    return [*kept, Item(rest[0].day, total(rest), reference="and later items")] if total(rest) else kept
