"""Plants faults in busy accounts, and counts the warnings with and without them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.warnings.replays import replay

WITHIN = pd.Timedelta(minutes=90)
LASTS = pd.Timedelta(hours=3)
BUSY_LINES = 40
"""On an account's median day with lines."""
SLUMP, SURGE = 0.25, 4


@dataclass(frozen=True)
class Fault:
    account: str
    start: pd.Timestamp


def busy_accounts(ledger):
    table = ledger.table
    daily = table.groupby(["account", table["timestamp"].dt.floor("D")]).size()
    typical = daily.groupby("account").median()[daily.groupby("account").size() > 100]
    return list(typical.index[typical >= BUSY_LINES])


def false_warnings(ledger):
    """For each busy account and month. Every warning on the untouched ledger counts, whatever its flow."""
    months = ((ledger.last - ledger.first).days + 1) / 30.44
    return len(opened(ledger, ledger.table)) / months / len(busy_accounts(ledger))


def delays(ledger, factor, seed):
    """From the start of each fault to its warning, or NaT."""
    random = np.random.default_rng(seed)
    faults, table = list(_faults(ledger, random)), ledger.table
    copies, amounts = np.ones(len(table), int), table["amount"].to_numpy(copy=True)
    for fault in faults:
        during = table["timestamp"].between(fault.start, fault.start + LASTS) & (
            table["account"] == fault.account
        )
        if ledger.summed and factor:
            amounts[during] *= factor
        else:
            copies[during] = int(factor) + (random.random(during.sum()) < factor % 1)
    events = opened(ledger, table.assign(amount=amounts).iloc[np.repeat(np.arange(len(table)), copies)])
    return pd.Series([_delay(fault, events) for fault in faults], dtype="timedelta64[s]")


def opened(ledger, table):
    events = replay(table, ledger.first, ledger.last, ledger.days, ledger.plan)
    return [event for event in events if event.change == "opened"]


def _faults(ledger, random):
    """One a week in each account. Its trading hours hold the middle 90% of that weekday's lines."""
    for account in busy_accounts(ledger):
        times = ledger.table["timestamp"][ledger.table["account"] == account]
        midnights = times.dt.normalize()
        hours = (times - midnights).groupby(times.dt.day_of_week).quantile([0.05, 0.95]).unstack()
        counts = midnights.value_counts().sort_index()
        days = counts.index[counts >= counts.median() / 4]  # not the stray lines of a day off
        days = days[(days.date >= ledger.first) & (days.date <= ledger.last)]
        for _, week in pd.Series(days).groupby(days.strftime("%G-%V")):
            day = week.iloc[random.integers(len(week))]
            opens, closes = hours.loc[day.day_of_week]
            yield Fault(account, day + opens + (closes - WITHIN - opens) * random.random())


def _delay(fault, events):
    named = (event for event in events if fault.account in (event.data.account, *event.data.accounts))
    after = (pd.Timestamp(event.time) - fault.start for event in named)
    return min((delay for delay in after if pd.Timedelta(0) < delay <= LASTS), default=pd.NaT)
