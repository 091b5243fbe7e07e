"""Warnings within the day, and their charts."""

from dataclasses import dataclass

import msgspec
import numpy as np
from sqlalchemy import Connection, delete, select

from ledgerwatch.database import bulk, schema
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.intraday.quarters import QUARTER_MS
from ledgerwatch.engine.published import FlowWarning
from ledgerwatch.engine.stored import DaySoFar, Warned

_TABLE, _POINTS = schema.warnings, schema.warning_points


@dataclass(frozen=True)
class Point:
    """The day's running sums at an instant. `actual` is None for one that has yet to come."""

    instant: int
    actual: float | None
    expected: float


@dataclass(frozen=True)
class Charted:
    warning: FlowWarning
    opened_at: str
    closed_at: str | None
    points: list[Point]


def write(connection: Connection, warned: Warned) -> None:
    warning, time = warned.event.data, warned.event.time
    document = msgspec.json.encode(warning).decode()
    if warning.outcome:
        closing = _TABLE.update().where(_TABLE.c.warning == warning.warning)
        connection.execute(closing.values(closed_at=time, outcome=warning.outcome, document=document))
        return
    row = {"warning": warning.warning, "day": to_day(warning.date), "opened_at": time, "document": document}
    row["summary"] = warning.summary
    bulk.insert(connection, _TABLE, {name: [value] for name, value in row.items()}, bulk.KEEP)


def write_chart(connection: Connection, chart: DaySoFar) -> None:
    count = len(chart.expected)
    columns: bulk.Columns = {
        "warning": [chart.warning] * (count + 1),
        "instant": [chart.start + at * QUARTER_MS for at in range(count + 1)],
        "actual": np.array([0, *chart.actual, *[np.nan] * (count - len(chart.actual))], float),
        "expected": np.array([0, *chart.expected], float),
    }
    bulk.insert(connection, _POINTS, columns, bulk.replacing(_POINTS))


def forget_before(connection: Connection, day: int) -> None:
    old = _TABLE.c.day < day
    connection.execute(delete(_POINTS).where(_POINTS.c.warning.in_(select(_TABLE.c.warning).where(old))))
    connection.execute(delete(_TABLE).where(old))


def latest(connection: Connection, limit: int, *, only_open: bool = False) -> list[Charted]:
    """The newest first."""
    query = select(_TABLE).order_by(_TABLE.c.opened_at.desc(), _TABLE.c.warning).limit(limit)
    if only_open:
        query = query.where(_TABLE.c.closed_at.is_(None))
    return [_charted(connection, *row) for row in connection.execute(query.with_only_columns(*_SHOWN)).all()]


def one(connection: Connection, id_: str) -> Charted | None:
    row = connection.execute(select(*_SHOWN).where(_TABLE.c.warning == id_)).first()
    return _charted(connection, *row) if row else None


_SHOWN = _TABLE.c.document, _TABLE.c.opened_at, _TABLE.c.closed_at


def _charted(connection: Connection, document: str, opened_at: str, closed_at: str | None) -> Charted:
    warning = msgspec.json.decode(document, type=FlowWarning)
    query = select(_POINTS.c.instant, _POINTS.c.actual, _POINTS.c.expected)
    rows = connection.execute(query.where(_POINTS.c.warning == warning.warning).order_by(_POINTS.c.instant))
    return Charted(warning, opened_at, closed_at, [Point(*row) for row in rows])
