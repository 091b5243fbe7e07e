"""Ledgers with hours of the day."""

from datetime import date

import numpy as np
import pandas as pd

from benchmarks.warnings.replays import replay
from ledgerwatch.engine.days import Days
from ledgerwatch.engine.plan import Plan

FIRST, LAST = date(2025, 3, 3), date(2025, 3, 16)
"""Two weeks from a Monday, after five of history."""


def shop(accounts=("cards",), every="5min", hours=(8, 20), zone="UTC", last=LAST, weekdays=7, **columns):
    """A line of about 100 in each account, at regular times while it is open."""
    times = pd.date_range("2025-01-27", f"{last} 23:59", freq=every, tz=zone)
    times = times[(hours[0] <= times.hour) & (times.hour < hours[1]) & (times.day_of_week < weekdays)]
    table = pd.DataFrame({"account": list(accounts)}).merge(pd.DataFrame({"timestamp": times}), how="cross")
    return table.assign(amount=np.random.default_rng(1).uniform(90, 110, len(table)).round(2), **columns)


def during(table, start, end, account=None):
    times = table["timestamp"].dt.tz_localize(None)
    return (
        (times >= f"2025-{start}")
        & (times < f"2025-{end}")
        & (table["account"] == account if account else True)
    )


def without(table, *span):
    return table[~during(table, *span)]


def scaled(table, factor, *span):
    return table.assign(amount=table["amount"] * np.where(during(table, *span), factor, 1))


def warnings(table, plan=None, last=LAST):
    return replay(table, FIRST, last, Days(str(table["timestamp"].dt.tz)), plan or Plan())


def story(table, **options):
    """Each event as (time in UTC, subject, what happened)."""
    return [
        (event.time[5:16].replace("T", " "), event.subject, event.data.outcome or event.data.kind)
        for event in warnings(table, **options)
    ]
