"""Gives `causes` the lines that an alert measured."""

import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.alerts.causes import MOST_CAUSES, Evidence, find_causes
from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.frame import column_of, dimensions
from ledgerwatch.engine.books.keys import Ints, Keys
from ledgerwatch.engine.books.understood import by_account
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.published import Alert, Cause

PAST_DAYS = 400
_FIRST = ("counterparty", "department", "cost_centre", "source")


def of_account(scope: Scope, series: Keys, first: int, last: int) -> Ints:
    """The rows that stand, and are dated on these days."""
    memory = scope.memory
    rows, _ = memory.rows(by_account).between(series, first, scope.today)
    days = memory.lines.day[rows]
    return np.asarray(rows[(days >= first) & (days <= last) & memory.stands(rows)])


def causes_of_run(alert: Alert, scope: Scope, series: Keys) -> list[Cause]:
    start, end = to_day(alert.start), to_day(alert.end)
    evidence = _evidence_of_account(scope, series, start, end)
    return find_causes(evidence, start, end, float(alert.actual), float(alert.expected))


def causes_of_finding(finding: Finding, scope: Scope, series: Keys, rows: Ints) -> list[Cause]:
    """What all its lines, which are `rows`, share comes first."""
    actual, expected = float(finding.actual), money.estimate(finding.expected)
    shared = [Cause(name, value, finding.actual, expected) for name, value in finding.about.items()]
    if "counterparty" in finding.about or finding.open_items:
        return shared
    if len(rows) and not finding.expected:
        evidence = _evidence(scope, rows[(scope.memory.lines.amount[rows] >= 0) == (actual > 0)])
    else:
        evidence = _evidence_of_account(scope, series, finding.start, finding.end)
    found = find_causes(evidence, finding.start, finding.end, actual, finding.expected)
    return [*shared, *(cause for cause in found if cause.dimension not in finding.about)][:MOST_CAUSES]


def _evidence_of_account(scope: Scope, series: Keys, start: int, end: int) -> Evidence:
    first = start - PAST_DAYS
    rows = of_account(scope, series, first, end)
    sums, _ = scope.memory.sums(Group.ACCOUNT).between(series, first, start - 1)
    remembered = np.bincount(scope.memory.lines.day[rows] - first, minlength=PAST_DAYS)
    thinned = sums["day"][remembered[sums["day"] - first] < sums["count"]]
    return _evidence(scope, rows, whole_from=int(thinned.max(initial=0)) + 1)


def _evidence(scope: Scope, rows: Ints, whole_from: int = 0) -> Evidence:
    lines, text = scope.memory.lines, scope.memory.text
    names = {*dimensions(text), *({"counterparty"} & scope.books.columns)}
    ordered = [*(name for name in _FIRST if name in names), *sorted(names - set(_FIRST))]
    coded = {name: text[column_of(name)][rows].to_arrow().dictionary_encode() for name in ordered}
    return Evidence(
        lines.day[rows],
        lines.amount[rows],
        {name: column.indices.to_numpy() for name, column in coded.items()},
        lambda name, code: str(coded[name].dictionary[int(code)].as_py()),
        whole_from,
    )
