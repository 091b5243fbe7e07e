"""A line that would be ordinary with its decimal point moved."""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.detect.checks.amounts import MOST_ZEROS, likelihood, trailing_zeros, twin_keys
from ledgerwatch.engine.detect.checks.finding import (
    Finding,
    on_lines,
)
from ledgerwatch.engine.detect.checks.ledger import by_pair, by_twin
from ledgerwatch.engine.detect.checks.scope import Scope

PLACES = np.array([1, 2, 3, -1, -2])[:, None]
ODDS = np.array([0.1, 0.02, 0.002, 0.1, 0.02])[:, None]
"""Of each slip, against another error in a material line. Far more lines can slip than are material."""
ZEROS = np.array([0.55, 0.1, 0.14, 0.06, 0.06, 0.05, 0.03, 0.01])
"""How often an amount ends in so many zeros, until its own counterparty has shown otherwise."""
RECENT = 24


def find(scope: Scope) -> Iterator[Finding]:
    ledger, lines, rows = scope.ledger, scope.examined, scope.examined_rows
    meant = np.round(lines.amount / 10.0**PLACES, 6)
    chances = likelihood(ledger, lines, np.vstack([lines.amount, meant]))

    # A slip to the left leaves a zero behind it, which most real amounts lack.
    past, exists = ledger.habits(by_pair).latest(by_pair(lines), lines.day - 1, RECENT)
    past_zeros = np.where(exists, trailing_zeros(ledger.lines.amount[past]), -9)
    zeros = trailing_zeros(lines.amount) - np.vstack([[0], PLACES])
    endings = (past_zeros == zeros[..., None]).sum(axis=-1) + 4 * ZEROS[np.clip(zeros, 0, MOST_ZEROS)]
    digits = np.where(PLACES < 0, 1, np.where(zeros[1:] >= 0, endings[1:] / endings[0], 1e-9))

    seen = (
        ledger.habits(by_twin).count(twin_keys(lines, np.vstack([lines.amount, meant])), 0, lines.day - 1) > 0
    )
    exactly = np.where(seen[0], 1e-3, np.where(seen[1:], np.where(zeros[1:] < 4, 30, 3), 1))
    evidence = np.log(ODDS * chances[1:] / chances[0] * digits * exactly) - scope.size.crowding
    best, each = evidence.argmax(axis=0), np.arange(len(lines))
    for at, surprise in scope.notable(evidence[best, each], lines.amount - meant[best, each], rows):
        right = float(meant[best[at], at])
        summary = (
            f"The decimal point may have slipped: {scope.phrase(rows[at])} would be usual as {right:,.2f}"
        )
        yield on_lines(scope, "slipped-decimal", rows[at], surprise, summary, expected=right)
