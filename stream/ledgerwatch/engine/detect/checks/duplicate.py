"""A line that repeats a recent one, where equal amounts that far apart are not the habit."""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.detect.checks.amounts import (
    MOST_ZEROS,
    by_account_size,
    by_ledger_size,
    by_pair_size,
    trailing_zeros,
    twin_keys,
)
from ledgerwatch.engine.detect.checks.columns import NEVER, Columns
from ledgerwatch.engine.detect.checks.finding import (
    Finding,
    on_lines,
    spoken,
)
from ledgerwatch.engine.detect.checks.ledger import Ledger, by_account, by_pair, by_twin
from ledgerwatch.engine.detect.checks.scope import Scope
from ledgerwatch.engine.detect.checks.timeline import Ints, Mask
from ledgerwatch_models.history import Floats

GAPS = np.array([0, 5, 8, 12, 15, 24, 35])
"""The longest gap of each class, in days. Weekly, fortnightly and monthly habits each have their own."""
AS_ERROR = np.array([0.4, 0.25, 0.13, 0.1, 0.06, 0.04, 0.02])
AS_HABIT = np.array([0.02, 0.005, 0.01, 0.005, 0.02, 0.02, 0.1])
"""The share of lines that follow a twin by each gap, until the ledger has shown otherwise."""
RECENT = 40
BORROWED = 10.0
ODDS = 15.0
SAME_REFERENCE, NEW_REFERENCE = 30.0, 0.2


def find(scope: Scope) -> Iterator[Finding]:
    ledger, rows = scope.ledger, _repeats(scope)
    if not len(rows):
        return
    lines, twins = ledger.lines.take(rows), ledger.rows(by_twin)
    first = twins.earliest(by_twin(lines), lines.day - lines.gap, 1)[0][:, 0]
    kind = GAPS.searchsorted(lines.gap)
    odds = ODDS * AS_ERROR[kind] / _habit(ledger, lines, kind)
    # Three or more at once are instalments, and one that follows a reversal is the correction.
    odds /= np.maximum(twins.count(by_twin(lines), lines.day - lines.gap, lines.day) - 1, 1) ** 3
    odds[twins.count(twin_keys(lines, -lines.amount), lines.day - lines.gap, lines.day) > 0] *= 1e-3
    odds[
        (lines.department != ledger.lines.department[first]) | (lines.source != ledger.lines.source[first])
    ] *= 0.1
    odds[(lines.journal != 0) & (lines.journal == ledger.lines.journal[first]) & (lines.gap == 0)] *= 0.2
    # After a month without, two of a regular amount are catching up.
    odds[
        (ledger.lines.gap[first] == NEVER)
        & (twins.count(by_twin(lines), lines.day - 130, lines.day - lines.gap - 1) >= 2)
    ] *= 0.4
    odds *= _by_reference(ledger, lines, first)
    for at, surprise in scope.notable(np.log(odds) - scope.size.crowding, lines.amount, rows):
        when = (
            f"repeats a line of {spoken(lines.day[at] - lines.gap[at])}" if lines.gap[at] else "stands twice"
        )
        reference = scope.text("reference", rows[at])
        same = (
            f", under reference {reference}"
            if reference and reference == scope.text("reference", first[at])
            else ""
        )
        summary = f"Possibly entered twice: {scope.phrase(rows[at])} {when}{same}"
        yield on_lines(scope, "duplicate", rows[at], surprise, summary)


def _repeats(scope: Scope) -> Ints:
    """One for each examined line that follows a twin, or has one on its own day."""
    lines = scope.examined
    _, distinct = np.unique(by_twin(lines) + lines.day.astype(np.uint64), return_index=True)
    last = scope.ledger.rows(by_twin).latest(by_twin(lines)[distinct], lines.day[distinct], 1)[0][:, 0]
    return np.asarray(last[scope.ledger.lines.gap[last] != NEVER])


def _habit(ledger: Ledger, lines: Columns, kind: Ints) -> Floats:
    """The chance of such a gap, by the lines of the same account, then counterparty, then amount."""
    round_amounts = 1 + 2 * (trailing_zeros(lines.amount) >= 4)
    chance = AS_HABIT[kind]
    for grouping in (by_ledger_size, by_account_size, by_pair_size, by_twin):
        past, exists = ledger.habits(grouping).latest(grouping(lines), lines.day - 1, RECENT)
        alike = exists & (GAPS.searchsorted(ledger.lines.gap[past]) == kind[:, None])
        if grouping is by_twin:
            exists &= ledger.lines.gap[past] != NEVER
        borrowed = {by_ledger_size: RECENT, by_twin: 2}.get(grouping, BORROWED)
        chance = (alike.sum(axis=1) + borrowed * chance) / (exists.sum(axis=1) + borrowed)
        if grouping is by_pair_size:
            # Where payments are this far apart anyway, two in a row may well be equal.
            apart = -np.diff(ledger.lines.day[past], axis=1) * exists[:, 1:]
            on_schedule = (apart > 0) & (GAPS.searchsorted(apart) == kind[:, None])
            chance += 0.3 * on_schedule.sum(axis=1) / ((apart > 0).sum(axis=1) + 2)
            coincidence = _coincidence(ledger, lines, kind, past, exists)
    # In an account whose every line repeats, so may one of a new size.
    past, exists = ledger.habits(by_account).latest(lines.series, lines.day - 1, RECENT)
    everyday = (exists & (GAPS.searchsorted(ledger.lines.gap[past]) == kind[:, None])).sum(axis=1) / RECENT
    chance = np.where(everyday > 0.6, np.maximum(chance, everyday), chance)
    return np.asarray(np.minimum(chance * round_amounts + coincidence, 1))


def _coincidence(ledger: Ledger, lines: Columns, kind: Ints, past: Ints, exists: Mask) -> Floats:
    """The chance that another amount of its size is equal by luck, as whole thousands often are."""
    amounts = ledger.lines.amount[past]
    others = exists & (amounts != lines.amount[:, None])
    days = np.maximum(
        lines.day - np.where(exists, ledger.lines.day[past], lines.day[:, None]).min(axis=1), 30
    )
    step = 10.0 ** np.where(others, trailing_zeros(amounts), MOST_ZEROS).min(axis=1) / 100
    lately = ledger.habits(by_pair_size).count(by_pair_size(lines), lines.day - 30, lines.day - 1)
    a_day = np.maximum(others.sum(axis=1) / days, others.mean(axis=1) * lately / 30)
    # With no counterparty, nothing but the amount says that two lines are one.
    nearby = a_day * np.diff(GAPS, prepend=-1)[kind] * np.where(lines.counterparty == 0, ODDS, 1)
    return np.asarray(nearby * np.minimum(3 * step / np.abs(lines.amount), 1))


def _by_reference(ledger: Ledger, lines: Columns, first: Ints) -> Floats:
    """An invoice number settles it, where the counterparty's lines each have their own."""
    past, exists = ledger.habits(by_pair).latest(by_pair(lines), lines.day - 1, RECENT)
    references = np.sort(ledger.lines.reference[past] * exists, axis=1)
    reused = ((references[:, 1:] == references[:, :-1]) & (references[:, 1:] != 0)).sum(axis=1)
    telling = (lines.reference != 0) & (4 * reused <= exists.sum(axis=1))
    same = lines.reference == ledger.lines.reference[first]
    one_entry = (lines.gap == 0) & (lines.journal == ledger.lines.journal[first]) & (lines.journal != 0)
    return np.select([telling & same & ~one_entry, telling & ~same], [SAME_REFERENCE, NEW_REFERENCE], 1.0)
