"""A line entered into an earlier month, long after that month's lines are usually in."""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.detect.checks.finding import (
    Finding,
    key_of,
    on_lines,
    spoken,
)
from ledgerwatch.engine.detect.checks.ledger import by_account
from ledgerwatch.engine.detect.checks.scope import Scope
from ledgerwatch.engine.detect.checks.timeline import Ints

OPEN_DAYS = 20
"""After its end, a month is taken to be open for at least this long."""
EVIDENCE = 7.5
RECENT = 200


def find(scope: Scope) -> Iterator[Finding]:
    ledger = scope.ledger
    after = _after_month_end(scope.examined.day, scope.examined.known)
    rows, after = scope.examined_rows[after > OPEN_DAYS], after[after > OPEN_DAYS]
    if not len(rows):
        return
    lines = ledger.lines.take(rows)
    past, exists = ledger.habits(by_account).latest(lines.series, lines.day - 1, RECENT)
    exists &= ledger.lines.known[past] < lines.known[:, None]
    past_after = _after_month_end(ledger.lines.day[past], ledger.lines.known[past])
    precedents = (exists & (1.5 * past_after >= after[:, None])).sum(axis=1)
    evidence = EVIDENCE + np.log(after / OPEN_DAYS) - 3 * np.log1p(precedents)
    for at, surprise in scope.notable(evidence, lines.amount, rows):
        summary = (
            f"Back-dated into a closed month: {scope.phrase(rows[at])} is dated {spoken(lines.day[at])}, "
            f"but was entered on {spoken(lines.known[at])}"
        )
        links = [key_of("back-dated", lines.known[at]), *scope.entries(rows[at : at + 1])]
        yield on_lines(scope, "back-dated", rows[at], surprise, summary, links=links)


def _after_month_end(days: Ints, known: Ints) -> Ints:
    next_months = days.astype("datetime64[D]").astype("datetime64[M]") + 1
    return np.asarray(known - next_months.astype("datetime64[D]").astype(np.int64) + 1)
