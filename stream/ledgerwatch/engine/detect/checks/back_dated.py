"""A line entered into an earlier month, long after that month's lines are usually in."""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.books.keys import Ints, distinct_in_rows, key_of
from ledgerwatch.engine.books.understood import by_account
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import Candidates, Check
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.scope import Scope

OPEN_DAYS = 20
"""After its end, a month is taken to be open for at least this long."""
HABIT = 3
"""An account that was about as late on so many days is known to be."""


def find(scope: Scope) -> Iterator[Candidates]:
    memory, after = scope.memory, _after_month_end(scope.lines.day, scope.lines.known)
    rows, after = scope.rows[after > OPEN_DAYS], after[after > OPEN_DAYS]
    if not len(rows):
        return
    past, exists = memory.habit(by_account, memory.lines[rows])
    known = memory.lines.known[past]
    as_late = exists & (1.5 * _after_month_end(memory.lines.day[past], known) >= after[:, None])
    occasions = distinct_in_rows((known * as_late).astype(np.uint64))
    rows = rows[occasions < HABIT]
    lines = memory.lines[rows]

    def describe(at: int) -> Finding:
        row = describing.telling_line(scope, rows[at])
        summary = (
            f"Back-dated into a closed month: {describing.phrase(scope, row)} is dated "
            f"{describing.spoken(lines.day[at])}, but was entered on {describing.spoken(lines.known[at])}"
        )
        # Without journals, what came together into one month is taken for one entry.
        month = int(lines.day[at].astype("datetime64[D]").astype("datetime64[M]").astype(int))
        together = [] if lines.journal[at] else [key_of(CHECK.name, lines.known[at], month)]
        links = describing.entry_links(scope, np.array([row])) + together
        return describing.on_entry(scope, CHECK.name, row, summary, links=links)

    yield Candidates(
        describe=describe, stakes=lines.gross, currency=lines.currency, day=lines.day, error=lines.entry
    )


def _after_month_end(days: Ints, known: Ints) -> Ints:
    next_months = days.astype("datetime64[D]").astype("datetime64[M]") + 1
    return np.asarray(known - next_months.astype("datetime64[D]").astype(np.int64) + 1)


CHECK = Check(
    name="back-dated",
    title="Back-dated line",
    description="A line was entered into an earlier month, long after that month's lines are usually in.",
    advice="Ask who approved it, and whether that month's reports must be reissued.",
    needs=("posted_at",),
    of_lines=find,
)
