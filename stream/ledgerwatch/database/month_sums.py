"""Each month's sums for every series, as arrays. They are kept in memory until they change."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray
from sqlalchemy import BigInteger, ColumnElement, Connection, Text, case, func, select

from ledgerwatch.database import marks, year_end
from ledgerwatch.database.schema import marks as marks_table
from ledgerwatch.database.schema import months
from ledgerwatch.database.year_end import Closing
from ledgerwatch.engine import money
from ledgerwatch.engine.books.rollup import to_limbs
from ledgerwatch.engine.days import month_start
from ledgerwatch_models.history import Floats, Series

KEPT_SUMS = 12_000_000
"""Of a series in a month, at 33 bytes each: ten years of 100,000 accounts."""


@dataclass(frozen=True)
class MonthSums:
    """Each array is by the id of the series, less one."""

    stamp: int | None
    is_stored: bool
    net: money.Limbs
    scored: NDArray[np.bool_]
    gap: Floats
    """Actual less forecast, over the days that were scored."""

    @cached_property
    def floats(self) -> Floats:
        return money.to_floats(self.net)


class RecentMonths:
    """What all requests share."""

    def __init__(self, series: Sequence[Series]) -> None:
        self.series, self._lock = series, Lock()
        self.sums: dict[int, MonthSums] = {}
        self.closings: dict[int, _Closed] = {}

    def seen_by(self, connection: Connection) -> "StoredMonths":
        return StoredMonths(connection, self)

    def keep(self, month: int, sums: MonthSums) -> None:
        with self._lock:
            others = [(other, kept) for other, kept in self.sums.items() if other != month]
            self.sums = dict([*others, (month, sums)][-max(KEPT_SUMS // max(len(self.series), 1), 14) :])


class StoredMonths:
    """The months as one transaction sees them."""

    def __init__(self, connection: Connection, recent: RecentMonths) -> None:
        self._connection, self._recent = connection, recent
        prefix = marks.stamp_of(0).removesuffix("0")
        stamps = connection.execute(select(marks_table).where(marks_table.c.name.startswith(prefix)))
        self._stamps = {int(name.removeprefix(prefix)): stamp for name, stamp in stamps}
        self.stored = sorted(self._stamps)
        self.stamp = tuple(sorted(self._stamps.items()))
        """Changes whenever any month's sums do."""

    def sums(self, month: int) -> MonthSums:
        stamp, sums = self._stamps.get(month), self._recent.sums.get(month)
        if sums is None or sums.stamp != stamp:
            sums = _read(self._connection, month, len(self._recent.series), stamp)
            self._recent.keep(month, sums)
        return sums

    def until(self, month: int) -> money.Limbs:
        """All that was posted in this month and before it."""
        nothing = np.zeros((len(self._recent.series), 2), np.int64)
        return sum((self.sums(one).net for one in self.stored if one <= month), nothing)

    def closing(self, month: int) -> Closing:
        return self._closed(month).closing

    def activity(self, month: int) -> money.Limbs:
        """The net amount, without closing entries."""
        closed = self._closed(month)
        return self.sums(month).net if closed.activity is None else closed.activity

    def active(self, month: int) -> Floats:
        """`activity`, to estimate with."""
        closed = self._closed(month)
        return self.sums(month).floats if closed.activity is None else money.to_floats(closed.activity)

    def _closed(self, month: int) -> "_Closed":
        """A large ledger's closing entries take seconds to find, so they are kept too."""
        year = [one for one in months_to(month, 12) if one in self._stamps]
        stamps, kept = [self._stamps[one] for one in year], self._recent.closings.get(month)
        if kept and kept.stamps == stamps:
            return kept
        found, activity = Closing(), None
        if month in self._stamps:
            nets = np.array([self.sums(one).floats for one in year]).T
            found = year_end.closing(self._connection, month, self._recent.series, nets)
        if found.amounts:
            activity = self.sums(month).net.copy()
            activity[np.array(list(found.amounts)) - 1] -= to_limbs(list(found.amounts.values()))
            activity = money.carry(activity)
        self._recent.closings[month] = kept = _Closed(stamps, found, activity)
        return kept


class _Closed(NamedTuple):
    stamps: list[int]
    """Of the twelve months that the closing entries were found from."""
    closing: Closing
    activity: money.Limbs | None
    """None where there are none."""


def months_to(last: int, count: int) -> list[int]:
    """In order."""
    found = [last]
    while len(found) < count:
        found.append(month_start(found[-1] - 1))
    return found[::-1]


def _read(connection: Connection, month: int, count: int, stamp: int | None) -> MonthSums:
    """A column comes as one string, since rows take several times as long."""
    own = months.c
    wanted = (
        own.series,
        own.debits_high - own.credits_high,
        own.debits_low - own.credits_low,
        own.scored_days,
        own.gap_cents,
    )
    joined = [func.aggregate_strings(_spelled(column), ",") for column in wanted]
    texts = connection.execute(select(*joined).where(own.month == month)).one()
    ids, high, low, scored_days, cents = (
        np.array(orjson.loads(f"[{text or ''}]"), column.type.python_type)
        for text, column in zip(texts, wanted, strict=True)
    )
    net, scored, gap = np.zeros((count, 2), np.int64), np.zeros(count, bool), np.zeros(count)
    net[ids - 1], scored[ids - 1], gap[ids - 1] = np.column_stack([high, low]), scored_days > 0, cents / 100
    return MonthSums(stamp, len(ids) > 0, money.carry(net), scored, gap)


def _spelled(column: ColumnElement[Any]) -> ColumnElement[str]:
    """Whole cents are quicker to spell as integers, where they fit one."""
    if column.type.python_type is int:
        return column.cast(Text)
    return case((func.abs(column) < 1e18, column.cast(BigInteger).cast(Text)), else_=column.cast(Text))
