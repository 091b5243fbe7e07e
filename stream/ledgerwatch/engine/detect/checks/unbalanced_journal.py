"""A journal whose debits and credits differ, in a ledger whose journals balance."""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.detect.checks.finding import (
    Finding,
    on_group,
)
from ledgerwatch.engine.detect.checks.ledger import by_journal
from ledgerwatch.engine.detect.checks.scope import Scope

SPREAD_DAYS = 35
"""The lines of one journal may be dated this far apart."""
ROUNDING = 0.02


def find(scope: Scope) -> Iterator[Finding]:
    ledger = scope.ledger
    if not scope.lines.journal.any() or ledger.originals.cut:
        return
    sums = scope.day_sums(by_journal)
    sums = sums[
        (ledger.lines.journal[sums["row"]] != 0) & (np.abs(sums["net"]) > ROUNDING + 1e-12 * sums["debits"])
    ]
    if not len(sums):
        return
    timeline = ledger.sums(by_journal)
    parts, owners = timeline.between(sums["key"], sums["day"] - SPREAD_DAYS, sums["day"] + SPREAD_DAYS)
    differences = np.bincount(owners, parts["net"], len(sums)).astype(float)
    earlier = timeline.values[timeline.values["day"] < scope.days[-1]]
    evidence = np.log((len(earlier) + 1) / ((np.abs(earlier["net"]) > ROUNDING).sum() + 1))
    for at, surprise in scope.notable(np.full(len(sums), evidence), differences, sums["row"]):
        excess = "debits exceed its credits" if differences[at] > 0 else "credits exceed its debits"
        journal, gap = scope.text("journal", sums["row"][at]), f"{differences[at]:.2f}"
        summary = f"Journal {journal} does not balance: its {excess} by {abs(differences[at]):,.2f}"
        check = "unbalanced-journal"
        yield on_group(scope, check, by_journal, sums[at], surprise, summary, actual=gap, whole=False)
