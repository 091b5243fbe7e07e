"""The ledgers on which warnings are scored."""

from dataclasses import dataclass
from datetime import date

import pandas as pd

from ledgerwatch.engine.days import Days
from ledgerwatch.engine.plan import Plan
from ledgerwatch_models.simulator.ledger import simulate


@dataclass(frozen=True)
class Ledger:
    name: str
    table: pd.DataFrame
    first: date
    last: date
    days: Days
    plan: Plan


def online_retail(folder, *, tuning):
    """The constants were chosen on the first half of its year."""
    table = pd.read_parquet(
        folder / "online-retail/invoices.parquet", columns=["account", "timestamp", "amount"]
    )
    table["timestamp"] = pd.to_datetime(table["timestamp"]).dt.tz_localize("Europe/London")
    table["amount"] = table["amount"].astype(float)
    period = (date(2011, 1, 24), date(2011, 6, 5)) if tuning else (date(2011, 6, 6), date(2011, 12, 8))
    return Ledger("online retail", table, *period, Days("Europe/London"), Plan(calendars=("GB-ENG",)))


def simulated(*, tuning):
    ledger = simulate(12, seed=1 if tuning else 2, years=range(2023, 2024), anomalies=False)
    table = pd.concat(ledger.transactions(), ignore_index=True)
    table = table[table["timestamp"] >= "2023-05-01"].assign(amount=table["cents"] / 100)
    return Ledger("simulator", table, date(2023, 7, 3), date(2023, 12, 31), Days(), Plan(ledger.calendar))
