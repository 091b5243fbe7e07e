"""Which accounts were far from their mark in a month."""

from dataclasses import dataclass

from ledgerwatch.engine import money
from ledgerwatch.engine.books.statement import Basis, Line, Statement

_HALF_A_CENT = 5_000


@dataclass(frozen=True)
class Variance:
    """Of an account's month, with debits positive."""

    line: Line
    basis: Basis

    @property
    def actual(self) -> int:
        return self.line.month.actual or 0

    @property
    def mark(self) -> int:
        return getattr(self.line.month, self.basis) or 0

    @property
    def amount(self) -> int:
        return self.actual - self.mark

    @property
    def share(self) -> float | None:
        """How much larger it was than its mark, whether both are debits or both are credits."""
        return self.amount / self.mark if self.mark and self.actual * self.mark >= 0 else None


def variance(line: Line, basis: Basis) -> Variance:
    return Variance(line, _basis_for(line, basis))


def _basis_for(line: Line, basis: Basis) -> Basis:
    """An account with no expected figure is compared with last month."""
    return "last_month" if basis == "expected" and line.month.expected is None else basis


def least_amount(statement: Statement) -> float:
    """A twentieth of the average account's month, as a round number."""
    sizes = [abs(line.month.actual) for line in statement.lines if line.month.actual]
    return float(f"{sum(sizes) / len(sizes) / money.MILLION / 20:.1g}") if sizes else 0.0


def large(statement: Statement, basis: Basis, percent: float, least: float) -> list[Variance]:
    """Those that are off by both `percent` and `least`: profit and loss first, and then the furthest."""
    floor, chosen = max(round(least * money.MILLION), _HALF_A_CENT), []
    for line in statement.lines:
        own = _basis_for(line, basis)
        mark = getattr(line.month, own)
        if mark is not None and abs((line.month.actual or 0) - mark) >= max(floor, percent * abs(mark) / 100):
            chosen.append(Variance(line, own))
    return sorted(chosen, key=lambda one: (not one.line.is_result, -abs(one.amount)))
