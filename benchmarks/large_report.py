"""Writes and opens the reports of a large quarter and a large morning: python -m benchmarks.large_report

It needs Chromium on PATH. The same page with 400 accounts is the peer. Times are CPU-seconds.
"""

import json
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from ledgerwatch.report.embedded_days import LEAD
from ledgerwatch.report.page import write_report
from ledgerwatch_models.history import History, Series
from tests.report.samples import CALENDAR, OFFLINE, alert

FLAGGED_SHARE = 0.004
SIZES = (400, 92), (40_000, 92), (100_000, 1)
"""Accounts and days."""


def ledger(accounts, length):
    random, dates = np.random.default_rng(0), pd.date_range(end="2025-12-31", periods=length)
    names = np.array([f"account-{number}" for number in range(accounts)], dtype=object)
    days = pd.DataFrame({"account": names.repeat(len(dates)), "date": np.tile(dates, accounts)})
    median = random.lognormal(9, 2, accounts).repeat(len(dates)) * random.lognormal(0, 0.2, len(days))
    flagged = random.random(len(days)) < FLAGGED_SHARE
    amount = median * random.lognormal(0, 0.15, len(days)) * np.where(flagged, 4, 1)
    days = days.assign(amount=amount.round(2), flagged=flagged, eventless=median * 0.98)
    days = days.assign(
        rule=pd.Categorical.from_codes(flagged * 1, ["inside-band", "lone-day"]), fallback=False
    )
    days = days.assign(**{"q0.02": median * 0.7, "q0.5": median, "q0.98": median * 1.4})
    events = [
        alert(row.account, row.amount, alert=f"{row.Index:x}", start=row.date.date(), end=row.date.date())
        for row in days[flagged].itertuples()
    ]
    earlier = median[:: len(dates), None] * random.lognormal(0, 0.25, (accounts, LEAD.days))
    return days, events, History(tuple(map(Series, names)), dates[0].date() - LEAD, earlier.round(2))


def measure(browser, accounts, length, folder):
    days, events, history = ledger(accounts, length)
    start = time.process_time()
    path = write_report(folder, days, events, CALENDAR, history=history)
    figures = {
        "alerts": len(events),
        "write": time.process_time() - start,
        "mib": path.stat().st_size / 2**20,
    }
    page = browser.new_page()
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")

    def spent():
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime")

    page.goto(path.as_uri())
    page.wait_for_selector("#review .card")
    figures["open"] = spent()
    page.get_by_label("Search").fill("account-39")
    page.wait_for_selector("#clear")
    figures["search"] = spent() - figures["open"]
    return {name: round(value, 2) for name, value in figures.items()}


if __name__ == "__main__":
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        print(json.dumps({size[0]: measure(chromium, *size, Path(scratch)) for size in SIZES}))
