"""What the books say of a run of flagged days: whether it is news, and what lies behind it."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from ledgerwatch.engine.alerts.explaining import causes_of_run, of_account
from ledgerwatch.engine.alerts.remedies import remedies
from ledgerwatch.engine.alerts.signals import EXPLAINS, Signal, code_key, series_key
from ledgerwatch.engine.books.closing import may_be_closed
from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.keys import Keys
from ledgerwatch.engine.books.understood import Part, by_account
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import DAY_TOTAL
from ledgerwatch.engine.detect.checks import missing_batch
from ledgerwatch.engine.detect.checks.lumpy_day import is_lumpy
from ledgerwatch.engine.detect.examiner import Examiner
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.detect.totals.describe import named
from ledgerwatch_models.closing import LEAST_SHARE

SHORTFALL = 0.2
"""Under this share of the expected total, what was due did not come."""
PERIODIC_DAYS = 5
"""What last came so long before it was due is a regular entry, and not part of a daily batch."""
_MOST_ENTRIES = 10


def is_news(run: Signal, scope: Scope, examiner: Examiner) -> bool:
    name, (start, end) = run.series[0], run.days
    series = series_key(scope, name)
    if examiner.is_renumbered(code_key(name), end, scope.plan):
        return False
    if _is_bookkeeping(scope, series, start, end, run.gap):
        return False
    if not examiner.is_ready or not is_lumpy(scope, series, run.alert):
        return True
    records = (finding for finding in examiner.standing.values() if finding.check == DAY_TOTAL)
    return any(finding.series[0] == name and start <= finding.day <= end for finding in records)


def must_wait(run: Signal, scope: Scope, others: Sequence[Signal]) -> bool:
    """Whether late lines that the checks have yet to see may close a year, or correct one of `others`."""
    raised = (other for other in others if other.within and other.key != run.key)
    if any(abs(other.stake - run.stake) < (1 - LEAST_SHARE) * other.stake for other in raised):
        return True
    return may_be_closed(scope.memory, series_key(scope, run.series[0]), run.days[1], run.gap)


def explain(run: Signal, scope: Scope) -> None:
    """Adds what only the books can say: its name and severity, its causes, and the entries behind it."""
    alert, series = run.alert, series_key(scope, run.series[0])
    run.alert = replace(
        named(alert, scope.plan.account(alert.account).name),
        severity=scope.size.severity(run.stake, alert.currency or "") or alert.severity,
        causes=causes_of_run(alert, scope, series),
    )
    rows = of_account(scope, series, *run.days)
    shares = scope.memory.lines.amount[rows] / (run.gap or np.inf)
    rows = rows[(shares >= EXPLAINS) & (shares <= 1 / EXPLAINS)][:_MOST_ENTRIES]
    run.links = describing.entry_links(scope, rows)
    run.remedies = remedies(scope, rows, 1) if len(rows) else []
    run.series, run.silent = run.series[:1], False
    if (last := _last_to_come(run, scope, series)) is not None:
        _explain_shortfall(run, last, scope)


def _explain_shortfall(run: Signal, last: int, scope: Scope) -> None:
    """What is missing is an entry like that of the row that `last` came, with all of its accounts."""
    start, end = run.days
    fellows = describing.series_of_rows(scope, describing.entry_of(scope, last))
    run.series = list(dict.fromkeys([*run.series, *fellows]))
    if start - scope.memory.lines.day[last] >= PERIODIC_DAYS:
        run.links += describing.missing_links(scope, last, start)
    elif missing_batch.CHECK.name not in scope.plan.checks.off:
        run.silent = end > start and not run.alert.count


def _last_to_come(run: Signal, scope: Scope, series: Keys) -> int | None:
    """If what was due did not come, the row of the last line like it."""
    expected, (start, end) = float(run.alert.expected), run.days
    if abs(float(run.alert.actual)) >= SHORTFALL * abs(expected):
        return None
    past, exists = scope.memory.sums(Group.ACCOUNT).latest(series, start - 1, 5)
    shares = past["net"] / expected
    alike = past["day"][exists & (shares * (end + 1 - start) > 0.5) & (shares < 2)]
    if not len(alike):
        return None
    rows = of_account(scope, series, int(alike[0]), int(alike[0]))
    return int(rows[np.abs(scope.memory.lines.amount[rows]).argmax()]) if len(rows) else None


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
        excused[at] = describing.is_settlement(scope, rows[at])
    return bool(abs(gap - lines.amount[excused].sum()) < (1 - LEAST_SHARE) * abs(gap))
