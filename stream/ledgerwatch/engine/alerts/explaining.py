"""Gives `causes` the lines that an alert measured."""

import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.alerts.causes import MOST_CAUSES, Evidence, find_causes
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.detect.checks.finding import Finding
from ledgerwatch.engine.detect.checks.ledger import by_account
from ledgerwatch.engine.detect.checks.scope import Scope
from ledgerwatch.engine.detect.checks.timeline import Ints, Keys
from ledgerwatch.engine.published import Alert, Cause

PAST_DAYS = 400
MOST_LINES = 20_000
"""The latest of an account."""
_FIRST = ("counterparty", "department", "cost_centre", "source")
_NO_DIMENSIONS = {"series", "journal", "reference", "memo", "document_date"}


def causes_of_run(alert: Alert, scope: Scope, series: Keys) -> list[Cause]:
    start, end = to_day(alert.start), to_day(alert.end)
    rows, _ = scope.ledger.rows(by_account).between(series, start - PAST_DAYS, end)
    return _causes(scope, rows, start, end, float(alert.actual), float(alert.expected))


def causes_of_finding(finding: Finding, scope: Scope, series: Keys) -> list[Cause]:
    """What all its lines share comes first."""
    lines, actual = scope.ledger.lines, float(finding.actual)
    shared = [
        Cause(name, value, finding.actual, money.estimate(finding.expected))
        for name, value in finding.about.items()
    ]
    if "counterparty" in finding.about:
        return shared
    if finding.lines and not finding.expected:
        rows = np.flatnonzero((lines.day >= finding.start) & (lines.day <= finding.end))
        rows = rows[np.isin(lines.identity[rows], np.array(finding.lines, np.uint64))]
        rows = rows[lines.debit[rows] == (actual > 0)]
    else:
        rows, _ = scope.ledger.rows(by_account).between(series, finding.start - PAST_DAYS, finding.end)
    found = _causes(scope, rows, finding.start, finding.end, actual, finding.expected)
    return [*shared, *(cause for cause in found if cause.dimension not in finding.about)][:MOST_CAUSES]


def _causes(scope: Scope, rows: Ints, start: int, end: int, actual: float, expected: float) -> list[Cause]:
    lines, originals = scope.ledger.lines, scope.ledger.originals
    names = originals.columns - _NO_DIMENSIONS
    if not names or not len(rows):
        return []
    rows = rows[-MOST_LINES:]
    ordered = [*(name for name in _FIRST if name in names), *sorted(names - set(_FIRST))]
    coded = {name: originals.texts(name, lines.place[rows]).dictionary_encode() for name in ordered}
    evidence = Evidence(
        lines.day[rows],
        lines.amount[rows],
        {name: column.indices.to_numpy() for name, column in coded.items()},
        lambda name, code: str(coded[name].dictionary[int(code)].as_py()),
    )
    return find_causes(evidence, start, end, actual, expected)
