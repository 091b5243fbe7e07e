"""A sale of a month's last days that is credited in the first days of the next."""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.books.understood import Part, by_pair, by_twin, twin_keys
from ledgerwatch.engine.days import month_start
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import Candidates, Check
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.scope import Scope

DAYS_BEFORE, DAYS_AFTER = 5, 15
"""Of the turn of the month."""


def find(scope: Scope) -> Iterator[Candidates]:
    """Income that is accrued and reversed names no customer, is reversed on the first, or is a habit."""
    memory, rows = scope.memory, scope.memory.dated(int(scope.days[0]), int(scope.days[-1]))
    rows = rows[(memory.lines.part[rows] == Part.REVERSAL) & (memory.lines.amount[rows] > 0)]
    rows = rows[(memory.lines.party[rows] != 0) & np.isin(memory.lines.day[rows], scope.days)]
    if not len(rows):
        return
    credits = memory.lines[rows]
    turn = np.array([month_start(day) for day in credits.day.tolist()])
    sales, exists = memory.rows(by_twin).latest(twin_keys(credits, -credits.amount), credits.day, 1)
    sold = memory.lines.day[sales[:, 0]]
    past, known = memory.habit(by_pair, credits)
    is_habit = (known & (memory.lines.part[past] == Part.REVERSAL)).sum(axis=1) >= 2
    across = exists[:, 0] & memory.stands(sales[:, 0]) & (sold < turn) & (sold >= turn - DAYS_BEFORE)
    at = np.flatnonzero(across & (credits.day > turn) & (credits.day < turn + DAYS_AFTER) & ~is_habit)
    rows, sales, credits = rows[at], sales[at, 0], credits[at]

    def describe(at: int) -> Finding | None:
        sale, credit = sales[at], rows[at]
        if scope.plan.chart.nature(scope.text("account", sale)).type != "revenue":
            return None
        summary = (
            f"A question of cut-off: a sale of {describing.phrase(scope, sale)} on "
            f"{describing.spoken(memory.lines.day[sale])} was credited on "
            f"{describing.spoken(credits.day[at])}"
        )
        journals = [journal for one in (sale, credit) if (journal := scope.text("journal", one))]
        day = int(credits.day[at])
        return describing.on_entry(scope, CHECK.name, sale, summary, journals=journals, day=day, end=day)

    yield Candidates(
        describe=describe,
        stakes=credits.gross,
        currency=credits.currency,
        day=credits.day,
        error=credits.identity,
    )


CHECK = Check(
    name="cut-off",
    title="Cut-off",
    description="A large sale of a month's last days was credited early in the next.",
    advice="See whether the sale belonged in that month at all.",
    needs=("counterparty",),
    of_days=find,
)
