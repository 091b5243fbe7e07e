"""What stored days were judged against, so that they can be judged again."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection, case, func, select

from ledgerwatch.database import bulk, schema
from ledgerwatch.database.totals import SCORED, days_between
from ledgerwatch.engine.days import month_start
from ledgerwatch.engine.detect.totals.band import BAND
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.stored import EDGES, HINTS


def no_bands(series: int, days: int) -> Rows:
    """(series, days) of BAND, with which no day is scored."""
    empty = np.zeros((series, days), BAND)
    for edge in EDGES:
        empty[edge] = np.nan
    return empty


def bands(connection: Connection, numbers: Sequence[int], first: int, last: int) -> Rows:
    """(series, days) of BAND: what each scored day was judged against."""
    totals, made = schema.totals.c, no_bands(len(numbers), last - first + 1)
    query = select(totals.series, totals.day, totals.hints, *(totals[edge] for edge in EDGES))
    days = bulk.among(connection, totals.day, connection.scalars(days_between(first, last)))
    query = query.where(days, bulk.among(connection, totals.series, numbers), totals.status == SCORED)
    if found := connection.execute(query).all():
        series, day, hints, *edges = zip(*found, strict=True)
        row_of = {number: row for row, number in enumerate(numbers)}
        at = np.array([row_of[number] for number in series]), np.array(day) - first
        for name, values in zip(EDGES, edges, strict=True):
            made[name][at] = np.array(values, float)
        unpacked = np.array(hints, f"S{HINTS.itemsize}").view(HINTS)
        for name in HINTS.names or ():
            made[name][at] = unpacked[name]
    return made


def first_scored(connection: Connection) -> int | None:
    totals, day = schema.totals.c, schema.days.c.day
    scored = select(totals.day).where(totals.day == day, totals.status == SCORED).exists()
    first: int | None = connection.scalar(select(day).where(scored).order_by(day).limit(1))
    return first


def most_flagged(
    connection: Connection, numbers: Sequence[int], first: int, last: int, limit: int, lines: int
) -> list[int]:
    """Those with the most flagged days in these months, then the busiest, as far as `lines` in all."""
    months = schema.months.c
    flagged = func.sum(case((months.month.between(month_start(first), last), months.flagged_days), else_=0))
    posted = func.sum(months.count)
    query = select(months.series, posted).where(bulk.among(connection, months.series, numbers))
    query = query.group_by(months.series).order_by(flagged.desc(), posted.desc(), months.series)
    chosen: list[int] = []
    for number, count in connection.execute(query).all():
        if count <= lines and len(chosen) < limit:
            chosen.append(number)
            lines -= count
    return chosen
