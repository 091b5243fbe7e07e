"""Each account's type and role as they stand: given, overruled in the app, or inferred."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import ColumnElement, Connection, Double, func, select

from ledgerwatch.database import adjustments, bulk, marks, plan, schema, series
from ledgerwatch.database.month_sums import months_to
from ledgerwatch.engine.books.accounts import Behaviour, Chart
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.plan_messages import adjusted

MONTHS = 12


@dataclass(frozen=True)
class Charts:
    stamp: tuple[int | None, ...]
    plan: Plan
    behaviour: dict[str, dict[str, Behaviour]]
    """By entity and account, for the accounts whose names say too little."""
    _charts: dict[str, Chart] = field(default_factory=dict)

    def of(self, entity: str = "") -> Chart:
        """For no entity in a group, an account behaves as it does in the first that has it."""
        if entity not in self._charts:
            every = {code: one for own in reversed(self.behaviour.values()) for code, one in own.items()}
            behaviour = self.behaviour.get(entity, {}) if entity else every
            own = self.plan.of(entity)
            self._charts[entity] = Chart(own.accounts, behaviour) if behaviour else own.chart
        return self._charts[entity]


def read(connection: Connection, known: Charts | None = None) -> Charts:
    """Returns `known` if it still holds."""
    in_force = [entry for entry in adjustments.in_force(connection) if entry.adjusted.overruled]
    latest = connection.scalar(select(func.max(schema.months.c.month)))
    stamps = (marks.read(connection, name) for name in (marks.SERIES_STAMP, marks.PLAN_DIGEST))
    stamp = (*stamps, latest, *(entry.sequence for entry in in_force))
    if known and known.stamp == stamp:
        return known
    now = adjusted(plan.read(connection), [entry.adjusted for entry in in_force])
    untold = {
        number: one
        for number, one in enumerate(series.every(connection), 1)
        if not now.of(one.entity).chart.has_telling_name(one.account)
    }
    behaviour: dict[str, dict[str, Behaviour]] = defaultdict(dict)
    if untold and latest:
        for one, behaves in zip(untold.values(), _behaviours(connection, list(untold), latest), strict=True):
            behaviour[one.entity][one.account] = behaves
    return Charts(stamp, now, dict(behaviour))


def _behaviours(connection: Connection, numbers: list[int], latest: int) -> list[Behaviour]:
    """Over the whole months before the latest, as the checks take it."""
    table, months = schema.months, months_to(latest, MONTHS + 1)[:-1]
    own = bulk.among(connection, table.c.series, numbers)
    query = select(table.c.month, table.c.series, _sum("debits"), _sum("credits"))
    query = query.where(own, table.c.month.in_(months))
    rows = np.array(bulk.tuples(connection.execute(query))).reshape(-1, 4)
    before = select(table.c.series, func.sum(schema.net(table))).where(own, table.c.month < months[0])
    earlier = dict(bulk.tuples(connection.execute(before.group_by(table.c.series))))
    debits, credits = np.zeros((2, MONTHS, len(numbers)))
    places = np.searchsorted(months, rows[:, 0]), np.searchsorted(numbers, rows[:, 1])
    debits[places], credits[places] = rows[:, 2], rows[:, 3]
    balances = (debits - credits).cumsum(axis=0) + [earlier.get(one, 0) for one in numbers]
    return Behaviour.by_month(debits[::-1], credits[::-1], balances[::-1])  # the latest first


def _sum(side: str) -> ColumnElement[float]:
    high, low = (schema.months.c[f"{side}_{limb}"].cast(Double) for limb in ("high", "low"))
    return high * 1e6 + low / 1e6
