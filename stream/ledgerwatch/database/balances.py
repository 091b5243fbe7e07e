"""The stored books' balances, and their tie-out."""

from bisect import bisect_left
from collections import defaultdict
from functools import partial
from itertools import chain

import numpy as np
from sqlalchemy import Connection, select

from ledgerwatch.database import months, schema, stated, totals
from ledgerwatch.database.account_tree import AccountTree
from ledgerwatch.engine import money
from ledgerwatch.engine.books.accounts import Chart
from ledgerwatch.engine.books.balances import Balances
from ledgerwatch.engine.books.rollup import to_limbs
from ledgerwatch.engine.days import month_end, month_start
from ledgerwatch_models.history import Series

KEPT = 6
"""Trial balances, in memory."""


def read(connection: Connection, tree: AccountTree, chart: Chart, until: int | None = None) -> Balances:
    """With `until`, only the trial balances that open the books, and each entity's last up to that day."""
    stored, began = tree.months.seen_by(connection), _first_days(connection, tree)

    def posted(day: int) -> dict[Series, int]:
        if day == month_end(day):
            sums = stored.until(month_start(day))
        else:
            sums = stored.until(month_start(day) - 1)
            if this_month := totals.nets(connection, month_start(day), day):
                sums[np.array(list(this_month)) - 1] += to_limbs(list(this_month.values()))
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


def _first_days(connection: Connection, tree: AccountTree) -> dict[str, int]:
    """Of each entity that has lines."""
    series, sums, days = schema.series, schema.months, schema.totals
    began: dict[str, int] = {}
    for month in tree.months.seen_by(connection).stored:
        if len(began) == len(tree.entities):
            break
        posting = select(series.c.entity).join_from(sums, series, series.c.id == sums.c.series).distinct()
        posting = posting.where(sums.c.month == month, sums.c["count"] > 0)
        posted = select(days.c.day).join_from(days, series, series.c.id == days.c.series)
        posted = posted.where(days.c.day.between(month, month_end(month)), days.c["count"] > 0)
        for entity in set(connection.scalars(posting)) - began.keys():
            first = connection.scalar(posted.where(series.c.entity == entity).order_by(days.c.day).limit(1))
            began[entity] = first or month  # its days may have been pruned
    return began


def _days_needed(
    connection: Connection, listed: list[tuple[str, int]], began: dict[str, int], until: int | None
) -> list[int]:
    """One that is dated after the last closed day waits."""
    closed = months.last_day(connection)
    by_entity: dict[str, list[int]] = defaultdict(list)
    for entity, day in sorted(listed):
        if day <= closed:
            by_entity[entity].append(day)
    needed: set[int] = set()
    for days in by_entity.values():
        needed.update(days if until is None else [day for day in days if day <= until][-1:])
        for first in set(began.values()):
            at = bisect_left(days, first)
            needed.update(days[max(at - 1, 0) : at + 1])  # the last before the books began, and the next
    return sorted(needed)
