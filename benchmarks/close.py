"""make bench-close. The CPU that month-end takes for a group of three, beside a plain SQL sum.

Every account has a scored total on six days of each month. There is a budget and a trial balance for each
month, one company keeps euros, and each December has closing entries.
"""

import argparse
import gc
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from fastapi.testclient import TestClient

from benchmarks.database import workload
from ledgerwatch.database import Database, credentials, marks, open_url
from ledgerwatch.database.month_sums import months_to
from ledgerwatch.engine import money
from ledgerwatch.engine.books.stated import Budgeted, Rate, StatedBalance
from ledgerwatch.engine.days import month_end, to_date, to_day
from ledgerwatch.engine.lines import ADD, LINE, Lines, series_name
from ledgerwatch.engine.messages import Note
from ledgerwatch.engine.plan import Account, Plan
from ledgerwatch.engine.stored import DayTotals, Settled
from ledgerwatch.settings import Settings
from ledgerwatch.web.app import create_app
from ledgerwatch.web.server import warm_up
from ledgerwatch.web.visit import Site
from ledgerwatch_models.history import Series

LAST_MONTH = to_day(date(2025, 11, 1))
ENTITIES = [("UK", "GBP"), ("IE", "GBP"), ("DE", "EUR")]
NAMES = ["Trade debtors", "Trade creditors", "Sales", "Sales", "Wages", "Rent", "Travel", "Software"]
SIGNS = np.array([1, -1, -1, -1, 1, 1, 1, 1])
REPEATS = 5
PAGES = {
    "month-end, first opened": "",
    "month-end, after a late line": "",
    "month-end, with nothing changed": "",
    "one variance's draft": "/explanation?month=2025-11&account=100004&basis=budget",
    "profit and loss": "/profit-and-loss?period=year",
    "balance sheet, with its chart": "/balance-sheet",
    "another month": "?month=2025-10",
    "one company": "?entity=DE",
}
PEER = """SELECT series, sum(debits_high - credits_high), sum(debits_low - credits_low)
FROM months GROUP BY series"""


def build(database: Database, accounts: int, months: int) -> None:
    """Each account belongs to one company, so that the group's statements have as many lines as can be."""
    series = [Series(f"{100_000 + at}", *ENTITIES[at % 3][::-1]) for at in range(accounts)]
    names, kinds = [series_name(*one) for one in series], np.arange(accounts) % len(NAMES)
    random, held = np.random.default_rng(0), np.zeros(accounts, np.int64)
    usual = (random.lognormal(11, 1, accounts) * SIGNS[kinds]).astype(np.int64)
    span, stated, budget = months_to(LAST_MONTH, months), [], []
    stated += [StatedBalance(*one, span[0] - 1, 0) for one in series]
    for month in span:
        for day in [*range(month, month + 25, 5), month_end(month)]:
            cents = (usual * random.normal(1, 0.3, accounts)).astype(np.int64)
            closes = day == month_end(month) and to_date(day).month == 12
            cents = np.where(closes & (kinds > 1), -held, cents)
            held += cents
            _post(database, day, names, cents, usual / 100)
        stated += [
            StatedBalance(*one, month_end(month), 10_000 * x)
            for one, x in zip(series, held.tolist(), strict=True)
        ]
        planned = zip(series, usual.tolist(), kinds.tolist(), strict=True)
        budget += [Budgeted(*one, month, 60_000 * x) for one, x, kind in planned if kind > 1]
    chart = {one.account: Account(name=f"{NAMES[at % len(NAMES)]} {at}") for at, one in enumerate(series)}
    rates = tuple(Rate("EUR", month, Decimal("0.85") + Decimal(at) / 1000) for at, month in enumerate(span))
    database.write_plan(Plan(accounts=chart, trial_balance=tuple(stated), budget=tuple(budget), rates=rates))


def _post(database: Database, day: int, names: list[str], cents: np.ndarray, expected: np.ndarray) -> None:
    rows = np.zeros(len(names), LINE)
    rows["series"], rows["day"], rows["action"] = np.arange(len(names)), day, ADD
    rows["amount"] = money.from_int64(cents * 10_000)
    parties = pa.array([f"Supplier {(at + day) % 4}" for at in range(len(names))])
    lines = Lines(names, rows, {"journal": pa.repeat(f"J{day}", len(names)), "counterparty": parties})
    totals = workload.totals(lines, flagged_share=0)
    totals["expected"] = expected
    database.write([*workload.counted(lines), DayTotals(day, names, totals, [Note()]), Settled(day)])


def cpu(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return 1000 * (time.process_time() - began)


def _open(client: TestClient, path: str) -> None:
    client.get(f"/month-end{path}").raise_for_status()


def measure(database: Database) -> dict[str, list[float]]:
    with database.writing() as connection:
        token = credentials.issue(connection, "token", "benchmark", "reviewer", timedelta(1))
    spent: dict[str, list[float]] = defaultdict(list)

    def peer() -> None:
        with database.reading() as connection:
            connection.exec_driver_sql(PEER).all()

    def post_late() -> None:
        with database.writing() as connection:
            marks.write(connection, marks.stamp_of(LAST_MONTH), time.monotonic_ns())

    for _ in range(REPEATS + 1):
        site = Site(database, Settings())
        with TestClient(create_app(site), headers={"Authorization": f"Bearer {token}"}) as client:
            client.get("/trail")  # a new app sets its routes up at its first request
            gc.collect()
            gc.freeze()  # as `serve` does
            spent["once, as the app starts: the accounts, their types and the months"].append(
                cpu(partial(warm_up, site))
            )
            for name, path in PAGES.items():
                if "late line" in name:
                    post_late()
                spent[name].append(cpu(partial(_open, client, path)))
        gc.unfreeze()
        spent["peer: one SQL sum of each account's months"].append(cpu(peer))
    # The first round also imports modules and compiles templates.
    return {name: times[1:] for name, times in spent.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accounts", type=int, default=10_000)
    parser.add_argument("--months", type=int, default=24)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, open_url(Path(folder) / "group.db") as database:
        build(database, chosen.accounts, chosen.months)
        medians = {name: statistics.median(times) for name, times in measure(database).items()}
    peer = list(medians.values())[-1]
    print("| page | ms of CPU | times the peer |\n|---|---|---|")
    for name, spent in medians.items():
        print(f"| {name} | {spent:,.0f} | {spent / peer:.1f} |")


if __name__ == "__main__":
    main()
