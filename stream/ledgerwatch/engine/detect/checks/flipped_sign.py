"""A line, or an account's whole day, that would be ordinary with debit and credit swapped."""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.detect.checks.amounts import likelihood, twin_keys
from ledgerwatch.engine.detect.checks.finding import (
    Finding,
    on_group,
    on_lines,
)
from ledgerwatch.engine.detect.checks.ledger import by_account, by_twin
from ledgerwatch.engine.detect.checks.scope import Scope

CORRECTED_WITHIN = 5
"""Days. A line that undoes one so recent is a correction."""
FEWEST_LINES = 3
RECENT_DAYS = 120
STAKE = 1.4
"""Times its amount. A flip misstates by twice that, but people weigh a line by its own size."""


def find(scope: Scope) -> Iterator[Finding]:
    yield from _lines(scope)
    yield from _days(scope)


def _lines(scope: Scope) -> Iterator[Finding]:
    ledger, lines, rows = scope.ledger, scope.examined, scope.examined_rows
    as_posted, swapped = likelihood(ledger, lines, np.array([lines.amount, -lines.amount]))
    twins, opposites = ledger.rows(by_twin), twin_keys(lines, -lines.amount)
    corrects = twins.count(opposites, lines.day - CORRECTED_WITHIN, lines.day) > 0
    # To undo a one-off is a refund. To mirror an amount that recurs says nothing either way.
    refunds = twins.count(opposites, 0, lines.day) == 1
    evidence = np.log(swapped / as_posted * np.select([corrects, refunds], [1e-3, 0.1], 1))
    for at, surprise in scope.notable(evidence - scope.size.crowding, STAKE * lines.amount, rows):
        sides = ("debit", "credit") if lines.debit[at] else ("credit", "debit")
        summary = "The sign may be flipped: {} is a {}, where a {} is usual".format(
            scope.phrase(rows[at]), *sides
        )
        yield on_lines(scope, "flipped-sign", rows[at], surprise, summary, expected=-float(lines.amount[at]))


def _days(scope: Scope) -> Iterator[Finding]:
    sums = scope.day_sums(by_account)
    debit = sums["net"] > 0
    on_side = np.where(debit, sums["debit_count"], sums["count"] - sums["debit_count"])
    chosen = (on_side >= FEWEST_LINES) & (on_side >= 0.75 * sums["count"])
    sums, debit, on_side = sums[chosen], debit[chosen], on_side[chosen]
    past, exists = scope.ledger.sums(by_account).latest(sums["key"], sums["day"] - 1, RECENT_DAYS)
    exists &= past["taught"]
    debits, credits = (
        (2 * past["debit_count"] > past["count"]) & exists,
        (2 * past["debit_count"] < past["count"]) & exists,
    )
    same, other = np.where(debit[:, None], debits, credits), np.where(debit[:, None], credits, debits)
    # A lone credit note is common, so only days of several lines speak for this side.
    precedents = (same & (past["count"] >= FEWEST_LINES)).sum(axis=1)
    evidence = np.log((other.sum(axis=1) + 0.5) / (precedents + 0.5 / (on_side - 1)))
    for at, surprise in scope.notable(evidence, STAKE * sums["net"], sums["row"]):
        sides = ("debits", "credits") if debit[at] else ("credits", "debits")
        summary = (
            f"A batch's signs may be flipped: {on_side[at]:,} lines in {scope.account(sums['row'][at])} "
            f"are {sides[0]}, where {sides[1]} are usual"
        )
        meant = -float(sums["net"][at])
        yield on_group(scope, "flipped-sign", by_account, sums[at], surprise, summary, expected=meant)
