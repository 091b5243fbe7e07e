"""An entry that repeats an earlier one.

It has the features of the list of duplicates, and that list's weights as moved by material errors: equal
small amounts on one day are everyday, and equal large ones are not.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ledgerwatch.engine.books.keys import Ints, Mask, mix
from ledgerwatch.engine.books.understood import by_twin, twin_keys
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import Candidates, Check
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.payments import duplicate, remembered
from ledgerwatch.engine.payments.suspects import STIFFNESS


def find(scope: Scope, *, exact: bool = False) -> Iterator[Candidates]:
    """If `exact`, a twin must have the same party and account."""
    memory = scope.memory
    rows, twins = _plausible(scope, exact)
    if not len(rows):
        return
    pair = remembered.compared(memory, rows, twins, scope.plan.parties)
    if not (kept := pair.one_party).any():
        return
    pair, rows, twins = pair.only(kept), rows[kept], twins[kept]
    lines, earlier = memory.lines[rows], memory.lines[twins]
    one_journal = (lines.journal != 0) & (lines.entry == earlier.entry)
    doubled = one_journal & _stands_twice(scope, rows)
    whole = ~one_journal & (lines.gross == earlier.gross)
    is_journal = (whole | doubled) & (lines.journal != 0)
    habit = remembered.habit(memory, rows, twins, is_journal, numbered=pair.stated("document"))
    features = duplicate.describe(pair, habit)
    # An instalment has the next number, and a second unit's rent a regular amount under a new one.
    regular = (habit.repeats > 1) & (pair.apart("dated") != 0)
    another_invoice = (np.asarray(features["other_number"]) > 0.5) & (pair.next_document | regular)

    def describe(at: int) -> Finding | None:
        if another_invoice[at]:
            return None
        twin, reference = twins[at], scope.text("reference", twins[at])
        when = f"repeats one of {describing.spoken(earlier.day[at])}"
        when = when if lines.day[at] != earlier.day[at] else "stands twice"
        when += f", under reference {reference}" if pair.same_document[at] else ""
        journals = dict.fromkeys(scope.text("journal", one) for one in (twin, rows[at]))
        found: dict[str, Any] = {
            "journals": list(filter(None, journals)),
            "twins": [int(earlier.identity[at])],
        }
        row = describing.telling_line(scope, rows[at]) if whole[at] or doubled[at] else rows[at]
        summary = f"Entered twice? {describing.phrase(scope, row, stakes[at])} {when}"
        if whole[at]:
            return describing.on_entry(scope, CHECK.name, row, summary, **found)
        wrong = _one_copy(scope, row) if doubled[at] else row
        return describing.on_lines(scope, CHECK.name, wrong, summary, day=int(lines.known[at]), **found)

    stakes = np.select([whole, doubled], [lines.gross, lines.gross / 2], np.abs(lines.amount))
    yield Candidates(
        describe=describe,
        stakes=stakes,
        currency=lines.currency,
        day=lines.day,
        error=lines.entry,
        series=lines.series,
        features=features,
    )


def _plausible(scope: Scope, exact: bool) -> tuple[Ints, Ints]:
    """Each line with its latest twin, unless that is its habit, and with any under its own number."""
    memory, lines = scope.memory, scope.memory.lines
    rows, twins = scope.equal_pairs
    if not len(rows):
        return rows, twins
    in_place = lines.series[rows] == lines.series[twins]
    own = (lines.party[rows] == lines.party[twins]) & (
        in_place if exact else in_place | (lines.party[rows] != 0)
    )
    numbered = remembered.same_number(memory, rows, twins)
    latest = _first_of_each(rows, own)
    latest[latest] = remembered.recurrences(memory, rows[latest], twins[latest]) == 0
    kept = latest | _first_of_each(rows, numbered & own)
    if not exact:  # A name may have been respelt.
        only = np.bincount(rows - rows[0])[rows - rows[0]] == 1
        kept |= _first_of_each(rows, ~own & (numbered | (only & in_place)))
    kept &= ~np.isin(lines.entry[rows], lines.entry[rows[_settles(scope, rows)]])
    return rows[kept], twins[kept]


def _settles(scope: Scope, rows: Ints) -> Mask:
    """As many came before on the other side: it pays the second of two invoices, and those were judged."""
    lines, equals = scope.memory.lines[rows], scope.memory.rows(by_twin)
    opposites = equals.count(twin_keys(lines, -lines.amount), 0, lines.day - 1)
    return np.asarray(opposites >= equals.count(by_twin(lines), 0, lines.day))


def _first_of_each(rows: Ints, among: Mask) -> Mask:
    first = np.zeros(len(rows), bool)
    first[np.flatnonzero(among)[np.unique(rows[among], return_index=True)[1]]] = True
    return first


def _stands_twice(scope: Scope, rows: Ints) -> Mask:
    """Whether every line of their entries has a copy there, as when a journal is loaded again."""
    lines = scope.lines[np.isin(scope.lines.entry, scope.memory.lines.entry[rows])]
    _, first, counts = np.unique(mix(lines.entry, by_twin(lines)), return_index=True, return_counts=True)
    return ~np.isin(scope.memory.lines.entry[rows], lines.entry[first[counts % 2 == 1]])


def _one_copy(scope: Scope, row: int) -> Ints:
    rows = describing.entry_of(scope, row)
    return np.asarray(rows[np.argsort(by_twin(scope.memory.lines[rows]), kind="stable")][::2])


CHECK = Check(
    name="duplicate",
    title="Duplicate",
    description="An entry repeats an earlier one, however it was typed, where that is not the party's habit.",
    advice="Compare the two invoices. If they are one, stop the payment or ask for it back.",
    of_lines=find,
    features=duplicate.FEATURES,
    stiffness=STIFFNESS,
)
AT_ONCE = replace(CHECK, of_lines=partial(find, exact=True))
"""What can be said of an entry as it arrives, whatever else its day brings."""
