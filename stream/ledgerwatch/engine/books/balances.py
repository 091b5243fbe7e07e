"""Balances, from opening balances and lines, and their tie-out to trial balances."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from ledgerwatch.engine.books.stated import Places, StatedBalance
from ledgerwatch.engine.books.statement import IN_CREDIT, RESULTS
from ledgerwatch.engine.days import month_start
from ledgerwatch_models.history import Series

Amounts = Mapping[Series, int]
Source = Literal["trial balance", "lines", "later trial balance", "unknown"]
"""Of an entity's opening balances."""
_HALF_A_CENT = 5_000
"""A trial balance is printed in cents, while a line may have six decimals."""


class Difference(NamedTuple):
    series: Series
    stated: int
    ledger: int

    @property
    def amount(self) -> int:
        """What the lines lack: a debit if positive."""
        return self.stated - self.ledger


@dataclass(frozen=True)
class TieOut:
    """One entity's trial balance of one day, beside its books."""

    entity: str
    day: int
    agreed: int
    differences: list[Difference]
    """The largest first."""
    unknown: list[Difference]
    """These differ, but their opening balance is unknown, so nothing follows from that."""
    unlisted: int
    """Accounts with a balance that it leaves out, where it is only a part of the books."""
    year_start: int | None
    """Set if it has closed a year's result to equity, which the lines have not."""


class Balances:
    """`posted(day)` is the sum of each series' lines up to that day, and `began` each entity's first day.

    `ledger` is every series that has lines, and `type_of` gives an account's type.
    """

    def __init__(
        self,
        stated: Iterable[StatedBalance],
        posted: Callable[[int], Amounts],
        began: Mapping[str, int],
        type_of: Callable[[str], str | None],
        ledger: Iterable[Series],
        formerly: Mapping[str, str] | None = None,
    ) -> None:
        self.places, self._read_posted = Places(ledger, formerly), posted
        self.began, self._type_of, self._posted = began, cache(type_of), cache(self._by_entity)
        self._stated: dict[str, dict[int, Counter[Series]]] = defaultdict(lambda: defaultdict(Counter))
        for account, currency, entity, day, amount in stated:
            series = self.places.find(account, currency, entity)
            own = self._stated[series.entity][day]
            own[series] = own.get(series, 0) + amount
        for by_day in self._stated.values():
            by_day |= {day: self._with_debits_positive(own) for day, own in by_day.items()}
        self._opening: dict[str, dict[Series, int]] = defaultdict(dict)
        self.opened = dict(began)
        """The day from which each entity's balances are known."""
        self.sources: dict[str, Source] = {}
        self._whole: set[str] = set()
        self._first: dict[str, TieOut] = {}
        for entity in began:
            self.sources[entity] = self._open(entity)
        self.opening = {series: amount for own in self._opening.values() for series, amount in own.items()}
        """Before the first line. One that is absent is zero or unknown: see `is_known`."""

    def is_known(self, series: Series) -> bool:
        return series.entity in self._whole or self.places.present(series) in self._opening[series.entity]

    def is_whole(self, entity: str) -> bool:
        """Whether every opening balance of the entity is known."""
        return entity in self._whole

    @property
    def strays(self) -> list[str]:
        """Entities that only a trial balance has. One that is empty needed an entity column."""
        return sorted(self._stated.keys() - {*self.places.entities})

    def at(self, entity: str, day: int) -> dict[Series, int]:
        """At the end of the day. Where the opening balance is unknown, this is the movement alone."""
        balances = dict(self._opening.get(entity, {}))
        for series, amount in self._posted(day).get(entity, {}).items():
            balances[series] = balances.get(series, 0) + amount
        return balances

    def days(self, entity: str) -> list[int]:
        """Those of the entity's trial balances that can be tied out."""
        return sorted(day for day in self._stated.get(entity, ()) if day >= self.began[entity])

    def tie_outs(self, until: int) -> list[TieOut]:
        due = [(day, entity) for entity in self.began for day in self.days(entity) if day <= until]
        return [self.tie_out(entity, day) for day, entity in sorted(due)]

    def tie_out(self, entity: str, day: int) -> TieOut:
        if (first := self._first.get(entity)) and first.day == day:
            return first
        stated = self._stated[entity][day]
        books, year_start = self._as_closed(entity, day)
        left_out = [series for series, amount in books.items() if amount and series not in stated]
        compared = [*stated, *left_out] if is_whole(stated) else list(stated)
        apart = {series for series in compared if _differ(stated[series], books.get(series, 0))}
        telling = [series for series in compared if stated[series] or series in apart]
        unknown = set() if entity in self._whole else self._unknown(telling, apart)
        found = [Difference(series, stated[series], books.get(series, 0)) for series in sorted(apart)]
        found.sort(key=lambda one: -abs(one.amount))
        return TieOut(
            entity,
            day,
            agreed=len(compared) - len(apart),
            differences=[one for one in found if one.series not in unknown],
            unknown=[one for one in found if one.series in unknown],
            unlisted=len(stated) + len(left_out) - len(compared),
            year_start=year_start,
        )

    def _with_debits_positive(self, stated: Counter[Series]) -> Counter[Series]:
        """One that is printed in a statement's signs proves it, by balancing only once they are turned."""
        if is_whole(stated):
            return stated
        turned = {one: -x if self._type_of(one.account) in IN_CREDIT else x for one, x in stated.items()}
        return Counter(turned) if is_whole(turned) else stated

    def _by_entity(self, day: int) -> dict[str, dict[Series, int]]:
        sums: dict[str, dict[Series, int]] = defaultdict(dict)
        for series, amount in self._read_posted(day).items():
            own, present = sums[series.entity], self.places.present(series)
            own[present] = own.get(present, 0) + amount
        return sums

    def _open(self, entity: str) -> Source:
        first_day = self._posted(self.began[entity]).get(entity, {})
        if earlier := [day for day in self._stated.get(entity, ()) if day < self.began[entity]]:
            stated = self._stated[entity][max(earlier)]
            held = [series for series, amount in stated.items() if amount]
            # An export often begins with an entry that brings the same balances forward.
            if 2 * sum(first_day.get(series) == stated[series] for series in held) > max(len(held), 2):
                self._whole.add(entity)
                return "lines"
            self._opening[entity] = dict(stated)
            self.opened[entity] = max(earlier)
            if is_whole(stated):
                self._whole.add(entity)
            return "trial balance"
        if any(amount and self._type_of(series.account) == "equity" for series, amount in first_day.items()):
            self._whole.add(entity)
            return "lines"
        if not (days := self.days(entity)):
            return "unknown"
        first = self._first[entity] = self.tie_out(entity, days[0])
        self._opening[entity] = dict.fromkeys(self._stated[entity][first.day], 0)
        self._opening[entity] |= {one.series: one.amount for one in first.unknown}
        if not first.unlisted:
            self._whole.add(entity)
        return "later trial balance" if first.unknown else "lines"

    def _unknown(self, compared: list[Series], apart: set[Series]) -> set[Series]:
        """If most accounts of a kind agree with no opening balance, then that kind began at nothing."""
        kinds: dict[bool, set[Series]] = defaultdict(set)
        for series in compared:
            if not self.is_known(series):
                kinds[self._is_result(series)].add(series)
        mostly_apart = [own for own in kinds.values() if 2 * len(own & apart) >= len(own)]
        return apart & set().union(*mostly_apart)

    def _as_closed(self, entity: str, day: int) -> tuple[Amounts, int | None]:
        """The books as the trial balance would show them.

        Many systems close a year without posting anything. The year's start that fits best is taken.
        """
        stated, books = self._stated[entity][day], self.at(entity, day)
        if not _count_apart(stated, books):
            return books, None
        readings: list[tuple[Amounts, int | None]] = [(books, None)]
        results = [series for series in stated if self._is_result(series) and stated[series]]
        if results and not any(books.get(series) for series in results):  # printed before the closing entry
            reopened = {series: -stated[series] for series in results}
            readings.append((self._swept(books, reopened, stated), None))
        fewest = min(_count_apart(stated, reading) for reading, _ in readings)
        # A year's end moves most results at once, so a few stray differences are not worth the search.
        if 2 * fewest >= max(len(results), 1):
            readings += self._closed_at_each_month(entity, day, books)
        return min(readings, key=lambda reading: _count_apart(stated, reading[0]))

    def _closed_at_each_month(self, entity: str, day: int, books: Amounts) -> Iterator[tuple[Amounts, int]]:
        """The books, had a year begun in each of the last 13 months, until one agrees."""
        stated, start = self._stated[entity][day], month_start(day + 1)
        for _ in range(13):
            closed = {
                series: amount
                for series, amount in self.at(entity, start - 1).items()
                if self._is_result(series)
                or (amount and stated[series] == books.get(series, 0) - amount != 0)
            }
            swept = self._swept(books, closed, stated)
            yield swept, start
            if start <= self.began[entity] or not _count_apart(stated, swept):
                return
            start = month_start(start - 1)

    def _swept(self, books: Amounts, closed: Amounts, stated: Counter[Series]) -> Amounts:
        """With the `closed` amounts moved to the account in which the trial balance seems to hold them."""
        swept, results = dict(books), Counter[str]()
        for series, amount in closed.items():
            swept[series] = swept.get(series, 0) - amount
            results[series.currency] += amount
        for currency, result in results.items():
            gaps = {
                series: amount - swept.get(series, 0) - result
                for series, amount in stated.items()
                if series.currency == currency and series not in closed
            }
            equity = [one for one, gap in gaps.items() if not gap or self._type_of(one.account) == "equity"]
            if not equity and is_whole(stated) and result:
                return books
            if equity:
                receiver = min(equity, key=lambda series: abs(gaps[series]))
                swept[receiver] = swept.get(receiver, 0) + result
        return swept

    def _is_result(self, series: Series) -> bool:
        return self._type_of(series.account) in RESULTS


def _differ(stated: int, ledger: int) -> bool:
    return abs(stated - ledger) > _HALF_A_CENT


def _count_apart(stated: Counter[Series], books: Amounts) -> int:
    compared = stated.keys() | books.keys() if is_whole(stated) else stated.keys()
    return sum(_differ(stated[series], books.get(series, 0)) for series in compared)


def is_whole(stated: Amounts) -> bool:
    """One whose debits equal its credits is of the whole books, so what it leaves out is nil."""
    sums = Counter[str]()
    for series, amount in stated.items():
        sums[series.currency] += amount
    return any(stated.values()) and all(abs(one) <= _HALF_A_CENT * len(stated) for one in sums.values())
