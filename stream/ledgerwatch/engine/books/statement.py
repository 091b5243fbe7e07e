"""A month's profit and loss and balance sheet. Money is in millionths, with debits positive."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Literal, get_args

from msgspec import Struct

from ledgerwatch.engine.books.account_names import AccountType

Basis = Literal["budget", "expected", "last_month", "last_year"]
BASES: tuple[Basis, ...] = get_args(Basis)
Period = Literal["month", "year", "balance"]
RESULTS = ("revenue", "expense")
IN_CREDIT: tuple[AccountType, ...] = ("revenue", "liability", "equity")
"""A statement shows these as positive when they are credits."""


class Figures(Struct, frozen=True, array_like=True, gc=False):
    """One is None where nothing is known: the ledger lacks that month, or there is no budget or no rate."""

    actual: int | None = None
    budget: int | None = None
    expected: int | None = None
    last_month: int | None = None
    last_year: int | None = None

    @property
    def is_nil(self) -> bool:
        return not (self.actual or self.budget or self.expected or self.last_month or self.last_year)


class Line(Struct, frozen=True, array_like=True, gc=False):
    account: str
    currency: str
    name: str | None
    heading: str | None
    """The name of its parent."""
    type: str | None
    inferred: bool
    """Its type was."""
    typical: bool
    """A typical month stands in for the month's forecasts, in whole or in part."""
    month: Figures
    year: Figures
    """To date."""
    balance: Figures
    """At the month's end."""

    @property
    def sign(self) -> int:
        return -1 if self.type in IN_CREDIT else 1

    @property
    def is_result(self) -> bool:
        return self.type in RESULTS


class RateUsed(Struct, frozen=True):
    currency: str
    average: str
    closing: str


class Statement(Struct, frozen=True):
    """A sign-off stores one, so a field may be added, with a default, but never changed."""

    month: int
    entity: str
    """Empty for the group."""
    currency: str | None
    """None if its lines could not be brought into one."""
    year_start: int
    """The first month of the year to date, or of the books if that is later."""
    lines: list[Line]
    unclosed: dict[str, Figures]
    """The parts of equity that are in no account, by their title."""
    rates: list[RateUsed]
    faults: list[str]
    """Why some figures are missing."""
    notes: list[str]

    def of_type(self, *types: str | None) -> list[Line]:
        return [line for line in self.lines if line.type in types]

    def total(self, period: Period, *types: str | None) -> Figures:
        return added([getattr(line, period) for line in self.of_type(*types)])

    def has(self, basis: Basis) -> bool:
        return any(getattr(line.month, basis) is not None for line in self.lines)


def added(parts: Sequence[Figures]) -> Figures:
    """Where only some have an expected figure, the others count as having met theirs."""

    def whole(name: str) -> int | None:
        amounts = list(map(attrgetter(name), parts))
        return None if None in amounts else sum(amounts)

    actual = whole("actual")
    gaps = [(part.actual or 0) - part.expected for part in parts if part.expected is not None]
    expected = actual - sum(gaps) if gaps and actual is not None else None
    return Figures(actual, whole("budget"), expected, whole("last_month"), whole("last_year"))
