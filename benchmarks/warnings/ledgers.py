"""The ledgers on which warnings are scored."""

from dataclasses import dataclass
from datetime import date

import numpy as np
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
    summed: bool = False
    """Its rows are sums, so a slump or a surge changes their amounts and not their number."""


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


def half_hourly(*, tuning):
    """Made up: one row every half hour, with two peaks a day, slack weekends and a level that wanders."""
    times = pd.date_range("2024-05-01", "2024-12-31 23:59", freq="30min", tz="America/New_York")
    random, hour = np.random.default_rng(1 if tuning else 2), times.hour + times.minute / 60
    peaks = 0.7 * np.exp(-(((hour - 9) / 2.5) ** 2)) + np.exp(-(((hour - 18) / 4) ** 2))
    wander = pd.Series(random.standard_t(4, len(times))).ewm(halflife=6).mean().to_numpy() * 0.3
    amount = 9000 * (0.2 + peaks * np.where(times.day_of_week < 5, 1, 0.7)) * np.exp(wander)
    table = pd.DataFrame({"account": "takings", "timestamp": times, "amount": np.round(amount, 2)})
    return Ledger(
        "half-hourly", table, date(2024, 7, 1), date(2024, 12, 31), Days("America/New_York"), Plan(), True
    )
