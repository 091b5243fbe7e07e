"""Finds a month's closing entries, which would swamp any comparison of it with another month."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from ledgerwatch.database import bulk, lines, schema, series
from ledgerwatch.engine import money
from ledgerwatch.engine.days import month_end, month_start
from ledgerwatch.engine.lines import Lines, series_name
from ledgerwatch_models.closing import LEAST_SHARE, is_closing

SAMPLE = 300
LEAST_ACCOUNTS, LEAST_SWEPT = 3, 0.25
"""A year's end sweeps many accounts at once, and a good share of those with a sum. Fewer may be chance."""
LEAST_MONTHS = 3
"""That a swept sum has built up over. A clearing account's balance is from the last month or two."""


@dataclass(frozen=True)
class Closing:
    amounts: dict[int, int] = field(default_factory=dict)
    """In millionths, by the id of the series."""
    journals: frozenset[str] = frozenset()

    def leave_out(self, found: Lines, number: int, month: int) -> Lines:
        """From one series' lines of the month."""
        if number not in self.amounts:
            return found
        journals, amounts = found.detail("journal").to_pylist(), money.to_ints(found.rows["amount"])
        own = [
            one in self.journals or amount == self.amounts[number]
            for one, amount in zip(journals, amounts, strict=True)
        ]
        return found.take(~(np.array(own, bool) & (found.rows["day"] == month_end(month))))


def closing(connection: Connection, month: int, count: int) -> Closing:
    """What the month's last day took out, to bring twelve months back to zero. There are `count` series."""
    sampled, built_up = _swept(connection, month, range(1, count + 1, 1 + count // SAMPLE))
    if len(sampled) < max(LEAST_ACCOUNTS, LEAST_SWEPT * built_up):
        return Closing()
    swept, _ = _swept(connection, month, range(1, count + 1))
    found = lines.of_days(connection, month_end(month), month_end(month))
    ids = {series_name(*one): number for number, one in series.named(connection, range(1, count + 1)).items()}
    numbers = [ids[found.names[at]] for at in found.rows["series"].tolist()]
    # A line with no journal is an entry of its own.
    entries: dict[tuple[int, str | int], int] = {}
    journals = (journal or at for at, journal in enumerate(found.detail("journal").to_pylist()))
    for number, journal, amount in zip(numbers, journals, money.to_ints(found.rows["amount"]), strict=True):
        entries[number, journal] = entries.get((number, journal), 0) + amount
    sizes = np.array(list(entries.values()), float) / money.MILLION
    years = np.array([swept.get(number, np.nan) for number, _ in entries])
    closes = {key for key, fits in zip(entries, is_closing(sizes, sizes - years), strict=True) if fits}
    best = dict(sorted(closes, key=lambda key: abs(entries[key])))
    if len(best) < LEAST_ACCOUNTS:
        return Closing()
    chosen, amounts = set(best.values()), dict[int, int]()
    for (number, journal), amount in entries.items():
        if journal in chosen:
            amounts[number] = amounts.get(number, 0) + amount
    return Closing(amounts, frozenset(journal for journal in chosen if isinstance(journal, str)))


def _swept(connection: Connection, month: int, numbers: range) -> tuple[dict[int, float], int]:
    """The twelve-month sum of each series in which this month undid most of the eleven before it.

    And how many series had built up a sum to undo.
    """
    table, months = schema.months, sorted({month_start(month + 14 - 30 * back) for back in range(12)})
    query = select(table.c.series, table.c.month, schema.net(table)).where(table.c.month.in_(months))
    rows = np.array(
        list(map(tuple, connection.execute(query.where(bulk.among(connection, table.c.series, numbers)))))
    ).reshape(-1, 3)
    nets: NDArray[np.float64] = np.zeros((len(numbers), len(months)))
    nets[np.searchsorted(numbers, rows[:, 0]), np.searchsorted(months, rows[:, 1])] = rows[:, 2]
    year, before = nets.sum(axis=1), nets[:, :-1].sum(axis=1)
    built_up = ((nets[:, :-1] * before[:, None] > 0).sum(axis=1) >= LEAST_MONTHS) & (
        np.abs(before) > LEAST_SHARE * np.abs(nets[:, :-1]).sum(axis=1)
    )
    undone = np.abs(year) < (1 - LEAST_SHARE) * np.abs(before)
    return {numbers[at]: float(year[at]) for at in np.flatnonzero(built_up & undone).tolist()}, int(
        built_up.sum()
    )
