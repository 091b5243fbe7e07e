"""Finds a month's closing entries, which would swamp any comparison of it with another month."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from sqlalchemy import Connection

from ledgerwatch.database import lines
from ledgerwatch.engine import money
from ledgerwatch.engine.days import month_end
from ledgerwatch.engine.lines import Lines, series_name
from ledgerwatch_models.closing import LEAST_SHARE, is_closing
from ledgerwatch_models.history import Floats, Series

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


def closing(connection: Connection, month: int, series: Sequence[Series], nets: Floats) -> Closing:
    return closing_in(partial(lines.of_days, connection, month_end(month), month_end(month)), series, nets)


def closing_in(last_day: Callable[[], Lines], series: Sequence[Series], nets: Floats) -> Closing:
    """What the month's last day took out, to bring twelve months back to zero.

    `nets` has a row for each of `series`, and a column for each of those months. `last_day` reads its lines.
    """
    if not (swept := _swept(series, nets)):
        return Closing()
    found = last_day()
    ids = {series_name(*one): number for number, one in enumerate(series, 1)}
    numbers = [ids[found.names[at]] for at in found.rows["series"].tolist()]
    # A line with no journal is an entry of its own.
    entries = defaultdict[tuple[int, str | int], int](int)
    journals = (journal or at for at, journal in enumerate(found.detail("journal").to_pylist()))
    for number, journal, amount in zip(numbers, journals, money.to_ints(found.rows["amount"]), strict=True):
        entries[number, journal] += amount
    sizes = np.array(list(entries.values()), float) / money.MILLION
    years = np.array([swept.get(number, np.nan) for number, _ in entries])
    closes = {key for key, fits in zip(entries, is_closing(sizes, sizes - years), strict=True) if fits}
    best = dict(sorted(closes, key=lambda key: abs(entries[key])))
    if len(best) < LEAST_ACCOUNTS:
        return Closing()
    # Entities may number their journals alike.
    chosen = {(series[number - 1].entity, journal) for number, journal in best.items()}
    amounts: dict[int, int] = {}
    for (number, journal), amount in entries.items():
        if (series[number - 1].entity, journal) in chosen:
            amounts[number] = amounts.get(number, 0) + amount
    return Closing(amounts, frozenset(journal for _, journal in chosen if isinstance(journal, str)))


def _swept(series: Sequence[Series], nets: Floats) -> dict[int, float]:
    """By id, the twelve-month sum of each series in which the last month undid most of those before it."""
    year, earlier = nets.sum(axis=1), nets[:, :-1]
    before = earlier.sum(axis=1)
    undone = np.abs(year) < (1 - LEAST_SHARE) * np.abs(before)
    steady = (earlier * before[:, None] > 0).sum(axis=1) >= LEAST_MONTHS
    built_up = steady & (np.abs(before) > LEAST_SHARE * np.abs(earlier).sum(axis=1))
    swept = np.flatnonzero(built_up & undone).tolist()
    if len(swept) < LEAST_ACCOUNTS:
        return {}
    # Each entity closes its own year.
    could = Counter(series[at].entity for at in np.flatnonzero(built_up).tolist())
    did = Counter(series[at].entity for at in swept)
    closed = {
        entity for entity, count in did.items() if count >= max(LEAST_ACCOUNTS, LEAST_SWEPT * could[entity])
    }
    return {at + 1: float(year[at]) for at in swept if series[at].entity in closed}
