"""One month's sums for every series, as arrays. A few months are kept in memory until they change."""

from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from sqlalchemy import BigInteger, ColumnElement, Connection, Text, case, func, select

from ledgerwatch.database import lines, marks, year_end
from ledgerwatch.database.schema import months
from ledgerwatch.database.year_end import Closing
from ledgerwatch.engine import money
from ledgerwatch.engine.days import month_end
from ledgerwatch_models.history import Floats

KEPT = 8


@dataclass(frozen=True)
class MonthSums:
    """Each array is by the id of the series, less one."""

    stamp: int | None
    last_lines: int
    is_stored: bool
    activity: money.Limbs
    """The net amount, without closing entries."""
    scored: NDArray[np.bool_]
    gap: Floats
    closing: Closing
    closed: Floats
    """What the closing entries came to."""


class RecentMonths:
    def __init__(self, series: int) -> None:
        self._series, self._lock = series, Lock()
        self._kept: dict[int, MonthSums] = {}

    def read(self, connection: Connection, month: int) -> MonthSums:
        stamp, sums = marks.read(connection, marks.stamp_of(month)), self._kept.get(month)
        if sums is None or sums.stamp != stamp:
            sums = _read(connection, month, self._series, stamp, sums)
        with self._lock:
            self._kept.pop(month, None)
            self._kept = dict([*self._kept.items(), (month, sums)][-KEPT:])
        return sums


def _read(
    connection: Connection, month: int, count: int, stamp: int | None, before: MonthSums | None
) -> MonthSums:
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
    net, swept = np.zeros((2, count, 2), np.int64)
    scored, gap = np.zeros(count, bool), np.zeros(count)
    net[ids - 1], scored[ids - 1], gap[ids - 1] = np.column_stack([high, low]), scored_days > 0, cents / 100
    # A large ledger's closing entries take seconds to find, and change only with the lines of their day.
    last_lines = lines.count(connection, month_end(month))
    if before and before.last_lines == last_lines:
        closing = before.closing
    else:
        closing = year_end.closing(connection, month, count) if last_lines else Closing()
    for number, amount in closing.amounts.items():
        swept[number - 1] = divmod(amount, money.BASE)
    return MonthSums(
        stamp,
        last_lines,
        len(ids) > 0,
        money.carry(net - swept),
        scored,
        gap,
        closing,
        money.to_floats(swept),
    )


def _spelled(column: ColumnElement[Any]) -> ColumnElement[str]:
    """Whole cents are quicker to spell as integers, where they fit one."""
    if column.type.python_type is int:
        return column.cast(Text)
    return case((func.abs(column) < 1e18, column.cast(BigInteger).cast(Text)), else_=column.cast(Text))
