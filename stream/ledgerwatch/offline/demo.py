"""The demo's simulated retailer, and a check of what the backtest made of it."""

from collections.abc import Iterator
from datetime import date

from ledgerwatch.offline.backtest import Backtest
from ledgerwatch_models.simulator.anomalies import Plant
from ledgerwatch_models.simulator.ledger import Ledger, simulate

FIRST, LAST = date(2025, 10, 1), date(2025, 12, 31)
PROMOTION, PROMOTION_DAYS = "Black Friday", (date(2025, 11, 28), date(2025, 12, 1))
"""Through Cyber Monday."""
PLANTS = {
    "A batch is posted five times": Plant(
        "1000-cash", "magnitude_spike", date(2025, 12, 9), date(2025, 12, 9), size=5
    ),
    "A sales feed fails for three days": Plant(
        "3000-receivable", "magnitude_drop", date(2025, 12, 9), date(2025, 12, 11), size=0.05
    ),
    "A month-end close is missed": Plant(
        "2001-accrual", "missing_month_end", date(2025, 10, 29), date(2025, 10, 31)
    ),
    "The Fall Sale brings no sales": Plant(
        "4001-revenue", "missing_event_response", date(2025, 10, 18), date(2025, 10, 20)
    ),
}


def demo_ledger() -> Ledger:
    return simulate(accounts=8, seed=7, anomalies=False, plants=list(PLANTS.values()))


def verdicts(result: Backtest) -> Iterator[str]:
    """Says what happened, whether or not it is what should have."""
    days = result.days
    promotion = days[days["date"].dt.date.between(*PROMOTION_DAYS)]
    sales = promotion[promotion["account"].str.endswith("revenue")]
    flagged = promotion.loc[promotion["flagged"] > 0, "account"].nunique()
    outcome = f"{flagged} of the accounts alerted" if flagged else "it was expected: no alert"
    lift = sales["amount"].sum() / sales["eventless"].sum()
    yield f"{PROMOTION} lifted revenue to {lift:.1f} times the usual, and {outcome}."
    yield "\nThe anomalies that were planted:"
    alerts = result.alerts
    for story, plant in PLANTS.items():
        during = (alerts["start"].dt.date <= plant.end) & (alerts["end"].dt.date >= plant.start)
        own = during & (alerts["account"] == plant.account)
        yield f"  {'caught' if own.any() else 'MISSED'}  {plant.start}  {plant.account:<16} {story}"
        alerts = alerts[~own]
    yield f"False alerts: {len(alerts) or 'none'}."
