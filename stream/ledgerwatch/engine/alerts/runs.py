"""Whether a run of flagged days is news, by what the books say of its lines."""

from collections.abc import Sequence

import numpy as np

from ledgerwatch.engine.alerts.signals import Signal, code_key, series_key
from ledgerwatch.engine.books.closing import may_be_closed
from ledgerwatch.engine.books.keys import Keys
from ledgerwatch.engine.books.understood import Part, by_account
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.detect.check import DAY_TOTAL
from ledgerwatch.engine.detect.checks.lumpy_day import is_lumpy
from ledgerwatch.engine.detect.describing import is_settlement
from ledgerwatch.engine.detect.examiner import Examiner
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch_models.closing import LEAST_SHARE


def is_news(run: Signal, scope: Scope, examiner: Examiner) -> bool:
    name, start, end = run.series[0], to_day(run.alert.start), to_day(run.alert.end)
    series, gap = series_key(scope, name), float(run.alert.actual) - float(run.alert.expected)
    if examiner.is_renumbered(code_key(name), end, scope.plan):
        return False
    if _is_bookkeeping(scope, series, start, end, gap):
        return False
    if not examiner.is_ready or not is_lumpy(scope, series, run.alert):
        return True
    records = (finding for finding in examiner.standing.values() if finding.check == DAY_TOTAL)
    return any(finding.series[0] == name and start <= finding.day <= end for finding in records)


def must_wait(run: Signal, scope: Scope, others: Sequence[Signal]) -> bool:
    """Whether late lines that the checks have yet to see may close a year, or correct one of `others`."""
    gap = float(run.alert.actual) - float(run.alert.expected)
    stakes = (other.stake for other in others if other.within and other.alert.alert != run.alert.alert)
    if any(abs(stake - abs(gap)) < (1 - LEAST_SHARE) * stake for stake in stakes):
        return True
    return may_be_closed(scope.memory, series_key(scope, run.series[0]), to_day(run.alert.end), gap)


def _is_bookkeeping(scope: Scope, series: Keys, start: int, end: int, gap: float) -> bool:
    """Whether the gap is mostly closing entries, reversals, corrections or a balance that was paid off."""
    rows, _ = scope.memory.rows(by_account).between(series, start, scope.today)
    rows = rows[(scope.memory.lines.day[rows] >= start) & (scope.memory.lines.day[rows] <= end)]
    lines = scope.memory.lines[rows]
    undoing = np.isin(lines.part, (Part.REVERSAL, Part.CORRECTION))
    # A reversal's line of these same days has already netted it off.
    undone = (lines.part == Part.REVERSED) & np.isin(-lines.amount, lines.amount[undoing])
    excused = undoing | undone | (lines.part == Part.CLOSING)
    may_settle = (np.abs(lines.amount) >= LEAST_SHARE * abs(gap)) & (lines.part == Part.ORDINARY)
    for at in np.flatnonzero(may_settle)[:3]:
        excused[at] = is_settlement(scope, rows[at])
    return bool(abs(gap - lines.amount[excused].sum()) < (1 - LEAST_SHARE) * abs(gap))
