"""A year of a large ledger, stored once and kept in .cache. A build that was stopped carries on."""

import sys
from datetime import date
from pathlib import Path

from benchmarks.database import workload
from ledgerwatch.database import Database, open_url, schema
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.plan import Account, Plan
from ledgerwatch.engine.stored import Settled

CACHE = Path(__file__).parents[2] / ".cache"
ACCOUNTS = 100_000
FIRST, LAST = to_day(date(2024, 12, 1)), to_day(date(2025, 12, 31))
"""With the month before the year, so that December has a last year."""
BUSY_DAYS = 31
"""The last days have two lines for each account. To save disk, earlier ones have one for every five."""


def path(accounts: int = ACCOUNTS) -> Path:
    return CACHE / f"bench-database/year-of-{accounts}.db"


def build(accounts: int = ACCOUNTS, url: str | None = None) -> Database:
    """Every account has a scored total on every day."""
    database = open_url(url or path(accounts))
    schema.metadata.create_all(database.engine)
    chart = {
        name: Account(name=f"Account {at}", parent=f"group-{at // 500:03}", owner=f"team-{at % 12}")
        for at, name in enumerate(workload.names(accounts))
    }
    database.write_plan(Plan(calendars=("US",), accounts=chart))
    position = database.position("year")
    for day in range(position or FIRST, LAST + 1):
        count = 2 * accounts if day > LAST - BUSY_DAYS else accounts // 10 * 2
        lines = workload.day_of_lines(day, accounts, count, detailed=True)
        rows = workload.totals(lines)
        records = [*workload.closed(day, rows), *workload.counted(lines), *workload.alerts(day, rows)]
        database.write([*records, Settled(day)], "year", position, day + 1)
        position = day + 1
        if to_date(day).day == 1:
            print(f"Storing {to_date(day):%B %Y}", file=sys.stderr, flush=True)
    return database
