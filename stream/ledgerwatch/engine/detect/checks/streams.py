"""A stream is a posting with the earlier ones like it, which may say when the next is due."""

from dataclasses import dataclass

import numpy as np

from ledgerwatch.engine.detect.checks.amounts import by_pair_size
from ledgerwatch.engine.detect.checks.columns import Columns
from ledgerwatch.engine.detect.checks.ledger import Grouping, Ledger, by_pair, size_bins
from ledgerwatch.engine.detect.checks.robust import quantile
from ledgerwatch.engine.detect.checks.timeline import Ints, Keys, Mask, mix
from ledgerwatch_models.history import Floats

RECENT, FEWEST = 26, 5
"""Postings."""
SAME, ALIKE = 0.06, 3.0
"""Lines within this share of each other are of one stream, and so are days within this factor."""
LONGEST_DELAY = 20
NEVER = 60_000


@dataclass(frozen=True)
class Streams:
    rows: Ints
    """Of each one's latest line."""
    days: Ints
    """(streams, RECENT), latest first."""
    exists: Mask
    amount: Floats
    unsteadiness: Floats
    """The usual change in the log of its amount."""
    delay: Ints
    """Days by which its lines are known after they are dated."""
    following: Ints
    """The day of the next one, or NEVER."""


_Candidates = tuple[Ints, Ints, Floats, Mask, Ints]
"""Latest rows; the rows and amounts of their pasts, and which of those belong; the following days."""


def by_pair_side(lines: Columns) -> Keys:
    return mix(by_pair(lines), lines.debit)


def by_account_side(lines: Columns) -> Keys:
    return mix(lines.series, lines.debit)


def streams_ending_in(ledger: Ledger, rows: Ints) -> Streams:
    """A line may end three: of its amount, of its counterparty's days, and of its account's days."""
    last = ledger.lines.take(rows)
    kinds = [_of_lines(ledger, rows, last)]
    kinds += [_of_days(ledger, rows, last, grouping) for grouping in (by_pair_side, by_account_side)]
    candidates = [np.concatenate(parts) for parts in zip(*kinds, strict=True)]
    long_enough = candidates[3].sum(axis=1) >= FEWEST
    rows, past, amounts, exists, following = (each[long_enough] for each in candidates)
    order = np.argsort(~exists, axis=1, kind="stable")
    past, amounts, exists = (np.take_along_axis(each, order, axis=1) for each in (past, amounts, exists))
    days, changes = ledger.lines.day[past], np.abs(np.diff(np.log(np.abs(amounts[:, :9]) + 1e-9)))
    return Streams(
        rows=rows,
        days=days,
        exists=exists,
        amount=quantile(amounts[:, :3], exists[:, :3]),
        unsteadiness=quantile(changes, exists[:, 1:9], 0.6),
        delay=quantile(ledger.lines.known[past] - days, exists, 0.95).clip(0, LONGEST_DELAY).astype(int),
        following=following,
    )


def _of_lines(ledger: Ledger, rows: Ints, last: Columns) -> _Candidates:
    lines, timeline = ledger.lines, ledger.rows(by_pair_size)
    past, exists = timeline.latest(by_pair_size(last), last.day, RECENT)
    exists &= np.abs(lines.amount[past] / last.amount[:, None] - 1) < SAME
    exists[:, 1:] &= ~exists[:, :-1] | (lines.day[past[:, 1:]] != lines.day[past[:, :-1]])
    neighbours = mix(by_pair(last)[:, None], size_bins(last.amount)[:, None] + np.arange(-1, 2))
    later, came = timeline.earliest(neighbours, last.day[:, None] + 1, 1)
    following = np.where(came, lines.day[later], NEVER).min(axis=(1, 2), initial=NEVER)
    return rows, past, lines.amount[past], exists, following


def _of_days(ledger: Ledger, rows: Ints, last: Columns, grouping: Grouping) -> _Candidates:
    timeline, keys = ledger.sums(grouping), grouping(last)
    largest = timeline.latest(keys, last.day, 1)[0][:, 0]["row"] == rows
    chosen = largest & (timeline.count(keys, last.day - 60, last.day) <= 30)
    past, exists = timeline.latest(keys[chosen], last.day[chosen], RECENT)
    sizes = np.abs(past["net"])
    exists &= (ALIKE * sizes > sizes[:, :1]) & (sizes < ALIKE * sizes[:, :1])
    least = np.minimum(sizes[:, 0], quantile(sizes, exists, 0.25)) / ALIKE
    # It may come in parts.
    later, came = timeline.earliest(keys[chosen], last.day[chosen] + 1, 12)
    enough = np.cumsum(np.abs(later["net"]) * came, axis=1) > least[:, None]
    enough[:, -1] = True
    following = np.where(came & enough, later["day"], NEVER).min(axis=1, initial=NEVER)
    return rows[chosen], past["row"], past["net"], exists, following
