"""Reads totals. A series is given by its id, and a range of days includes both ends."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from sqlalchemy import Connection, Row, Select, Table, bindparam, func, select

from ledgerwatch.database import bulk, schema
from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.detect.totals.band import Rule
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.published import Total
from ledgerwatch.engine.stored import STATUSES
from ledgerwatch_models.history import Series

SCORED = STATUSES.index("scored")
FIGURES = np.dtype(
    [(name, "i4") for name in ("series", "day", "status", "flagged", "rule", "fallback")]
    + [(name, "f8") for name in ("amount", "lower", "expected", "upper", "eventless")]
)


class Context(msgspec.Struct, frozen=True, omit_defaults=True):
    thresholds: dict[str, float]
    events: tuple[str, ...] = ()
    when: str = ""
    analogues: tuple[str, ...] | None = None


class StoredTotal(Total, frozen=True, omit_defaults=True, gc=False):
    history: bool = False
    """It is the sum of a history's lines, and was never judged. Its status is `warming-up`."""
    when: str = ""
    """Such as `four days after Black Friday`."""
    analogues: tuple[str, ...] | None = None


def of_series(connection: Connection, number: int, first: int, last: int) -> list[StoredTotal]:
    """The latest revision of each day that has a total, in order."""
    table = schema.totals
    query = _select(table, number).where(table.c.day.in_(days_between(first, last))).order_by(table.c.day)
    return [_total(row) for row in connection.execute(query)]


def revisions(connection: Connection, number: int, day: int) -> list[StoredTotal]:
    """The oldest first."""
    return [
        _total(row)
        for table in (schema.earlier_totals, schema.totals)
        for row in connection.execute(
            _select(table, number).where(table.c.day == day).order_by(table.c.revision)
        )
    ]


def span(connection: Connection, number: int) -> tuple[int, int] | None:
    """The first and last day on which a series has a total."""
    table, day = schema.totals, schema.days.c.day
    own = select(day).where(select(table.c.day).where(table.c.day == day, table.c.series == number).exists())
    first, last = (connection.scalar(own.order_by(order).limit(1)) for order in (day, day.desc()))
    return None if first is None or last is None else (first, last)


def figures(connection: Connection, first: int, last: int, numbers: Sequence[int] | None = None) -> Rows:
    """Of dtype FIGURES, for charts: of these series, or of all."""
    table = schema.totals
    columns = [schema.net(table) if name == "amount" else table.c[name] for name in FIGURES.names or ()]
    query = select(*columns).where(table.c.day == bindparam("day"))
    if numbers is not None:
        query = query.where(bulk.among(connection, table.c.series, numbers))
    parts = [np.zeros(0, FIGURES)]
    for day in connection.scalars(days_between(first, last).order_by(schema.days.c.day)).all():
        with connection.execute(query, {"day": day}) as result:
            parts.append(np.fromiter(result.cursor, FIGURES))  # type: ignore[call-overload]
    return np.concatenate(parts)


def nets(connection: Connection, first: int, last: int) -> dict[int, int]:
    """In millionths, by series. Those that come to nil are left out."""
    own = schema.totals.c
    limbs = (func.sum(own[f"debits_{limb}"] - own[f"credits_{limb}"]) for limb in ("high", "low"))
    query = select(own.series, *limbs).where(own.day.between(first, last)).group_by(own.series)
    rows = bulk.tuples(connection.execute(query))
    return {number: net for number, high, low in rows if (net := int(high) * money.BASE + int(low))}


def days_between(first: int, last: int) -> Select[Any]:
    """With `day IN` these, the index finds one series' rows without passing over all the others."""
    return select(schema.days.c.day).where(schema.days.c.day.between(first, last))


def exact(row: Row[Any]) -> tuple[int, int]:
    """The debits and credits of a row of `totals` or `months`, in millionths."""
    return row.debits_high * money.BASE + row.debits_low, row.credits_high * money.BASE + row.credits_low


def _select(table: Table, number: int) -> Select[Any]:
    series, contexts = schema.series, schema.contexts
    return (
        select(table, series.c.account, series.c.currency, series.c.entity, contexts.c.document)
        .join_from(table, series, series.c.id == table.c.series)
        .outerjoin(contexts, contexts.c.id == table.c.context)
        .where(table.c.series == number)
    )


def _total(row: Row[Any]) -> StoredTotal:
    debits, credits = exact(row)
    series, history = Series(row.account, row.currency, row.entity), row.status == schema.HISTORY
    status: Any = "warming-up" if history else STATUSES[row.status]
    judgement: dict[str, Any] = {}
    if row.status == SCORED:
        for name in "expected", "lower", "upper", "eventless", "scale":
            judgement[name] = None if getattr(row, name) is None else money.estimate(getattr(row, name))
        judgement |= msgspec.structs.asdict(msgspec.json.decode(row.document, type=Context))
        judgement |= {"materiality": round(row.materiality or 0.0, 3), "rule": Rule(row.rule).word}
    return StoredTotal(
        account=series.account,
        currency=series.currency or None,
        entity=series.entity or None,
        date=to_date(row.day),
        revision=row.revision,
        amount=money.text(debits - credits),
        debits=money.text(debits),
        credits=money.text(credits),
        count=row._mapping["count"],
        status=status,
        flagged=row.flagged != 0,
        fallback=bool(row.fallback),
        history=history,
        **judgement,
    )
