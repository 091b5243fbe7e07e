"""A signal is one check's word on one thing, as the alert that it would make alone."""

import msgspec
import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.alerts.explaining import causes_of_finding, causes_of_run
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.detect.checks.finding import Finding
from ledgerwatch.engine.detect.checks.ledger import by_account
from ledgerwatch.engine.detect.checks.missing_entry import missing_links
from ledgerwatch.engine.detect.checks.scope import Scope
from ledgerwatch.engine.detect.checks.timeline import Keys
from ledgerwatch.engine.lines import series_name, series_of
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.published import Alert

EXPLAINS = 0.3
"""A line or finding explains a run if it comes to this share of the run's gap."""
SHORTFALL = 0.2
"""Under this share of the expected total, what was due did not come."""
PERIODIC_DAYS = 5


class Signal(msgspec.Struct, kw_only=True):
    alert: Alert
    open: bool
    series: list[str]
    links: list[int] = []
    finding: Finding | None = None
    """None for a run of flagged days."""
    heeded: bool = True
    """If not, it is only remembered, since later news may make it worth an alert."""
    within: str = ""
    """The alert that it is part of."""

    @property
    def stake(self) -> float:
        return stake(self.alert)


def stake(alert: Alert) -> float:
    return abs(float(alert.actual) - float(alert.expected))


def of_finding(finding: Finding, scope: Scope, series: Keys, plan: Plan) -> Signal:
    account, currency, entity = series_of(finding.series[0])
    expected = money.estimate(finding.expected)
    alert = Alert(
        alert=f"{finding.key:016x}",
        revision=0,
        account=account,
        currency=currency or None,
        entity=entity or None,
        start=to_date(finding.start),
        end=to_date(finding.end),
        direction="above" if finding.gap >= 0 else "below",
        severity=scope.size.severity(finding.gap, currency) or "moderate",
        actual=finding.actual,
        expected=expected,
        lower=expected,
        upper=expected,
        materiality=round(scope.size.in_material_lines(finding.gap, currency), 2),
        events=[],
        summary=finding.summary,
        count=finding.count,
        debits=finding.debits,
        credits=finding.credits,
        largest=finding.largest,
        owner=plan.owner(account),
        check=finding.check,
        causes=causes_of_finding(finding, scope, series),
    )
    return Signal(alert=alert, open=True, series=finding.series, links=finding.links, finding=finding)


def of_run(alert: Alert, *, is_open: bool) -> Signal:
    return Signal(alert=alert, open=is_open, series=[series_name(*alert.series())])


def explain_run(signal: Signal, scope: Scope, series: Keys) -> None:
    """Adds what only the lines can say: its severity, its causes, and the entries behind it."""
    alert = signal.alert
    severity = scope.size.severity(signal.stake, alert.currency or "") or alert.severity
    signal.alert = msgspec.structs.replace(
        alert, severity=severity, causes=causes_of_run(alert, scope, series)
    )
    signal.links = _entries(alert, scope, series) + _omissions(alert, scope, series)


def _entries(alert: Alert, scope: Scope, series: Keys) -> list[int]:
    """Links to the entries that explain its gap."""
    ledger, gap = scope.ledger, float(alert.actual) - float(alert.expected)
    rows, _ = ledger.rows(by_account).between(series, to_day(alert.start), to_day(alert.end))
    shares = ledger.lines.amount[rows] / (gap or np.inf)
    rows = rows[(shares >= EXPLAINS) & (shares <= 1 / EXPLAINS)][:10]
    return scope.entries(rows)


def _omissions(alert: Alert, scope: Scope, series: Keys) -> list[int]:
    """Links to the entry that came last time, if a periodic one did not come."""
    expected, start = float(alert.expected), to_day(alert.start)
    if abs(float(alert.actual)) >= SHORTFALL * abs(expected):
        return []
    past, exists = scope.ledger.sums(by_account).latest(series, start - 1, 5)
    alike = past[exists & (past["net"] / expected > 0.5) & (past["net"] / expected < 2)]
    if not len(alike) or start - alike["day"][0] < PERIODIC_DAYS:
        return []
    return missing_links(scope, int(alike["row"][0]), start)
