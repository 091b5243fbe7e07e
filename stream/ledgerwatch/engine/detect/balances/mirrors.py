"""Matches each line on an intercompany account with its mirror in the other company's books."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal
from itertools import pairwise
from math import log
from statistics import median
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from ledgerwatch.engine.books.rates import MissingRate, Rates
from ledgerwatch.engine.detect.balances.items import Item, upper_quartile
from ledgerwatch.engine.detect.balances.uncleared import GRACE_DAYS, UNTRIED_DAYS
from ledgerwatch.engine.lines import series_name
from ledgerwatch.wording import sum_of

RATE_TOLERANCE = 0.03
"""Two companies seldom translate at quite the same rate."""
APART_DAYS = 45
"""Lines further apart are mirrors only if they have one reference."""
_REMEMBERED, _RECENT_RATES = 12, 4
_CENT = Decimal("0.01")
N = TypeVar("N")


class Entry(msgspec.Struct, frozen=True):
    """A line that has no mirror yet, or else what a company's line was out by."""

    item: Item
    entity: str
    account: str
    currency: str
    known: int
    document: str
    partner: str = ""
    """Blank if nothing says which company it is with."""
    differs: str = ""
    """Of a difference: the two amounts, in words."""
    slack: float = 0.0
    """How far off a translated difference may be."""

    @property
    def series(self) -> str:
        return series_name(self.account, self.currency, self.entity)

    @property
    def stream(self) -> str:
        return f"{self.series} {self.item.counterparty}"


class Dealings(msgspec.Struct):
    """How one company's latest lines have matched another's."""

    series: str = ""
    sizes: list[float] = []
    rates: list[float] = []
    """Its amount for each unit of the other's."""
    odd_rate: float = 0.0
    """The last that was refused. If it comes again, the rate has moved."""
    lags: list[int] = []


class Mirrors(msgspec.Struct):
    open: list[Entry] = []
    dealings: dict[str, dict[str, Dealings]] = {}
    partners: dict[str, str] = {}
    """By a stream of lines: the company that mirrored its last."""

    def between(self, entity: str, partner: str) -> Dealings:
        return self.dealings.get(entity, {}).get(partner) or Dealings()

    def is_ripe(self, entry: Entry, today: int) -> bool:
        usual = upper_quartile(self.between(entry.entity, entry.partner).lags, UNTRIED_DAYS)
        return bool(entry.differs) or entry.item.day + usual + GRACE_DAYS < today

    def rate(self, entry: Entry, entity: str, currency: str, table: Rates) -> float | None:
        """What a unit of the entry is worth to the other company: by the table, or by their last dealings."""
        if entry.currency == currency:
            return 1.0
        try:
            return float(table.on(entry.currency, entry.item.day) / table.on(currency, entry.item.day))
        except MissingRate:
            rates = self.between(entity, entry.entity).rates
            return median(rates[-3:]) if len(rates) > 1 else None

    def match(self, today: int, table: Rates, new: Sequence[Entry]) -> None:
        self.open = [*self.open, *new]

        def agree(one: Entry, other: Entry) -> bool:
            return self._agree(one, other, table)

        def near(one: Entry, other: Entry, days: int = APART_DAYS) -> bool:
            return abs(one.item.day - other.item.day) <= days or bool(one.differs or other.differs)

        def both_waited(one: Entry, other: Entry) -> bool:
            outsider = all(side.item.counterparty and not side.partner for side in (one, other))
            lines = not (one.differs or other.differs or outsider)
            return lines and near(one, other, GRACE_DAYS) and self.is_ripe(one, today)

        if new:
            self._pair(lambda one: one.document, agree, table)
            self._pair(lambda one: (one.currency, abs(one.item.amount)), near, table)
            if len({one.currency for one in self.open}) > 1:
                self._pair(lambda one: True, lambda one, other: near(one, other) and agree(one, other), table)
            self._cancel()
            self._pair(lambda one: not one.differs and one.document, near, table)
        self._pair(lambda one: self.is_ripe(one, today + GRACE_DAYS), both_waited, table)

    def _pair(
        self, key: Callable[[Entry], Hashable], fits: Callable[[Entry, Entry], bool], table: Rates
    ) -> None:
        """Among entries that share a key, each takes the nearest that fits: in date, and then in size."""
        waiting: dict[tuple[Hashable, str, int], list[Entry]] = defaultdict(list)
        entities, gone, differences = sorted({one.entity for one in self.open}), set(), []
        keyed = [(shared, one) for one in self.open if (shared := key(one))]
        for shared, one in keyed:
            waiting[shared, one.entity, one.item.side].append(one)
        for shared, one in keyed:
            others = (
                other
                for entity in entities
                if entity != one.entity and one.partner in ("", entity) and id(one) not in gone
                for other in waiting.get((shared, entity, -one.item.side), ())
                if id(other) not in gone and other.partner in ("", one.entity) and fits(one, other)
            )
            if mate := min(others, key=lambda other: _distance(one, other), default=None):
                gone |= {id(one), id(mate)}
                differences += self._settle(one, mate, table)
        self.open = [one for one in self.open if id(one) not in gone] + differences

    def _cancel(self) -> None:
        """A company has reversed its own line, or made up its difference."""
        waiting: dict[tuple[str, str, int], list[Entry]] = defaultdict(list)
        for one in self.open:
            earlier = waiting[one.entity, one.currency, -one.item.side]
            undone = (
                other
                for other in earlier
                if abs(one.item.amount + other.item.amount) <= other.slack + one.slack
                and (one.partner == other.partner or not (one.partner and other.partner))
            )
            if mate := next(undone, None):
                earlier.remove(mate)
            else:
                waiting[one.entity, one.currency, one.item.side].append(one)
        left = {id(one) for entries in waiting.values() for one in entries}
        self.open = [one for one in self.open if id(one) in left]

    def _agree(self, one: Entry, other: Entry, table: Rates) -> bool:
        if one.currency == other.currency:
            return one.item.amount == -other.item.amount
        if (expected := self.rate(other, one.entity, one.currency, table)) is None:
            return False
        dealings = self.between(one.entity, other.entity)
        moves = [abs(log(later / earlier)) for earlier, later in pairwise(dealings.rates)]
        tolerance = max(RATE_TOLERANCE, 3 * median(moves) if len(moves) > 2 else 0)
        tolerance += one.slack / abs(float(one.item.amount)) + other.slack / abs(float(other.item.amount))
        # A payment is often booked at the rate of the invoice that it settles.
        usual = [expected, *dealings.rates[-_RECENT_RATES:]]
        return any(abs(_ratio(one, other) / rate - 1) <= tolerance for rate in usual)

    def _settle(self, one: Entry, other: Entry, table: Rates) -> list[Entry]:
        """Returns their difference, if they have one. It is the later one's, or else the smaller one's."""
        rate = self.rate(other, one.entity, one.currency, table)
        odd = self.between(one.entity, other.entity).odd_rate if one.currency != other.currency else 0
        has_moved = abs(odd / _ratio(one, other) - 1) < RATE_TOLERANCE
        agreed = rate is None or has_moved or self._agree(one, other, table)
        if not (one.differs or other.differs):
            self._learn(one, other, agreed)
            self._learn(other, one, agreed)
        if agreed or rate is None:
            return []
        if (one.known, one.item.day, _ratio(one, other) < rate) < (other.known, other.item.day, True):
            one, other, rate = other, one, 1 / rate
        mirrored = other.item.amount * Decimal(rate)
        gap = one.item.amount + (other.item.amount if rate == 1 else mirrored.quantize(_CENT))
        words = " and ".join(f"{side.entity} has {_sum(side)}" for side in (one, other))
        slack = 0 if one.currency == other.currency else RATE_TOLERANCE * abs(float(mirrored))
        item = replace(one.item, day=min(one.item.day, other.item.day), amount=gap)
        return [replace(one, item=item, partner=other.entity, differs=words, slack=slack)] if gap else []

    def _learn(self, one: Entry, other: Entry, agreed: bool) -> None:
        dealings = self.dealings.setdefault(one.entity, {}).setdefault(other.entity, Dealings())
        dealings.series, self.partners[one.stream] = one.series, other.entity
        dealings.sizes = _latest(dealings.sizes, abs(float(one.item.amount)))
        lag = max(one.known, other.known) - min(one.item.day, other.item.day)
        dealings.lags = _latest(dealings.lags, lag)
        if one.currency != other.currency:
            dealings.odd_rate = 0 if agreed else _ratio(one, other)
            dealings.rates = _latest(dealings.rates, _ratio(one, other)) if agreed else dealings.rates


def _latest(values: Iterable[N], new: N) -> list[N]:
    return [*values, new][-_REMEMBERED:]


def _ratio(one: Entry, other: Entry) -> float:
    return abs(float(one.item.amount / other.item.amount))


def _distance(one: Entry, other: Entry) -> tuple[int, float]:
    return abs(one.item.day - other.item.day), abs(log(_ratio(one, other)))


def _sum(entry: Entry) -> str:
    return sum_of(entry.item.amount, entry.currency)
