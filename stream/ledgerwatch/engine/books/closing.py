"""Closing entries, opening balances and settlements: what takes a balance to nil, or brings it forward."""

import numpy as np

from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.keys import Ints, Keys, Mask, bits, mix
from ledgerwatch.engine.books.lookup import Lookup
from ledgerwatch.engine.books.memory import Memory
from ledgerwatch.engine.books.understood import Part, Understood
from ledgerwatch_models.closing import EXACT, LEAST_SHARE, MOST_SHARE, OUT_OF_SCALE, TURN, YEAR
from ledgerwatch_models.history import Floats

FEWEST_DAYS = 3
"""To undo fewer days than this is a reversal."""
WIDE = 0.2
"""A journal that empties this share of all accounts closes the balance sheet."""
_CENT = 0.005


def at_turn(days: Ints) -> Mask:
    """Of a month."""
    dates = days.astype("datetime64[D]")
    return np.asarray((dates - TURN).astype("datetime64[M]") != (dates + TURN).astype("datetime64[M]"))


def closing_lines(memory: Memory, rows: Ints, born: int, accounts: int) -> Ints:
    """Of these rows of one day, which are already in the sums."""
    lines, day = memory.lines[rows], int(memory.lines.day[rows[0]])
    series, account = np.unique(lines.series, return_inverse=True)
    past, exists = memory.sums(Group.ACCOUNT).latest(series, day - 1, 5)
    idle = np.asarray(~(exists & (past["day"] >= day - YEAR)).any(axis=1))[account]
    _, side = np.unique(mix(lines.series, lines.journal, lines.amount >= 0), return_inverse=True)
    _, journal = np.unique(lines.journal, return_inverse=True)
    totals, width = np.bincount(side, lines.amount)[side], max(FEWEST_DAYS, WIDE * accounts)
    # Nothing sweeps up a year without dwarfing the days just before it, which is quicker to see.
    dwarfs = np.abs(totals) > 2 * np.median(np.abs(past["net"]) * exists, axis=1)[account]
    suspects = np.flatnonzero(dwarfs | ((np.bincount(journal)[journal] >= width) & (lines.journal != 0)))
    if not len(suspects):
        return rows[:0]
    sweeps, empties = np.zeros((2, len(rows)), bool)
    both = np.array([lines.amount[suspects], totals[suspects]])
    (alone, together), emptied = _sweeps(memory, lines.series[suspects], both, day, born)
    sweeps[suspects] = alone | (together & ~np.isin(side[suspects], side[suspects][alone]))
    empties[suspects] = emptied.any(axis=0)
    sweeps |= empties & (np.bincount(journal, empties)[journal] >= width) & (lines.journal != 0)
    return np.asarray(rows[_with_other_side(lines, sweeps, idle)]) if sweeps.any() else rows[:0]


def may_be_closed(memory: Memory, series: Keys, day: int, gap: float) -> bool:
    """Whether a gap from lines that are not yet known is the size of a closing entry."""
    year, _ = memory.sums(Group.ACCOUNT).between(series, day - YEAR, day)
    share = -gap / (year["net"].sum() or np.inf)
    return bool(at_turn(np.array(day)) and len(year) >= FEWEST_DAYS and LEAST_SHARE <= share <= MOST_SHARE)


def settles(memory: Memory, row: int) -> bool:
    """Whether a line pays off exactly what its account had built up."""
    series, day = memory.lines.series[row : row + 1], int(memory.lines.day[row])
    days, _ = memory.sums(Group.ACCOUNT).between(series, 0, day - 1)
    opening = _closed(memory).between(series, 0, day - 1)[0].sum()
    balances = opening + np.cumsum(days["net"])
    if len(days) < FEWEST_DAYS or (np.abs(balances[-FEWEST_DAYS:]) < _CENT).any():
        return False
    return bool(abs(balances[-1] + memory.lines.amount[row]) < _CENT)


def _closed(memory: Memory) -> Lookup:
    lines = memory.lines[np.flatnonzero(memory.lines.part == Part.CLOSING)]
    return Lookup(lines.series, lines.day, lines.amount)


def _sweeps(memory: Memory, accounts: Keys, amounts: Floats, day: int, born: int) -> tuple[Mask, Mask]:
    """Whether each amount closes its account's year or brings it forward; and whether it empties it."""
    series, own = np.unique(accounts, return_inverse=True)
    sums, closed = memory.sums(Group.ACCOUNT), _closed(memory)

    def total(first: int, last: int, *, with_closing: bool = False) -> Floats:
        days, owners = sums.between(series, first, last)
        net = np.bincount(owners, days["net"], len(series))
        if with_closing:
            entries, owners = closed.between(series, first, last)
            net = net + np.bincount(owners, entries, len(series))
        return np.asarray(net[own], float)

    year, owners = sums.between(series, day - YEAR, day - 1)
    largest = np.zeros(len(series))
    np.maximum.at(largest, owners, np.abs(year["net"]))
    active = np.bincount(owners, minlength=len(series))[own] >= FEWEST_DAYS
    net, gross = total(day - YEAR, day - 1), np.bincount(owners, np.abs(year["net"]), len(series))[own]
    balance = net + total(day, day) - amounts
    share = -amounts / np.where(balance == 0, np.inf, balance)
    most = MOST_SHARE * max(YEAR / (day - born + 1), 1)  # The history may hold only part of the year.
    roughly = (np.abs(amounts) >= OUT_OF_SCALE * largest[own]) & (share >= LEAST_SHARE) & (share <= most)
    # Once the day has ended at nil, any of its lines would seem to have done it.
    exactly = (np.abs(share - 1) <= EXACT) & (2 * np.abs(amounts) > np.abs(net))
    closes = active & (2 * np.abs(net) > gross) & (roughly | exactly)

    turn = np.datetime64(day + TURN, "D").astype("datetime64[M]")
    new_year, last_year = ((turn - months).astype("datetime64[D]").astype(int) for months in (0, 12))
    # Yearly exports put end to end start each year with the last one's balance.
    forward = active & (np.abs(amounts - total(last_year, day - 1, with_closing=True)) < _CENT)
    just_closed, owners = closed.between(series, day - TURN, day)
    reopens = np.isin(mix(accounts, bits(-amounts)), mix(series[owners], bits(just_closed)))
    left = (np.abs(total(first, day, with_closing=True)) for first in (0, last_year))
    empties = np.broadcast_to((np.minimum(*left) < _CENT) & (day < new_year), amounts.shape)
    return closes | reopens | (forward & (day == new_year)), empties


def _with_other_side(lines: Understood, sweeps: Mask, idle: Mask) -> Mask:
    """Of one day: the journals that are mostly sweeps, or else what the sweeps were taken to."""
    _, journals = np.unique(lines.journal, return_inverse=True)
    sizes = np.abs(lines.amount)
    mostly = 3 * np.bincount(journals, sizes * sweeps) > np.bincount(journals, sizes)
    if lines.journal[sweeps].any():
        return np.asarray(np.where(lines.journal != 0, mostly[journals], sweeps))
    balancing = np.abs(lines.amount + lines.amount[sweeps].sum()) < _CENT
    several = len(np.unique(lines.series[sweeps])) > 1
    return np.asarray(sweeps | balancing | (idle & several))
