"""Stored days as arrays, so that they can be judged or forecast again."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, func, select

from ledgerwatch.database import bulk, schema
from ledgerwatch.database.totals import SCORED, days_between
from ledgerwatch.engine.days import month_start
from ledgerwatch.engine.detect.totals.band import BAND
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.stored import EDGES, HINTS
from ledgerwatch_models.history import Floats


@dataclass(frozen=True)
class PastDays:
    """Each array is (series, days)."""

    first: int
    amounts: Floats
    """NaN where there is no total."""
    bands: Rows
    """Of dtype BAND, with an `expected` of NaN where the day was not scored."""
    flagged: NDArray[np.bool_]


def read(connection: Connection, numbers: Sequence[int], first: int, last: int) -> PastDays:
    totals, shape = schema.totals.c, (len(numbers), last - first + 1)
    past = PastDays(first, np.full(shape, np.nan), np.zeros(shape, BAND), np.zeros(shape, bool))
    past.bands["expected"] = np.nan
    query = select(totals.series, totals.day, schema.net(schema.totals), totals.flagged, totals.hints)
    query = query.add_columns(*(totals[edge] for edge in EDGES))
    days = bulk.among(connection, totals.day, connection.scalars(days_between(first, last)))
    if found := connection.execute(query.where(days, bulk.among(connection, totals.series, numbers))).all():
        series, day, amounts, flagged, hints, *edges = zip(*found, strict=True)
        row_of = {number: row for row, number in enumerate(numbers)}
        at = np.array([row_of[number] for number in series]), np.array(day) - first
        past.amounts[at], past.flagged[at] = amounts, np.array(flagged) != 0
        for name, values in zip(EDGES, edges, strict=True):
            past.bands[name][at] = np.array(values, float)
        unpacked = np.array(hints, f"S{HINTS.itemsize}").view(HINTS)
        for name in HINTS.names or ():
            past.bands[name][at] = unpacked[name]
    return past


def first_scored(connection: Connection) -> int | None:
    totals, day = schema.totals.c, schema.days.c.day
    scored = select(totals.day).where(totals.day == day, totals.status == SCORED).exists()
    first: int | None = connection.scalar(select(day).where(scored).order_by(day).limit(1))
    return first


def most_flagged(
    connection: Connection, numbers: Sequence[int], first: int, last: int, limit: int
) -> list[int]:
    """Those with the most flagged days in these months, and then those expected to be largest."""
    if len(numbers) <= limit:
        return list(numbers)
    months = schema.months.c
    query = select(months.series).where(months.month.between(month_start(first), last))
    query = query.where(bulk.among(connection, months.series, numbers)).group_by(months.series)
    order = (
        func.sum(months.flagged_days).desc(),
        func.sum(func.abs(months.expected_cents)).desc(),
        months.series,
    )
    return list(connection.scalars(query.order_by(*order).limit(limit)))
