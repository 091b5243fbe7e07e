"""A journal whose debits and credits differ, in a ledger whose journals balance."""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.books.day_sums import ROUNDING, Group
from ledgerwatch.engine.books.keys import key_of, mix
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import Candidates, Check
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.scope import Scope

SPREAD_DAYS = 35
"""The lines of one journal may be dated this far apart."""
RECENT_DAYS, ONE_SIDED = 90, 0.05
"""Where more than this share of earlier lines is in journals that are out, the export has one side only."""


def find(scope: Scope) -> Iterator[Candidates]:
    memory, sums = scope.memory, scope.day_sums(Group.JOURNAL)
    if not len(sums) or is_one_sided(scope):
        return
    parts, owners = memory.sums(Group.JOURNAL).between(
        sums["key"], sums["day"] - SPREAD_DAYS, sums["day"] + SPREAD_DAYS
    )
    differences = np.bincount(owners, parts["net"], len(sums)).astype(float)
    sums, differences = sums[np.abs(differences) > ROUNDING], differences[np.abs(differences) > ROUNDING]

    def describe(at: int) -> Finding | None:
        key, day = sums["key"][at], int(sums["day"][at])
        if not len(rows := memory.members(Group.JOURNAL, key, day - SPREAD_DAYS, day + SPREAD_DAYS)):
            return None
        gap = float(differences[at])
        excess = "debits exceed its credits" if gap > 0 else "credits exceed its debits"
        party = describing.shared(scope, rows).get("counterparty")
        summary = (
            f"Journal {scope.text('journal', rows[0])} does not balance: its {excess} by "
            f"{describing.amount_of(scope, rows[0], gap)}{f', for {party}' if party else ''}"
        )
        found = {"key": key_of(CHECK.name, key, day), "day": day, "actual": money.estimate(gap)}
        return describing.on_lines(scope, CHECK.name, rows, summary, **found)

    error = mix(sums["key"], sums["day"] // SPREAD_DAYS)
    yield Candidates(
        describe=describe, stakes=differences, currency=sums["currency"], day=sums["day"], error=error
    )


def is_one_sided(scope: Scope) -> bool:
    def lines(group: Group) -> int:
        sums = scope.memory.sums(group)
        return int(sums.values["count"][sums.days > scope.today - RECENT_DAYS].sum())

    return lines(Group.JOURNAL) > ONE_SIDED * lines(Group.LEDGER)


CHECK = Check(
    name="unbalanced-journal",
    title="Unbalanced journal",
    description="A journal's debits and credits differ, in a ledger whose journals balance.",
    advice="Open the journal in the ledger. If it balances there, the feed has lost or changed a line.",
    needs=("journal",),
    of_days=find,
)
