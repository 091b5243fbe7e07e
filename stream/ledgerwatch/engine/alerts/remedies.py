"""Knows the entry that puts an alert's error right: a reversal, an adjustment, or a missing entry at last."""

from dataclasses import dataclass

import numpy as np

from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.keys import Ints, Keys, bits, mix
from ledgerwatch.engine.books.understood import Part, Understood, by_account, by_pair
from ledgerwatch.engine.books.undoing import TWO_SIDED
from ledgerwatch.engine.detect.checks.missing_entry import CAUGHT_UP, SKIPPED
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.detect.streams import WATCHED_GAPS
from ledgerwatch_models.history import Floats

MERELY_LATE_DAYS = 7
"""An entry that is booked within so many days of when it was due was no error."""
REMEDIED_LINES = 200
"""Of a batch, the largest so many stand for all."""


@dataclass(frozen=True)
class Came:
    rows: Ints
    merely_late: bool


def remedies(scope: Scope, rows: Ints, wrong_share: float) -> list[int]:
    """The keys of lines that would put these right, of whose amounts `wrong_share` is too much.

    A reversal always does. Any other line does only in an account that seldom has its side, since to pay an
    invoice that was entered twice does not correct it.
    """
    memory = scope.memory
    lines = memory.lines[rows[np.argsort(-np.abs(memory.lines.amount[rows]), kind="stable")[:REMEDIED_LINES]]]
    adjustments, is_everyday = -wrong_share * lines.amount, np.zeros(len(lines), bool)
    for past, exists in (memory.habit(grouping, lines) for grouping in (by_account, by_pair)):
        on_its_side = (exists & (memory.lines.amount[past] * adjustments[:, None] > 0)).sum(axis=1)
        is_everyday |= on_its_side > TWO_SIDED * exists.sum(axis=1)
    telling = ~is_everyday | (wrong_share != 1)
    keys = [mix(_keys(lines, lines.party, -lines.amount), 1)]
    keys += [_keys(lines, party, adjustments)[telling] for party in (lines.party, np.uint64(0))]
    return list(np.unique(np.concatenate(keys)).tolist())


def offered(scope: Scope, rows: Ints) -> tuple[Keys, Ints]:
    """The remedies that new lines are, alone or with their party's others of the day, and each one's row."""
    lines = scope.memory.lines[rows]
    _, posting = np.unique(mix(Group.PAIR.keys(lines), lines.day), return_inverse=True)
    totals = np.bincount(posting, lines.amount).astype(float)[posting]
    alone, together = _keys(lines, lines.party, lines.amount), _keys(lines, lines.party, totals)
    reversing = lines.part == Part.REVERSAL
    keys = np.concatenate([alone, together, mix(alone, 1)[reversing]])
    return keys, np.concatenate([rows, rows, rows[reversing]])


def came(scope: Scope, finding: Finding, new: Ints) -> Came | None:
    """The lines among `new` with which a missing entry has come, or has been made up for."""
    if not (awaited := finding.awaited):
        return None
    memory = scope.memory
    horizon = awaited.after + int((awaited.until - awaited.after) * WATCHED_GAPS / SKIPPED)
    rows = memory.members(Group.PAIR, awaited.pair, awaited.after + 1, horizon)
    sizes = np.abs(memory.lines.amount[rows])
    alike = (sizes >= awaited.smallest) & (sizes <= awaited.largest)
    in_time, is_new = alike & (memory.lines.day[rows] <= awaited.until), np.isin(rows, new)
    if sizes[in_time].sum() >= awaited.enough and (in_time & is_new).any():
        own = memory.lines[rows[in_time & is_new]]
        return Came(rows[in_time & is_new], bool((own.known - own.day).min() <= MERELY_LATE_DAYS))
    doubled = alike | (np.abs(sizes / (2 * awaited.usual) - 1) < 0.05)
    if sizes[doubled].sum() >= CAUGHT_UP * awaited.usual and (doubled & is_new).any():
        return Came(rows[doubled & is_new], merely_late=False)
    return None


def _keys(lines: Understood, party: Keys | np.uint64, amounts: Floats) -> Keys:
    return mix(lines.posted_to, party, bits(amounts.round(2)))
