"""The stored books' balances, and their tie-out."""

from collections import defaultdict
from functools import partial
from itertools import chain

import numpy as np
from sqlalchemy import Connection, func, select

from ledgerwatch.database import bulk, months, schema, stated
from ledgerwatch.database.account_tree import AccountTree
from ledgerwatch.engine import money
from ledgerwatch.engine.books.accounts import Chart
from ledgerwatch.engine.books.balances import Balances
from ledgerwatch.engine.days import month_end, month_start
from ledgerwatch_models.history import Series

KEPT = 6
"""Trial balances, in memory."""


def read(connection: Connection, tree: AccountTree, chart: Chart, until: int | None = None) -> Balances:
    """With `until`, only the trial balances that open the books, and each entity's last up to that day."""
    stored, began = tree.months.seen_by(connection), first_days(connection, tree)

    def posted(day: int) -> dict[Series, int]:
        if day == month_end(day):
            sums = stored.until(month_start(day))
        else:
            sums = stored.until(month_start(day) - 1) + _between(connection, tree, month_start(day), day)
        moved = np.flatnonzero(sums[:, 0] | sums[:, 1])
        return dict(zip((tree.posting[at] for at in moved.tolist()), money.to_ints(sums[moved]), strict=True))

    listed = tree.kept("trial balance days", (), partial(stated.trial_balance_days, connection), 1)
    rows = chain.from_iterable(
        tree.kept("trial balance", day, partial(stated.trial_balances, connection, [day]), KEPT)
        for day in _days_needed(connection, listed, began, until)
    )
    # Books that were parted into entities keep their earlier series, with nothing in them.
    ledger = [series for series in tree.posting if series.entity in began]
    return Balances(rows, posted, began, lambda code: chart.nature(code).type, ledger, tree.formerly)


def first_days(connection: Connection, tree: AccountTree) -> dict[str, int]:
    """Of each entity that has lines."""
    series, sums, totals = schema.series, schema.months, schema.totals
    began: dict[str, int] = {}
    for month in tree.months.seen_by(connection).stored:
        if len(began) == len(tree.entities):
            break
        posting = select(series.c.entity).join_from(sums, series, series.c.id == sums.c.series).distinct()
        for entity in set(connection.scalars(posting.where(sums.c.month == month, sums.c["count"] > 0))):
            if entity not in began:
                own = select(totals.c.day).join_from(totals, series, series.c.id == totals.c.series)
                own = own.where(totals.c.day.between(month, month_end(month)), totals.c["count"] > 0)
                first = connection.scalar(
                    own.where(series.c.entity == entity).order_by(totals.c.day).limit(1)
                )
                began[entity] = first or month  # its days may have been pruned
    return began


def _days_needed(
    connection: Connection, listed: list[tuple[str, int]], began: dict[str, int], until: int | None
) -> list[int]:
    """One that is dated after the last closed day waits."""
    closed = (months.span(connection) or (0, 0))[1]
    by_entity: dict[str, list[int]] = defaultdict(list)
    for entity, day in sorted(listed):
        by_entity[entity] += [day] * (day <= closed)
    needed: set[int] = set()
    for days in by_entity.values():
        needed.update(days if until is None else [day for day in days if day <= until][-1:])
        for first in set(began.values()):
            needed.update(
                [day for day in days if day < first][-1:], [day for day in days if day >= first][:1]
            )
    return sorted(needed)


def _between(connection: Connection, tree: AccountTree, first: int, last: int) -> money.Limbs:
    own = schema.totals.c
    limbs = (func.sum(own[f"debits_{limb}"] - own[f"credits_{limb}"]) for limb in ("high", "low"))
    query = select(own.series, *limbs).where(own.day.between(first, last)).group_by(own.series)
    rows = np.array(bulk.tuples(connection.execute(query)), np.int64).reshape(-1, 3)
    sums = np.zeros((len(tree.posting), 2), np.int64)
    sums[rows[:, 0] - 1] = rows[:, 1:]
    return sums
