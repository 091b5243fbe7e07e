"""A signal is one check's word on one thing, as the alert that it would make alone."""

import msgspec
import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.alerts.corrections import remedies
from ledgerwatch.engine.alerts.explaining import causes_of_finding, causes_of_run, of_account
from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.keys import Keys, text_key
from ledgerwatch.engine.books.size import Size
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.detect.totals.describe import named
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
    remedies: list[int] = []
    heeded: bool = True
    """If not, it is only remembered, since later news may make it worth an alert."""
    within: str = ""
    """The alert that it is part of."""
    least: float = 0
    """The `min_amount` of its account. A run has met that already."""

    @property
    def stake(self) -> float:
        return abs(float(self.alert.actual) - float(self.alert.expected))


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


def explain_run(signal: Signal, scope: Scope) -> None:
    """Adds what only the books can say: its name and severity, its causes, and the entries behind it."""
    alert, series = signal.alert, series_key(scope, signal.series[0])
    rows = of_account(scope, series, to_day(alert.start), to_day(alert.end))
    shares = scope.memory.lines.amount[rows] / (float(alert.actual) - float(alert.expected) or np.inf)
    rows = rows[(shares >= EXPLAINS) & (shares <= 1 / EXPLAINS)][:10]
    signal.alert = msgspec.structs.replace(
        named(alert, scope.plan.account(alert.account).name),
        severity=scope.size.severity(signal.stake, alert.currency or "") or alert.severity,
        causes=causes_of_run(alert, scope, series),
    )
    signal.links, signal.series = describing.entry_links(scope, rows), signal.series[:1]
    if (last := _last_to_come(alert, scope, series)) is not None:
        fellows = describing.series_of_rows(scope, describing.entry_of(scope, last))
        signal.series = list(dict.fromkeys([*signal.series, *fellows]))
        if to_day(alert.start) - scope.memory.lines.day[last] >= PERIODIC_DAYS:
            signal.links += describing.missing_links(scope, last, to_day(alert.start))
    signal.remedies = remedies(scope, rows, 1) if len(rows) else []


def lines_behind(signal: Signal, scope: Scope) -> list[int]:
    """The identities of those that it doubts."""
    if signal.finding:
        return signal.finding.lines
    days = to_day(signal.alert.start), to_day(signal.alert.end)
    lines = scope.memory.lines[of_account(scope, series_key(scope, signal.series[0]), *days)]
    return list(lines.identity[np.abs(lines.amount) >= signal.stake / 10].tolist())


def _last_to_come(alert: Alert, scope: Scope, series: Keys) -> int | None:
    """If what was due did not come, the row of the last line like it."""
    expected, start = float(alert.expected), to_day(alert.start)
    if abs(float(alert.actual)) >= SHORTFALL * abs(expected):
        return None
    past, exists = scope.memory.sums(Group.ACCOUNT).latest(series, start - 1, 5)
    shares = past["net"] / expected
    alike = past["day"][exists & (shares * ((alert.end - alert.start).days + 1) > 0.5) & (shares < 2)]
    rows = of_account(scope, series, int(alike[0]), int(alike[0])) if len(alike) else alike
    return int(rows[np.abs(scope.memory.lines.amount[rows]).argmax()]) if len(rows) else None
