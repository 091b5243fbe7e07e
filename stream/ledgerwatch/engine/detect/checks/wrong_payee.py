"""An entry that still stands, though its amount has now gone to another party, as if to put it right."""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import Candidates, Check
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.payments import remembered, wrong_payee
from ledgerwatch.engine.payments.suspects import STIFFNESS, WEIGHTS

WITHIN_DAYS = 120


def find(scope: Scope) -> Iterator[Candidates]:
    """One that was credited back first has been corrected already, and is only on the list."""
    memory = scope.memory
    rows, twins = scope.equal_pairs
    lines, earlier = memory.lines[rows], memory.lines[twins]
    _, row, equals = np.unique(rows, return_inverse=True, return_counts=True)
    kept = (lines.party != earlier.party) & (lines.party != 0) & (earlier.party != 0)
    kept &= (equals[row] == 1) & (lines.gross == earlier.gross) & (lines.day - earlier.day <= WITHIN_DAYS)
    if not kept.any():
        return
    pair = remembered.compared(memory, rows[kept], twins[kept], scope.plan.parties)
    if not (others := ~pair.one_party).any():
        return
    pair, rows, twins = pair.only(others), rows[kept][others], twins[kept][others]
    lines, earlier = memory.lines[rows], memory.lines[twins]

    def describe(at: int) -> Finding:
        wrong = describing.telling_line(scope, twins[at])
        again = f"{scope.text('counterparty', rows[at])} on {describing.spoken(lines.day[at])}"
        journals = dict.fromkeys(scope.text("journal", one) for one in (wrong, rows[at]))
        return describing.on_entry(
            scope,
            CHECK.name,
            wrong,
            f"Wrong payee? {describing.phrase(scope, wrong)} was entered again for {again}",
            day=int(lines.known[at]),
            journals=list(filter(None, journals)),
            twins=[int(lines.identity[at])],
        )

    habit = remembered.habit(memory, rows, twins, whole=lines.journal != 0, numbered=pair.same_document)
    yield Candidates(
        describe=describe,
        stakes=earlier.gross,
        currency=lines.currency,
        day=lines.day,
        error=earlier.entry,
        series=lines.series,
        features=wrong_payee.describe(pair, habit, taken_back=np.zeros(len(rows), bool)),
    )


CHECK = Check(
    name="wrong-payee",
    title="Wrong payee",
    description="An unusual amount went to one party and then to another, and the first still stands.",
    advice="See whose invoice it is, and ask the other for the money back.",
    needs=("counterparty",),
    of_lines=find,
    features=wrong_payee.FEATURES,
    weights=WEIGHTS["wrong-payee"],
    stiffness=STIFFNESS,
)
