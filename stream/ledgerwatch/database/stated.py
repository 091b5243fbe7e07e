"""The plan's trial balances, budget and rates, in tables of their own so that a page reads only its part."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import orjson
from sqlalchemy import Connection, Table, Text, delete, func, select

from ledgerwatch.database import bulk, schema
from ledgerwatch.engine import money
from ledgerwatch.engine.books.rates import Rates
from ledgerwatch.engine.books.stated import Budgeted, Rate, StatedBalance
from ledgerwatch.engine.lines import SEPARATOR
from ledgerwatch.engine.plan import Plan


def write(connection: Connection, plan: Plan) -> None:
    _replace(connection, schema.trial_balances, "day", plan.trial_balance)
    _replace(connection, schema.budget, "month", plan.budget)
    connection.execute(delete(schema.rates))
    columns: bulk.Columns = {
        "currency": [one.currency for one in plan.rates],
        "day": [one.day for one in plan.rates],
        "rate": [str(one.rate) for one in plan.rates],
    }
    bulk.insert(connection, schema.rates, columns)


def _replace(
    connection: Connection, table: Table, when: str, rows: Sequence[StatedBalance | Budgeted]
) -> None:
    connection.execute(delete(table))
    if rows:
        values = zip(*((*row[:-1], *divmod(row.amount, money.BASE)) for row in rows), strict=True)
        names = "account", "currency", "entity", when, "high", "low"
        bulk.insert(connection, table, dict(zip(names, map(list, values), strict=True)))


def trial_balance_days(connection: Connection) -> list[tuple[str, int]]:
    """Each with its entity, as the file has it."""
    own = schema.trial_balances.c
    return [(entity, day) for entity, day in connection.execute(select(own.entity, own.day).distinct())]


def trial_balances(connection: Connection, days: Sequence[int] | None = None) -> list[StatedBalance]:
    own = schema.trial_balances.c
    query = select(own.account, own.currency, own.entity, own.day, own.high, own.low)
    rows = bulk.tuples(connection.execute(query if days is None else query.where(own.day.in_(days))))
    return [StatedBalance(a, c, e, day, high * money.BASE + low) for a, c, e, day, high, low in rows]


def budget(connection: Connection, month: int) -> tuple[str, money.Limbs]:
    """A line of text for each amount, which `subjects` reads, and the amounts. Rows take far longer."""
    own = schema.budget.c
    subject = own.account + SEPARATOR + own.currency + SEPARATOR + own.entity
    joined = (func.aggregate_strings(one.cast(Text), ",") for one in (own.high, own.low))
    query = select(func.aggregate_strings(subject, "\n"), *joined).where(own.month == month)
    text, *limbs = connection.execute(query).one()
    return text or "", np.array([orjson.loads(f"[{one or ''}]") for one in limbs], np.int64).T


def subjects(text: str) -> list[list[str]]:
    """The account, currency and entity of each line. No name holds a control character."""
    return [line.split(SEPARATOR) for line in text.split("\n")] if text else []


def listed_rates(connection: Connection) -> list[Rate]:
    return [Rate(code, day, Decimal(rate)) for code, day, rate in connection.execute(select(schema.rates))]


def rates(connection: Connection) -> Rates:
    return Rates(listed_rates(connection), connection.scalars(select(schema.series.c.currency).distinct()))
