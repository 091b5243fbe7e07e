"""The app's search over ten million lines, beside reading them all, and what its index costs to write."""

import tempfile
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from fastapi.testclient import TestClient
from sqlalchemy import func, select

from benchmarks.database import workload
from ledgerwatch.database import Database, credentials, line_store, open_url, schema
from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import Lines
from ledgerwatch.engine.stored import Settled
from ledgerwatch.settings import Settings
from ledgerwatch.web.app import create_app
from ledgerwatch.web.visit import Site

LINES, ACCOUNTS, DAYS, REPEATS = 10_000_000, 2_000, 365, 5
FIRST = to_day(date(2025, 1, 1))


def day_of_lines(day: int, count: int) -> Lines:
    """Each journal has an invoice number. One supplier has a tenth of the lines, and one has one a month."""
    lines = workload.day_of_lines(day, ACCOUNTS, count, detailed=True)
    invoices = np.repeat(np.random.default_rng(day).integers(10**8, size=count // 2), 2)
    parties = lines.details["counterparty"].to_numpy(zero_copy_only=False)
    parties[::10], parties[1] = "Everyday Stores", "Seldom & Sons" if day % 30 == 0 else parties[1]
    details = {
        "reference": pa.array([f"INV-{one:08}" for one in invoices]),
        "counterparty": pa.array(parties),
    }
    return Lines(lines.names, lines.rows, lines.details | details)


def store(database: Database, count: int) -> tuple[float, float]:
    """The CPU-seconds spent on storing lines, and on closing their days, which is when they are indexed."""
    spent = np.zeros(2)
    for day in range(FIRST, FIRST + DAYS):
        for at, records in enumerate([list(workload.counted(day_of_lines(day, count))), [Settled(day)]]):
            began = time.process_time()
            database.write(records)
            spent[at] += time.process_time() - began
    return spent[0], spent[1]


def searches(count: int, at: int) -> dict[str, str]:
    """What is sought is among the oldest lines, and a search begins with the latest."""
    old = day_of_lines(FIRST + at, count)
    journal, reference, party = (
        old.details[name][3].as_py() for name in ("journal", "reference", "counterparty")
    )
    amount = money.texts(old.rows["amount"])[int(np.argmax(money.to_floats(old.rows["amount"])))]
    return {
        "part of a supplier's name": f"/search?q=plier {at}7",
        "a journal": f"/search?q={journal}",
        "an invoice, by its digits": f"/search?q={int(reference[4:])}",
        "a rare amount": f"/search?q={amount}",
        "a common amount": f"/search?q=22{at}",
        "what is not there": f"/search?q=nothing{at}",
        "a supplier's page: one line a month": "/party?name=Seldom %26 Sons",
        "a supplier's page: some lines every day": f"/party?name={party}",
        "a supplier's page: a tenth of all lines": "/party?name=Everyday Stores",
        "a journal's page, with no date": f"/journal?journal={journal}",
    }


def timed(database: Database, count: int) -> Iterator[tuple[str, float, float]]:
    """The median and the most CPU-seconds of whole requests."""
    with database.writing() as connection:
        token = credentials.issue(connection, "token", "benchmark", "reviewer", timedelta(1))
    client = TestClient(create_app(Site(database, Settings())), headers={"Authorization": f"Bearer {token}"})
    client.get("/search?q=warm").raise_for_status()
    spent: dict[str, list[float]] = {}
    for at in range(REPEATS):
        for name, path in searches(count, at).items():
            began = time.process_time()
            page = client.get(path).raise_for_status().text
            spent.setdefault(name, []).append(time.process_time() - began)
            assert ("Nothing matches" in page or "No stored line" in page) == (name == "what is not there"), (
                name
            )
    return ((name, float(np.median(times)), max(times)) for name, times in spent.items())


def main(lines: int = LINES) -> None:
    count = lines // DAYS // 2 * 2 + 2
    with tempfile.TemporaryDirectory() as folder, open_url(Path(folder) / "search.db") as database:
        storing, indexing = (seconds / (count * DAYS) * 1e6 for seconds in store(database, count))
        with database.reading() as connection:
            columns = schema.line_blocks.c.arrow, schema.block_terms.c.bits
            sizes = [
                connection.scalar(select(func.sum(func.length(one)))) / (count * DAYS) for one in columns
            ]
            began = time.process_time()
            for part in line_store.scan(connection):
                part.filter(pl.col("counterparty") == "Seldom & Sons")
            scan = time.process_time() - began
        print(
            f"\n{count * DAYS:,} lines. Storing one takes {storing:.2f} µs of CPU and {sizes[0]:.0f} bytes."
        )
        print(f"Its index takes {indexing:.2f} µs and {sizes[1]:.1f} bytes. To read all takes {scan:.1f} s.")
        print("\n| search | ms of CPU | at most | times quicker than reading all |\n|---|---|---|---|")
        for name, median, most in timed(database, count):
            print(f"| {name} | {1000 * median:,.0f} | {1000 * most:,.0f} | {scan / median:,.0f} |")
