"""A signal is one check's word on one thing, as the alert that it would make alone."""

import msgspec
import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.alerts.explaining import causes_of_finding, of_account
from ledgerwatch.engine.alerts.remedies import remedies
from ledgerwatch.engine.books.keys import Keys, text_key
from ledgerwatch.engine.books.size import Size
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.lines import series_name, series_of
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.published import Alert

EXPLAINS = 0.3
"""A line or finding explains a run if it comes to this share of the run's gap."""


class Signal(msgspec.Struct, kw_only=True):
    alert: Alert
    open: bool
    series: list[str]
    links: list[int] = []
    finding: Finding | None = None
    """None for a run of flagged days."""
    remedies: list[int] = []
    heeded: bool = True
    """If not, it is only remembered, since later news may make it worth an alert."""
    within: str = ""
    """The alert that it is part of."""
    least: float = 0
    """The `min_amount` of its account. A run has met that already."""
    silent: bool = False
    """It is a run of days with no line at all, in an account that is posted to daily."""

    @property
    def key(self) -> int:
        return number(self.alert.alert)

    @property
    def days(self) -> tuple[int, int]:
        """Its first and its last."""
        return to_day(self.alert.start), to_day(self.alert.end)

    @property
    def gap(self) -> float:
        return float(self.alert.actual) - float(self.alert.expected)

    @property
    def stake(self) -> float:
        return abs(self.gap)


def number(alert: str) -> int:
    """An alert's id, as a key of state."""
    return int(alert, 16)


def code_key(series: str) -> int:
    """By which an entity's books know a series that was posted to."""
    return text_key(series_name(*series_of(series)[:2]))


def series_key(scope: Scope, series: str) -> Keys:
    """By which they know it and its earlier codes."""
    return scope.memory.first_code(np.array([code_key(series)], np.uint64))


def alone(finding: Finding, plan: Plan, size: Size) -> Signal:
    """With nothing that only the lines could say."""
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
        severity=size.severity(finding.gap, currency) or "moderate",
        actual=finding.actual,
        expected=expected,
        lower=expected,
        upper=expected,
        materiality=round(abs(finding.gap) / size.material_in(currency), 2),
        events=[],
        summary=finding.summary,
        count=finding.count,
        debits=finding.debits,
        credits=finding.credits,
        largest=finding.largest,
        owner=plan.owner(account),
        check=finding.check,
        causes=finding.causes,
        counterparty=finding.about.get("counterparty"),
        journals=finding.journals,
        probability=finding.probability,
        why=finding.why,
        open_items=finding.open_items,
        corrected=finding.corrected,
    )
    least = plan.thresholds_of(account).min_amount
    return Signal(
        alert=alert, open=True, series=finding.series, links=finding.links, finding=finding, least=least
    )


def of_finding(finding: Finding, scope: Scope) -> Signal:
    signal = alone(finding, scope.plan, scope.size)
    rows = scope.memory.identified(finding.lines, since=finding.start) if finding.lines else scope.rows[:0]
    causes = finding.causes or causes_of_finding(finding, scope, series_key(scope, finding.series[0]), rows)
    signal.alert = msgspec.structs.replace(signal.alert, causes=causes)
    if len(rows) and (actual := float(finding.actual)):
        signal.remedies = remedies(scope, rows, round(finding.gap / actual, 6))
    return signal


def of_run(alert: Alert, *, is_open: bool) -> Signal:
    return Signal(alert=alert, open=is_open, series=[series_name(*alert.series())])


def lines_behind(signal: Signal, scope: Scope) -> list[int]:
    """The identities of those that it doubts."""
    if signal.finding:
        return signal.finding.lines
    rows = of_account(scope, series_key(scope, signal.series[0]), *signal.days)
    lines = scope.memory.lines[rows]
    return list(lines.identity[np.abs(lines.amount) >= signal.stake / 10].tolist())
