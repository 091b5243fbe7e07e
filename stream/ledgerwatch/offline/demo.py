"""The demo's simulated group, and a check of what the backtest made of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

from ledgerwatch.engine.published import Alert
from ledgerwatch.offline.backtest import Backtest
from ledgerwatch.report.csv_text import write_csv
from ledgerwatch.report.findings import findings
from ledgerwatch_models.simulator.company import chart
from ledgerwatch_models.simulator.company.group import GERMAN, simulate_group
from ledgerwatch_models.simulator.planted import Planted

TITLE = "A simulated retailer and its subsidiary"
FIRST, LAST = date(2025, 10, 1), date(2025, 12, 31)
AS_OF = LAST + timedelta(1)
"""The morning on which `watch` would judge the same days."""
PROMOTION, PROMOTION_DAYS = "Black Friday", (date(2025, 11, 28), date(2025, 12, 1))
"""Through Cyber Monday."""
SEED = 7
"""It puts no error on the promotion's days."""
ERRORS = {
    "payroll missed": ("missing-entry", "missing-batch"),
    "month-end revenue with its sign flipped": ("flipped-sign",),
    "monthly payment missing": ("missing-entry",),
    "payment run posted twice": ("repeated-batch", "duplicate"),
    "department silent for a week": ("missing-batch",),
    "decimal slipped": ("slipped-decimal",),
    "posting to a dormant account": ("dormant-account",),
}
"""The parent's, each with the checks that would name it for what it is."""
BALANCE_ERRORS = {
    "suspense stops clearing": ("uncleared",),
    "accrual left standing": ("unreversed",),
    "prepayment never released": ("unreleased",),
    "intercompany fee booked short": ("intercompany",),
    "journal missing from the export": ("trial-balance",),
}
"""The subsidiary's."""


@dataclass(frozen=True)
class Demo:
    """The files that `backtest` and `watch` take, and the errors that are in them."""

    history: Path
    side_files: dict[str, Path]
    """By the names of their settings."""
    errors: list[Planted]


def write_demo(folder: Path) -> Demo:
    group = simulate_group(
        SEED, errors=list(ERRORS), subsidiaries={GERMAN: list(BALANCE_ERRORS)}, since=FIRST
    )
    for name, table in group.tables().items():
        write_csv(table, folder / f"{name}.csv")
    names = "accounts", "events", "trial-balance", "budget", "rates"
    side_files = {name.replace("-", "_"): folder / f"{name}.csv" for name in names}
    return Demo(folder / "journal.csv", side_files, group.errors)


def verdicts(result: Backtest, errors: list[Planted]) -> Iterator[str]:
    """Says what happened, whether or not it is what should have."""
    items = [finding.alerts for finding in findings(result.events)]
    false = [alerts for alerts in items if not any(_pointing(alerts, error) for error in errors)]
    first, last = PROMOTION_DAYS
    noisy = sum(any(alert.start <= last and alert.end >= first for alert in alerts) for alerts in false)
    outcome = f"{noisy} of the false alerts fell on its days" if noisy else "it was expected: no alert"
    yield f"{PROMOTION} weekend sold {_lift(result):.1f} times as much as the one before, and {outcome}."
    yield "\nThe errors that were planted:"
    found = named = 0
    for error in errors:
        checks = {alert.check for alerts in items for alert in _pointing(alerts, error)}
        is_named = not checks.isdisjoint((ERRORS | BALANCE_ERRORS)[error.kind])
        found, named = found + bool(checks), named + is_named
        outcome = "caught" if is_named else "misnamed" if checks else "MISSED"
        whose = error.counterparty or (error.department if error.department != chart.FINANCE else "")
        story = error.kind.capitalize() + (f": {whose}" if whose else "")
        yield f"  {outcome:<8}  {error.start}  {error.entity:<13}  {error.amount:>9,.0f}  {story}"
    yield f"Of {len(errors)} errors, {found} raised an alert, and {named} were named for what they are."
    yield f"False alerts: {len(false) or 'none'}."


def _pointing(alerts: list[Alert], error: Planted) -> list[Alert]:
    """Those that would lead somebody to it. One in a balance lasts there, but not in its other accounts."""
    places = [error]
    if error.kind in BALANCE_ERRORS:
        places = [replace(error, accounts=error.accounts[:1]), replace(error, end=error.start, slack=2)]
    return [
        alert
        for alert in alerts
        if alert.entity == error.entity
        and any(one.is_named_by({alert.account, *alert.accounts}, alert.start, alert.end) for one in places)
    ]


def _lift(result: Backtest) -> float:
    sales = result.days[result.days["account"].isin([chart.WEB_SALES, chart.STORE_SALES])]
    during, before = (
        sales.loc[sales["date"].dt.date.between(*(day - ago for day in PROMOTION_DAYS)), "amount"].sum()
        for ago in (timedelta(0), timedelta(7))
    )
    return float(during / before)
