"""A month's figures for every series at once, beside the month before and the year before."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, func, select

from ledgerwatch.database import expected
from ledgerwatch.database.account_tree import TOP, AccountTree, Numbers
from ledgerwatch.database.schema import days, totals
from ledgerwatch.engine import money
from ledgerwatch.engine.days import month_start, to_date, to_day
from ledgerwatch.engine.stored import STATUSES


@dataclass(frozen=True)
class Row:
    """A figure is None where nothing is known: there was no forecast, or the ledger lacks that month."""

    account: str
    name: str | None
    currency: str
    is_heading: bool
    actual: Decimal
    expected: Decimal | None
    last_month: Decimal | None
    last_year: Decimal | None


@dataclass(frozen=True)
class Figures:
    """Sums by node and currency."""

    tree: AccountTree
    keys: Numbers
    actual: money.Limbs
    last_month: money.Limbs | None
    last_year: money.Limbs | None
    gap: NDArray[np.float64]
    """Actual less expected. What was not forecast adds nothing."""
    forecast: NDArray[np.bool_]
    closed: bool
    """Closing entries were left out of one of the three months."""

    def __len__(self) -> int:
        return len(self.keys)

    def rolled_up(self, nodes: Numbers) -> "Figures":
        """From figures by series. Those whose node is TOP are left out."""
        kept = np.flatnonzero(nodes != TOP)
        keys, rows = np.unique(
            nodes[kept] * len(self.tree.currencies) + self.tree.currency_of[kept], return_inverse=True
        )

        def summed(values: NDArray[Any]) -> NDArray[Any]:
            if values.ndim > 1:
                return np.column_stack([summed(limb) for limb in values.T])
            sums = np.zeros(len(keys), values.dtype)
            np.add.at(sums, rows, values[kept])
            return sums

        return replace(
            self,
            keys=keys,
            actual=summed(self.actual),
            last_month=None if self.last_month is None else summed(self.last_month),
            last_year=None if self.last_year is None else summed(self.last_year),
            gap=summed(self.gap),
            forecast=summed(self.forecast.astype(np.int64)) > 0,
        )

    def row(self, at: int) -> Row:
        node, currency = divmod(int(self.keys[at]), len(self.tree.currencies))
        code, actual = self.tree.codes[node], _decimal(self.actual[at])
        return Row(
            code,
            self.tree.names.get(code),
            self.tree.currencies[currency],
            node in self.tree.headings,
            actual,
            actual - Decimal(money.estimate(self.gap[at])) if self.forecast[at] else None,
            None if self.last_month is None else _decimal(self.last_month[at]),
            None if self.last_year is None else _decimal(self.last_year[at]),
        )


def month_before(month: int) -> int:
    return month_start(month - 1)


def year_before(month: int) -> int:
    first = to_date(month)
    return to_day(first.replace(year=first.year - 1))


def span(connection: Connection) -> tuple[int, int] | None:
    """The first and last day that have totals."""
    first, last = connection.execute(select(func.min(days.c.day), func.max(days.c.day))).one()
    return None if first is None else (first, last)


def last_day(connection: Connection) -> int:
    """That has totals, or 0."""
    return connection.scalar(select(func.max(days.c.day))) or 0


def awaited(connection: Connection, day: int) -> int:
    """How many series' totals of that day wait to be judged, mostly because their lines come late."""
    unscored = totals.c.status == STATUSES.index("unscored")
    return connection.execute(select(func.count()).where(totals.c.day == day, unscored)).scalar_one()


def by_series(connection: Connection, tree: AccountTree, month: int) -> Figures:
    stored, compared = tree.months.seen_by(connection), (month_before(month), year_before(month))
    last_month, last_year = (stored.activity(one) if stored.sums(one).is_stored else None for one in compared)
    known, gap, _ = expected.of_month(stored, month, last_day(connection))
    closed = any(stored.closing(one).amounts for one in (month, *compared))
    return Figures(
        tree, np.arange(len(gap)), stored.activity(month), last_month, last_year, gap, known, closed
    )


def _decimal(limbs: money.Limbs) -> Decimal:
    return Decimal(money.text(money.to_ints(limbs)[0]))
