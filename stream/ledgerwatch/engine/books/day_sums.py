"""Running sums of each day's lines, for the ledger and for each department, source, account and journal."""

from enum import IntEnum

import numpy as np

from ledgerwatch.engine.books.keys import Ints, Keys, Mask, mix, stable_order
from ledgerwatch.engine.books.lookup import Lookup, stamps
from ledgerwatch.engine.books.understood import Understood, by_pair
from ledgerwatch.engine.lines import Rows

ECHO_DAYS = 6
ROUNDING = 0.02
"""A journal that is out by no more than this balances."""
DAY_SUM = np.dtype(
    [
        ("key", "<u8"),
        ("currency", "<u8"),
        ("day", "<i4"),
        ("known", "<i4"),  # when its first line was
        ("net", "<f8"),
        ("debits", "<f8"),
        ("count", "<i4"),
        ("debit_count", "<i4"),
        ("copies", "<i4"),  # lines with an earlier twin on the same day
        ("echoes", "<i4"),  # lines whose latest twin is up to ECHO_DAYS older
    ]
)
_ADDED = ("net", "debits", "count", "debit_count", "copies", "echoes")


class Group(IntEnum):
    LEDGER = 0
    DEPARTMENT = 1
    SOURCE = 2
    ACCOUNT = 3
    JOURNAL = 4
    """Only those that do not balance on their day."""
    PAIR = 5
    """One side of one party in one account."""

    def keys(self, lines: Understood) -> Keys:
        match self:
            case Group.LEDGER:
                return mix(lines.currency)
            case Group.DEPARTMENT:
                return mix(lines.currency, lines.department)
            case Group.SOURCE:
                return mix(lines.currency, lines.source)
            case Group.ACCOUNT:
                return lines.series
            case Group.JOURNAL:
                return mix(lines.currency, lines.journal)
            case Group.PAIR:
                return mix(by_pair(lines), lines.amount >= 0)


class DaySums(Lookup):
    def __init__(self, parts: Rows) -> None:
        """`parts` are of dtype DAY_SUM. Those of one key and day are added up."""
        sums = merged(parts)
        sums = sums[_has_lines(sums)]
        self.stamps, self.values = stamps(sums["key"], sums["day"]), sums

    def add(self, parts: Rows) -> None:
        """Each has a key and day of its own."""
        wanted = stamps(parts["key"], parts["day"])
        places = self.stamps.searchsorted(wanted)
        held = places < self.stamps.searchsorted(wanted, side="right")
        if held.any():
            for name in _ADDED:
                column = self.values[name]
                column[places[held]] = (column[places[held]] + parts[name][held]).round(6)
            if not _has_lines(self.values[places[held]]).all():
                self.keep(_has_lines(self.values))
        self.extend(DaySums(parts[~held]))

    def table(self, keys: Keys, days: Ints) -> Rows:
        """(keys, days), which follow each other. All is zero where a key has no lines."""
        found, owners = self.between(keys, days[0], days[-1])
        table = np.zeros(len(keys) * len(days), f"V{DAY_SUM.itemsize}")
        table[owners * len(days) + found["day"] - days[0]] = found.view(table.dtype)
        return table.view(DAY_SUM).reshape(len(keys), len(days))


def _has_lines(sums: Rows) -> Mask:
    """An edit of one line leaves a journal out, with no more lines than it had."""
    return np.asarray((sums["count"] != 0) | (sums["net"] != 0))


def summed(lines: Understood, keys: Keys, sign: int = 1) -> Rows:
    """Of dtype DAY_SUM. With a `sign` of -1, what takes the lines off again."""
    first, group = _groups(keys, lines.day)
    debit, sums = lines.amount >= 0, np.zeros(len(first), DAY_SUM)
    for name, column in (
        ("key", keys),
        ("currency", lines.currency),
        ("day", lines.day),
        ("known", lines.known),
    ):
        sums[name] = column[first]
    for name, amounts in ("net", lines.amount), ("debits", lines.amount * debit):
        sums[name] = sign * (
            np.bincount(group, amounts).round(6) if len(first) < len(lines) else amounts[first]
        )
    echoes = (lines.gap > 0) & (lines.gap <= ECHO_DAYS)
    counted = {
        "count": group,
        "debit_count": group[debit],
        "copies": group[lines.gap == 0],
        "echoes": group[echoes],
    }
    for name, own in counted.items():
        sums[name] = sign * np.bincount(own, minlength=len(first))
    return sums


def merged(parts: Rows) -> Rows:
    """One for each key and day, in their order."""
    first, group = _groups(parts["key"], parts["day"])
    sums = parts.take(first)
    if len(sums) < len(parts):
        for name in _ADDED:
            sums[name] = np.bincount(group, parts[name]).round(6)
        again = _latest_starts(parts["count"], group)
        sums["known"][group[again]] = parts["known"][again]
    return sums


def _latest_starts(counts: Ints, group: Ints) -> Ints:
    """For each group that has lost lines, the last of its parts that found it empty."""
    rows = np.flatnonzero(np.isin(group, group[counts < 0]))
    rows = rows[np.argsort(group[rows], kind="stable")]
    before = np.cumsum(counts[rows]) - counts[rows]
    group_start = group[rows].searchsorted(group[rows])
    starts = rows[before == before[group_start]]
    return np.asarray(starts[np.diff(group[starts], append=-1) != 0])


def _groups(keys: Keys, days: Ints) -> tuple[Ints, Ints]:
    """The first row of each key and day, in their order, and each row's index into those."""
    stamped = stamps(keys, days)
    if (stamped == stamped[:1]).all():
        return np.arange(min(len(keys), 1)), np.zeros(len(keys), np.intp)
    order = stable_order(stamped)
    ordered, starts, group = stamped[order], np.ones(len(keys), bool), np.empty(len(keys), np.intp)
    starts[1:] = ordered[1:] != ordered[:-1]
    group[order] = np.cumsum(starts) - 1
    return order[starts], group


def in_unbalanced_journals(lines: Understood) -> Ints:
    """The rows of journals that are out on their day. One that is out both ways is in two currencies."""
    rows = np.flatnonzero(lines.journal)
    journals, amounts = mix(lines.journal[rows], lines.day[rows]), lines.amount[rows]
    _, journal = np.unique(journals, return_inverse=True)
    _, side = np.unique(mix(journals, lines.currency[rows]), return_inverse=True)
    nets = np.bincount(side, amounts)[side]
    out = np.abs(nets) > ROUNDING + 1e-12 * np.bincount(side, np.abs(amounts))[side]
    over, under = (np.bincount(journal, out & (way * nets > 0))[journal] > 0 for way in (1, -1))
    return np.asarray(rows[out & ~(over & under)])
