"""Which accounts were far from their mark in a month, what drove them, and a sentence that says so."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

import numpy as np
import pyarrow as pa
from sqlalchemy import Connection

from ledgerwatch.database import lines, months
from ledgerwatch.database.account_tree import AccountTree
from ledgerwatch.database.months import Figures, Row
from ledgerwatch.engine import money
from ledgerwatch.engine.days import month_end
from ledgerwatch.engine.lines import Lines
from ledgerwatch.report import phrases

Basis = Literal["expected", "last_month", "last_year"]
_FREE_TEXT = ("journal", "reference", "memo", "document_date")
MOST_DRIVERS = 3
LEAST_PART = 0.15
"""Of the change. A value that explains less is not named."""


@dataclass(frozen=True)
class Variance:
    row: Row
    basis: Basis
    """An account with no expected figure is compared with last month."""

    @property
    def mark(self) -> Decimal:
        return getattr(self.row, self.basis) or Decimal(0)

    @property
    def amount(self) -> Decimal:
        return self.row.actual - self.mark

    @property
    def share(self) -> Decimal | None:
        """How much larger it was than its mark, whether both are debits or both are credits."""
        return self.amount / self.mark if self.mark and self.row.actual * self.mark >= 0 else None


@dataclass(frozen=True)
class Driver:
    dimension: str
    value: str
    now: float
    before: float


def least_amount(figures: Figures) -> float:
    """A twentieth of the average account's month, as a round number."""
    sizes = np.abs(money.to_floats(figures.actual))
    return float(f"{sizes[sizes > 0].mean() / 20:.1g}") if sizes.any() else 0.0


def large(figures: Figures, basis: Basis, percent: float, least: float) -> list[int]:
    """The rows that are off by both `percent` and `least`, the furthest first."""
    actual = money.to_floats(figures.actual)
    earlier = figures.last_year if basis == "last_year" else figures.last_month
    gaps = actual * 0 if earlier is None else actual - money.to_floats(earlier)
    if basis == "expected":
        gaps = np.where(figures.forecast, figures.gap, gaps)
    sizes = np.abs(gaps)
    chosen = np.flatnonzero((sizes >= max(least, 0.005)) & (100 * sizes >= percent * np.abs(actual - gaps)))
    return list(chosen[np.argsort(-sizes[chosen], kind="stable")].tolist())


def variance(row: Row, basis: Basis) -> Variance:
    return Variance(row, "last_month" if basis == "expected" and row.expected is None else basis)


def compared_month(month: int, basis: Basis) -> int:
    """Only an earlier month has lines to compare with: nothing is forecast for each counterparty."""
    return months.year_before(month) if basis == "last_year" else months.month_before(month)


def drivers(connection: Connection, tree: AccountTree, found: Variance, month: int) -> list[Driver]:
    """The values that moved most, in the one dimension where a few of them explain most of the change."""
    now, before = (
        _activity(connection, tree, found.row, one) for one in (month, compared_month(month, found.basis))
    )
    change = money.to_floats(now.rows["amount"]).sum() - money.to_floats(before.rows["amount"]).sum()
    best: list[Driver] = []
    most = 0.0
    for dimension in sorted(
        {*now.details, *before.details} - {*_FREE_TEXT}, key=lambda name: (name != "counterparty", name)
    ):
        current, earlier = _sums(now, dimension), _sums(before, dimension)
        values = sorted({*current, *earlier})
        # A dimension with one value only repeats the account's own figures.
        if abs(change) < 0.005 or (len(values) < 2 and dimension != "counterparty"):
            continue
        parts = {value: (current[value] - earlier[value]) / change for value in values if value}
        leading = [
            value for value in sorted(parts, key=lambda value: -parts[value]) if parts[value] >= LEAST_PART
        ]
        explained = min(sum(parts[value] for value in leading[:MOST_DRIVERS]), 1)
        # A counterparty says whom to ask, so another dimension has to explain clearly more.
        if explained > most * 1.5:
            best = [
                Driver(dimension, value, current[value], earlier[value]) for value in leading[:MOST_DRIVERS]
            ]
            most = explained
    return best


def draft(found: Variance, month: int, moved: Sequence[Driver]) -> str:
    row, earlier = found.row, phrases.month(compared_month(month, found.basis))
    unit, mark = (
        f" {row.currency}" if row.currency else "",
        "expected" if found.basis == "expected" else f"in {earlier}",
    )
    opening = f"{row.name or row.account} came to {_sided(row.actual, unit)} in {phrases.month(month)}"
    if found.share is None or found.share >= 10 or not row.actual:
        text = f"{opening}, against {_sided(found.mark, unit)} {mark}."
    else:
        more = "more" if found.share > 0 else "less"
        text = f"{opening}, {phrases.rounded(abs(found.amount))} ({abs(found.share):.0%}) {more} than {mark}."
    if not moved:
        return text
    changes = [_change(driver, is_credit=(row.actual or found.mark) < 0) for driver in moved]
    return f"{text} Compared with {earlier}, {'; '.join(changes)}."


def _activity(connection: Connection, tree: AccountTree, row: Row, month: int) -> Lines:
    closing, parts = tree.months.read(connection, month).closing, []
    for number in tree.series(row.account, row.currency):
        parts.append(
            closing.leave_out(lines.of_series(connection, number, month, month_end(month)), number, month)
        )
    return Lines.concatenate(parts)


def _sums(found: Lines, dimension: str) -> defaultdict[str, float]:
    table = pa.table({"value": found.detail(dimension), "amount": money.to_floats(found.rows["amount"])})
    sums = table.group_by("value", use_threads=False).aggregate([("amount", "sum")])
    return defaultdict(float, zip(sums["value"].to_pylist(), sums["amount_sum"].to_pylist(), strict=True))


def _sided(amount: Decimal, unit: str) -> str:
    if not amount:
        return "nothing"
    return f"{'a net credit of ' if amount < 0 else ''}{phrases.rounded(abs(amount))}{unit}"


def _change(driver: Driver, is_credit: bool) -> str:
    """Debits or credits are named only where they are not the account's own side."""
    now, before = driver.now, driver.before
    if now * before < 0:
        return f"{driver.value} went from {phrases.rounded(before)} to {phrases.rounded(now)}"
    side = "" if (now + before < 0) == is_credit else "debits for " if is_credit else "credits for "
    if not now:
        return f"{side}{driver.value} came to nothing, after {phrases.rounded(abs(before))}"
    if not before:
        return f"{side}{driver.value} came to {phrases.rounded(abs(now))}, after nothing"
    moved = "rose" if abs(now) > abs(before) else "fell"
    return f"{side}{driver.value} {moved} by {phrases.rounded(abs(now - before))}"
