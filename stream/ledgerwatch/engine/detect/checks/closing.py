"""Closing entries and opening balances. They count in totals, but are neither learned from nor judged."""

import numpy as np

from ledgerwatch.engine.detect.checks.columns import Columns
from ledgerwatch.engine.detect.checks.ledger import Ledger, by_account
from ledgerwatch.engine.detect.checks.timeline import Ints, Keys, Mask, mix
from ledgerwatch_models.closing import EXACT, LEAST_SHARE, MOST_SHARE, OUT_OF_SCALE, TURN, YEAR

FEWEST_DAYS = 3
"""To undo fewer days than this is a reversal."""


def not_activity(ledger: Ledger, days: Ints, born: int) -> set[int]:
    """The identities of such lines on these days."""
    turns = days[at_turn(days)]
    found = ledger.lines.identity[ledger.lines.day == born].tolist() if born in days else []
    near = np.flatnonzero(np.isin(ledger.lines.day, turns, kind="table")) if len(turns) else np.zeros(0, int)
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
    _, first, side = np.unique(
        mix(lines.series, lines.day, lines.debit), return_index=True, return_inverse=True
    )
    totals, days, timeline = (
        np.bincount(side, lines.amount, len(first)),
        lines.day[first],
        ledger.sums(by_account),
    )
    # Nothing sweeps up a year without dwarfing the days just before it, which is quicker to see.
    past, exists = timeline.latest(lines.series[first], days - 1, 5)
    idle = ~(exists & (past["day"] >= days[:, None] - YEAR)).any(axis=1)
    large = np.flatnonzero(np.abs(totals) > 2 * np.median(np.abs(past["net"]) * exists, axis=1))
    year, owners = timeline.between(lines.series[first][large], days[large] - YEAR, days[large] - 1)
    net, gross, active = (
        np.bincount(owners, each, len(large)) for each in (year["net"], np.abs(year["net"]), None)
    )
    largest = np.zeros(len(large))
    np.maximum.at(largest, owners, np.abs(year["net"]))
    own_day = timeline.latest(lines.series[first][large], days[large], 1)[0][:, 0]["net"] - totals[large]
    share = -totals[large] / np.where(net + own_day == 0, np.inf, net + own_day)
    most = MOST_SHARE * np.maximum(
        YEAR / (days[large] - born + 1), 1
    )  # The history may hold part of the year.
    outsized = np.abs(totals[large]) >= OUT_OF_SCALE * largest
    closes = (np.abs(share - 1) <= EXACT) | (outsized & (share >= LEAST_SHARE) & (share <= most))
    closes &= (2 * np.abs(net) > gross) & (active >= FEWEST_DAYS)
    sweeps = np.zeros(len(first), bool)
    sweeps[large] = closes | _brought_forward(ledger, lines.take(first[large]), totals[large], outsized)
    return sweeps[side], idle[side]


def _brought_forward(ledger: Ledger, lines: Columns, totals, outsized: Mask) -> Mask:
    """Yearly exports put end to end start each year with the last one's balance."""
    months = lines.day.astype("datetime64[D]").astype("datetime64[M]")
    year_ago = (months - 12).astype("datetime64[D]").astype(int)
    year, owners = ledger.sums(by_account).between(lines.series, year_ago, lines.day - 1)
    balance = np.bincount(owners, year["net"], len(lines)).astype(float)
    for series, day, amount in zip(
        ledger.inactive.series, ledger.inactive.day, ledger.inactive.amount, strict=True
    ):
        balance += amount * ((lines.series == series) & (year_ago <= day) & (day < lines.day))
    busy = np.bincount(owners, minlength=len(lines)) >= FEWEST_DAYS
    return np.asarray(
        (months.astype("datetime64[D]").astype(int) == lines.day) & busy & (np.abs(totals - balance) < 0.005)
    )


def _with_other_side(lines: Columns, sweeps: Mask, idle: Mask) -> Mask:
    """Of one day: the journals that are mostly sweeps, or else what the sweeps were taken to."""
    _, journals = np.unique(lines.journal, return_inverse=True)
    sizes = np.abs(lines.amount)
    mostly = 3 * np.bincount(journals, sizes * sweeps) > np.bincount(journals, sizes)
    in_journal = mostly[journals] & (lines.journal != 0)
    if in_journal.any():
        return np.asarray(in_journal | (sweeps & (lines.journal == 0)))
    return np.asarray(
        sweeps
        | (np.abs(lines.amount + lines.amount[sweeps].sum()) < 0.005)
        | (idle & (len(np.unique(lines.series[sweeps])) > 1))
    )
