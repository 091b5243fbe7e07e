"""A month's figures for every series at once, beside the month before and the year before."""

from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from sqlalchemy import BigInteger, ColumnElement, Connection, Text, case, func, select, true
from xxhash import xxh3_64_hexdigest

from ledgerwatch.database import lines, year_end
from ledgerwatch.database.account_tree import TOP, AccountTree, Numbers
from ledgerwatch.database.schema import days, months, totals
from ledgerwatch.database.year_end import Closing
from ledgerwatch.engine import money
from ledgerwatch.engine.days import month_end, month_start, to_date, to_day
from ledgerwatch.engine.stored import STATUSES
from ledgerwatch_models.history import Floats

_HIGH, _LOW = months.c.debits_high - months.c.credits_high, months.c.debits_low - months.c.credits_low
LEAST_SHARE = 0.8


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

        before = [
            None if earlier is None else summed(earlier) for earlier in (self.last_month, self.last_year)
        ]
        forecast = summed(self.forecast.astype(np.int64)) > 0
        return Figures(
            self.tree,
            keys,
            summed(self.actual),
            before[0],
            before[1],
            summed(self.gap),
            forecast,
            self.closed,
        )

    def of_account(self, numbers: list[int]) -> Row:
        """From figures by series, and the ids of one account's series in one currency."""
        nodes, own = np.full(len(self), TOP), np.array(numbers) - 1
        nodes[own] = self.tree.node_of[own]
        return self.rolled_up(nodes).row(0)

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

    @property
    def digest(self) -> str:
        """Changes whenever an account's total does."""
        posted = self.actual.any(axis=1)
        return xxh3_64_hexdigest(np.column_stack([self.keys, self.actual])[posted].astype("<i8").tobytes())


def month_before(month: int) -> int:
    return month_start(month - 1)


def year_before(month: int) -> int:
    first = to_date(month)
    return to_day(first.replace(year=first.year - 1))


def span(connection: Connection) -> tuple[int, int] | None:
    """The first and last day that have totals."""
    first, last = connection.execute(select(func.min(days.c.day), func.max(days.c.day))).one()
    return None if first is None else (first, last)


def awaited(connection: Connection, day: int) -> int:
    """How many series' totals of that day wait to be judged, mostly because their lines come late."""
    unscored = totals.c.status == STATUSES.index("unscored")
    return connection.execute(select(func.count()).where(totals.c.day == day, unscored)).scalar_one()


def by_series(
    connection: Connection, tree: AccountTree, month: int, only: list[int] | None = None
) -> Figures:
    """With `only` some series, the others are left at zero."""
    count = len(tree.node_of)
    read = partial(_columns, connection, count, true() if only is None else months.c.series.in_(only))
    high, low, scored, gap = read(month, _HIGH, _LOW, months.c.scored_days, months.c.gap_cents) or np.zeros(
        (4, count), np.int64
    )
    compared = month, month_before(month), year_before(month)
    sums = [[high, low], *(read(one, _HIGH, _LOW) for one in compared[1:])]
    swept = [_spread(closing(connection, tree, one), count) for one in compared]
    actual, last_month, last_year = (
        money.carry(np.column_stack(limbs) - closes) if limbs else None
        for limbs, closes in zip(sums, swept, strict=True)
    )
    assert actual is not None
    posted = money.to_floats(actual)
    daily = _without_closing(posted, gap / 100, *map(money.to_floats, (swept[0], swept[2])))
    passed = ((span(connection) or (0, 0))[1] - month + 1) / (month_end(month) - month + 1)
    expected = _expected(
        daily, [money.to_floats(one) for one in (last_month, last_year) if one is not None], passed
    )
    forecast, closed = (scored > 0) & (np.abs(expected) >= 0.005), any(closes.any() for closes in swept)
    return Figures(
        tree,
        np.arange(count),
        actual,
        last_month,
        last_year,
        (posted - expected) * forecast,
        forecast,
        closed,
    )


def _without_closing(posted: Floats, gap: Floats, closing: Floats, last_closing: Floats) -> Floats:
    """The sum of the days' forecasts."""
    # The gap holds the closing entry only if its day was scored.
    daily = posted - np.where(np.abs(gap - closing) < np.abs(gap), gap - closing, gap)
    # The account that receives the year's result may have learned to expect it.
    return np.where(daily * last_closing > last_closing**2 / 2, 0, daily)


def _expected(daily: Floats, earlier: list[Floats], passed: float) -> Floats:
    """A day's forecast is its median, so where amounts are uneven a month of them falls well short.

    The smaller of the earlier months then stands in, or nothing while the month is under way.
    """
    if not earlier:
        return daily
    smaller = np.median([earlier[0], earlier[-1], np.zeros(len(daily))], axis=0)
    falls_short = (daily * smaller >= 0) & (np.abs(daily) < LEAST_SHARE * min(passed, 1) * np.abs(smaller))
    return np.where(falls_short, smaller * (passed >= 1), daily)


def closing(connection: Connection, tree: AccountTree, month: int) -> Closing:
    """A large ledger's takes seconds to find, so it is kept until the month's last day gains a line."""
    stamp = lines.count(connection, month_end(month))
    if month not in tree.closings or tree.closings[month][0] != stamp:
        tree.closings[month] = stamp, year_end.closing(connection, month, len(tree.node_of))
    return tree.closings[month][1]


def _spread(found: Closing, count: int) -> money.Limbs:
    limbs = np.zeros((count, 2), np.int64)
    if found.amounts:
        limbs[np.array(list(found.amounts)) - 1] = [divmod(one, money.BASE) for one in found.amounts.values()]
    return limbs


def _columns(
    connection: Connection, count: int, chosen: ColumnElement[bool], month: int, *columns: ColumnElement[Any]
) -> list[NDArray[Any]]:
    """By series, or none if the month has no rows. A column comes as one string: rows take far longer."""
    if connection.scalar(select(months.c.series).where(months.c.month == month).limit(1)) is None:
        return []
    wanted = [months.c.series, *columns]
    joined = [func.aggregate_strings(_spelled(column), ",") for column in wanted]
    texts = connection.execute(select(*joined).where(months.c.month == month, chosen)).one()
    ids, *values = (
        np.array(orjson.loads(f"[{text or ''}]"), column.type.python_type)
        for text, column in zip(texts, wanted, strict=True)
    )
    found = [np.zeros(count, column.dtype) for column in values]
    for spread, column in zip(found, values, strict=True):
        spread[ids - 1] = column
    return found


def _spelled(column: ColumnElement[Any]) -> ColumnElement[str]:
    """Whole cents are quicker to spell as integers, where they fit one."""
    if column.type.python_type is int:
        return column.cast(Text)
    return case((func.abs(column) < 1e18, column.cast(BigInteger).cast(Text)), else_=column.cast(Text))


def _decimal(limbs: money.Limbs) -> Decimal:
    return Decimal(money.text(money.to_ints(limbs)[0]))
