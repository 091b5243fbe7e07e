"""Closing entries and opening balances. They count in totals, but are neither learned from nor judged."""

import numpy as np

from ledgerwatch.engine.detect.checks.columns import Columns
from ledgerwatch.engine.detect.checks.ledger import Ledger, by_account
from ledgerwatch.engine.detect.checks.timeline import Ints, Keys, Mask, Timeline, mix
from ledgerwatch_models.closing import EXACT, LEAST_SHARE, MOST_SHARE, OUT_OF_SCALE, TURN, YEAR
from ledgerwatch_models.history import Floats

FEWEST_DAYS = 3
"""To undo fewer days than this is a reversal."""


def not_activity(ledger: Ledger, days: Ints, born: int, live_from: int) -> set[int]:
    """The identities of such lines on these days."""
    # A day that is scored had earlier ones, even if their lines are unknown, as after an upgrade.
    opening = born in days and born < live_from
    found = ledger.lines.identity[ledger.lines.day == born].tolist() if opening else []
    if not len(turns := days[at_turn(days)]):
        return set(found)
    near = np.flatnonzero(np.isin(ledger.lines.day, turns, kind="table"))
    lines = ledger.lines.take(near[ledger.lines.single[near]])
    sweeps, idle = _sweeps(ledger, lines, born)
    for day in np.unique(lines.day[sweeps]).tolist():
        on_day = lines.day == day
        own = lines.take(on_day)
        found += own.identity[_with_other_side(own, sweeps[on_day], idle[on_day])].tolist()
    return set(found)


def at_turn(days: Ints) -> Mask:
    """Of a month."""
    dates = days.astype("datetime64[D]")
    return np.asarray((dates - TURN).astype("datetime64[M]") != (dates + TURN).astype("datetime64[M]"))


def is_closed(ledger: Ledger, series: Keys, start: int, end: int, gap: float) -> bool:
    """Whether a gap in an account's total is mostly its closing entry."""
    lines = ledger.inactive
    closed = lines.amount[(lines.series == series) & (lines.day >= start) & (lines.day <= end)].sum()
    return bool(abs(gap - closed) < (1 - LEAST_SHARE) * abs(gap))


def may_be_closed(ledger: Ledger, series: Keys, day: int, gap: float) -> bool:
    """Whether a gap from lines that are not yet known is the size of a closing entry."""
    year, _ = ledger.sums(by_account).between(series, day - YEAR, day)
    share = -gap / (year["net"].sum() or np.inf)
    return bool(at_turn(np.array(day)) and len(year) >= FEWEST_DAYS and LEAST_SHARE <= share <= MOST_SHARE)


def _sweeps(ledger: Ledger, lines: Columns, born: int) -> tuple[Mask, Mask]:
    """Lines that zero their account's year or bring it forward; and those whose account was idle in it."""
    keys, timeline = mix(lines.series, lines.day, lines.debit), ledger.sums(by_account)
    _, first, side = np.unique(keys, return_index=True, return_inverse=True)
    sides, totals = lines.take(first), np.bincount(side, lines.amount, len(first)).astype(float)
    past, exists = timeline.latest(sides.series, sides.day - 1, 5)
    idle = np.asarray(~(exists & (past["day"] >= sides.day[:, None] - YEAR)).any(axis=1))
    # Nothing sweeps up a year without dwarfing the days just before it, which is quicker to see.
    large = np.abs(totals) > 2 * np.median(np.abs(past["net"]) * exists, axis=1)
    sides, totals, sweeps = sides.take(large), totals[large], np.zeros(len(first), bool)
    sweeps[large] = _closes(ledger, sides, totals, born) | _brought_forward(ledger, sides, totals)
    return sweeps[side], idle[side]


def _closes(ledger: Ledger, sides: Columns, totals: Floats, born: int) -> Mask:
    """`totals` are of one side of an account's day."""
    timeline, count = ledger.sums(by_account), len(sides)
    year, owners = timeline.between(sides.series, sides.day - YEAR, sides.day - 1)
    net, gross = (np.bincount(owners, amounts, count) for amounts in (year["net"], np.abs(year["net"])))
    largest = np.zeros(count)
    np.maximum.at(largest, owners, np.abs(year["net"]))
    balance = net + timeline.latest(sides.series, sides.day, 1)[0][:, 0]["net"] - totals
    share = -totals / np.where(balance == 0, np.inf, balance)
    # The history may hold only part of the year.
    most = MOST_SHARE * np.maximum(YEAR / (sides.day - born + 1), 1)
    roughly = (np.abs(totals) >= OUT_OF_SCALE * largest) & (share >= LEAST_SHARE) & (share <= most)
    accumulates = (2 * np.abs(net) > gross) & (np.bincount(owners, minlength=count) >= FEWEST_DAYS)
    return np.asarray(accumulates & (roughly | (np.abs(share - 1) <= EXACT)))


def _brought_forward(ledger: Ledger, sides: Columns, totals: Floats) -> Mask:
    """Yearly exports put end to end start each year with the last one's balance."""
    months, count = sides.day.astype("datetime64[D]").astype("datetime64[M]"), len(sides)
    first_day, year_ago = ((months - back).astype("datetime64[D]").astype(int) for back in (0, 12))
    year, owners = ledger.sums(by_account).between(sides.series, year_ago, sides.day - 1)
    inactive = Timeline(ledger.inactive.series, ledger.inactive.day, ledger.inactive.amount)
    opening, their_owners = inactive.between(sides.series, year_ago, sides.day - 1)
    balance = np.bincount(owners, year["net"], count) + np.bincount(their_owners, opening, count)
    active = np.bincount(owners, minlength=count) >= FEWEST_DAYS
    return np.asarray((sides.day == first_day) & active & (np.abs(totals - balance) < 0.005))


def _with_other_side(lines: Columns, sweeps: Mask, idle: Mask) -> Mask:
    """Of one day: the journals that are mostly sweeps, or else what the sweeps were taken to."""
    _, journals = np.unique(lines.journal, return_inverse=True)
    sizes = np.abs(lines.amount)
    mostly = 3 * np.bincount(journals, sizes * sweeps) > np.bincount(journals, sizes)
    in_journal = mostly[journals] & (lines.journal != 0)
    if lines.journal[sweeps].any():
        return np.asarray(in_journal | (sweeps & (lines.journal == 0)))
    balancing = np.abs(lines.amount + lines.amount[sweeps].sum()) < 0.005
    several = len(np.unique(lines.series[sweeps])) > 1
    return np.asarray(sweeps | balancing | (idle & several))
