"""The demo's simulated company, and a check of what the backtest made of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from ledgerwatch.engine.published import Alert
from ledgerwatch.offline.backtest import Backtest
from ledgerwatch.report.csv_text import write_csv
from ledgerwatch.report.findings import findings
from ledgerwatch_models.simulator.company import chart
from ledgerwatch_models.simulator.company.books import simulate_company
from ledgerwatch_models.simulator.planted import Planted

TITLE = "A simulated retailer"
FIRST, LAST = date(2025, 10, 1), date(2025, 12, 31)
AS_OF = LAST + timedelta(1)
"""The morning on which `watch` would judge the same days."""
PROMOTION, PROMOTION_DAYS = "Black Friday", (date(2025, 11, 28), date(2025, 12, 1))
"""Through Cyber Monday."""
SEED = 7
"""It puts no error on the promotion's days."""
ERRORS = (
    "payroll missed",
    "month-end revenue with its sign flipped",
    "monthly payment missing",
    "payment run posted twice",
    "department silent for a week",
    "decimal slipped",
    "posting to a dormant account",
)


@dataclass(frozen=True)
class Demo:
    """The files that `backtest` and `watch` take, and the errors that are in them."""

    history: Path
    accounts: Path
    events: Path
    errors: list[Planted]


def write_demo(folder: Path) -> Demo:
    company = simulate_company(SEED, errors=ERRORS, since=FIRST)
    for name, table in company.tables().items():
        write_csv(table, folder / f"{name}.csv")
    return Demo(folder / "journal.csv", folder / "accounts.csv", folder / "events.csv", company.errors)


def verdicts(result: Backtest, errors: list[Planted]) -> Iterator[str]:
    """Says what happened, whether or not it is what should have."""
    items = [finding.alerts for finding in findings(result.events)]
    false = [alerts for alerts in items if not any(_names(alerts, error) for error in errors)]
    first, last = PROMOTION_DAYS
    noisy = sum(any(alert.start <= last and alert.end >= first for alert in alerts) for alerts in false)
    outcome = f"{noisy} of the false alerts fell on its days" if noisy else "it was expected: no alert"
    yield f"{PROMOTION} weekend sold {_lift(result):.1f} times as much as the one before, and {outcome}."
    yield "\nThe errors that were planted:"
    for error in errors:
        caught = any(_names(alerts, error) for alerts in items)
        whose = error.counterparty or (error.department if error.department != chart.FINANCE else "")
        story = error.kind.capitalize() + (f": {whose}" if whose else "")
        yield f"  {'caught' if caught else 'MISSED'}  {error.start}  {error.amount:>9,.0f}  {story}"
    yield f"False alerts: {len(false) or 'none'}."


def _names(alerts: list[Alert], error: Planted) -> bool:
    return any(error.is_named_by({each.account, *each.accounts}, each.start, each.end) for each in alerts)


def _lift(result: Backtest) -> float:
    sales = result.days[result.days["account"].isin([chart.WEB_SALES, chart.STORE_SALES])]
    during, before = (
        sales.loc[sales["date"].dt.date.between(*(day - ago for day in PROMOTION_DAYS)), "amount"].sum()
        for ago in (timedelta(0), timedelta(7))
    )
    return float(during / before)
