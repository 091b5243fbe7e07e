"""A line that repeats an earlier one, where equal amounts that far apart are not the habit."""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.books.keys import Ints, Mask
from ledgerwatch.engine.books.understood import NO_TWIN, Part, Understood, by_account, by_twin
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import Candidates, Check
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.habits import trailing_zeros
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.scoring.scorer import Feature
from ledgerwatch_models.history import Floats

GAPS = np.array([0, 5, 8, 12, 15, 24, 35, NO_TWIN - 1])
"""The longest gap of each class, in days. Weekly, fortnightly and monthly habits each have their own."""
RECENT = 20


def find(scope: Scope) -> Iterator[Candidates]:
    memory, twins = scope.memory, scope.memory.rows(by_twin)
    if not len(at := np.flatnonzero(scope.lines.gap != NO_TWIN)):
        return
    lines, rows = scope.lines[at], scope.rows[at]
    alike, exists = twins.earliest(by_twin(lines), lines.day - lines.gap, 4)
    exists &= (memory.lines.part[alike] == Part.ORDINARY) & (alike != rows[:, None])
    exists &= memory.lines.day[alike] == (lines.day - lines.gap)[:, None]
    kept = exists.any(axis=1)
    firsts = alike[np.arange(len(at)), exists.argmax(axis=1)][kept]
    at, lines, rows, first = at[kept], lines[kept], rows[kept], memory.lines[firsts]
    earlier, were = twins.latest(by_twin(lines), first.day - (lines.gap == 0), RECENT)
    were &= memory.teaches(earlier)
    past, known = (each[at] for each in scope.habit)
    references = memory.text["reference"]
    stated = (references[rows] != "").to_numpy()
    same_reference = stated & (references[rows] == references[firsts]).to_numpy()
    one_journal = (lines.journal != 0) & (lines.entry == first.entry)

    def describe(at: int) -> Finding:
        row, twin = describing.telling_line(scope, rows[at]), firsts[at]
        when = f"repeats a line of {describing.spoken(first.day[at])}" if lines.gap[at] else "stands twice"
        same = f", under reference {scope.text('reference', twin)}" if same_reference[at] else ""
        journals = [one for one in dict.fromkeys(scope.text("journal", each) for each in (twin, row)) if one]
        found = {"journals": journals, "twins": [int(first.identity[at])]}
        if one_journal[at]:
            summary = f"Entered twice? {describing.phrase(scope, rows[at], lines.amount[at])} {when}{same}"
            return describing.on_lines(
                scope, CHECK.name, rows[at], summary, day=int(lines.known[at]), **found
            )
        summary = f"Entered twice? {describing.phrase(scope, row)} {when}{same}"
        return describing.on_entry(scope, CHECK.name, row, summary, **found)

    yield Candidates(
        describe=describe,
        stakes=np.where(one_journal, lines.amount, lines.gross),
        currency=lines.currency,
        day=lines.day,
        error=lines.entry,
        series=lines.series,
        features={
            "same_reference": same_reference & ~one_journal,
            "other_reference": stated & ~same_reference,
            "soon": -np.log1p(lines.gap / 7),
            "after_weeks": lines.gap > 20,
            "amount_recurs": np.log1p(_as_soon(scope, lines, earlier, were).sum(axis=1)),
            "extra": (were.sum(axis=1) >= 3) & ~_as_soon(scope, lines, earlier, were).any(axis=1),
            "party_seldom": _rarity(_as_soon(scope, lines, past, known), known),
            "party_never": _rarity(known & (memory.lines.gap[past] != NO_TWIN), known),
            "account_seldom": _rarity(
                _as_soon(scope, lines, *(habit := memory.habit(by_account, lines))), habit[1]
            ),
            "several": np.log(twins.count(by_twin(lines), first.day, lines.day) - 1.0),
            "round_amount": np.clip(trailing_zeros(lines.amount) - 1, 0, 4),
            "elsewhere": (lines.department != first.department) | (lines.source != first.source),
            "one_journal": one_journal,
        },
    )


def _as_soon(scope: Scope, lines: Understood, past: Ints, exists: Mask) -> Mask:
    """Which of each line's earlier ones followed a twin by the same class of gap."""
    return np.asarray(
        exists & (GAPS.searchsorted(scope.memory.lines.gap[past]) == GAPS.searchsorted(lines.gap)[:, None])
    )


def _rarity(repeats: Mask, exists: Mask) -> Floats:
    return np.asarray(-np.log((repeats.sum(axis=1) + 0.3) / (exists.sum(axis=1) + 2)))


CHECK = Check(
    name="duplicate",
    title="Duplicate",
    description="A line repeats an earlier one, where equal amounts so close together are not the habit.",
    advice="Compare the two invoices. If they are one, stop the payment or ask for it back.",
    of_lines=find,
    features=(
        Feature("same_reference", "the same reference"),
        Feature("other_reference", "the references differ", against=True),
        Feature("soon", "soon after the first"),
        Feature("after_weeks", "weeks after the first", against=True),
        Feature("amount_recurs", "this amount has come again as soon before", against=True),
        Feature("extra", "a regular amount has come once more than usual"),
        Feature("party_seldom", "this party's amounts seldom repeat so soon"),
        Feature("party_never", "this party seldom has one amount twice"),
        Feature("account_seldom", "this account's amounts seldom repeat so soon"),
        Feature("several", "several are equal", against=True),
        Feature("round_amount", "the amount is round", against=True),
        Feature("elsewhere", "in another department or source", against=True),
        Feature("one_journal", "both are in one journal", against=True),
    ),
)
