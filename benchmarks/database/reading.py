"""The time that commands and pages spend on their queries, with a year stored."""

import time
from collections.abc import Iterator

import numpy as np
from sqlalchemy import text

from benchmarks.database import workload
from benchmarks.database.year import FIRST, LAST
from ledgerwatch.database import Database, account_tree, lines, months, queue, series, totals
from ledgerwatch.engine.days import month_start, to_date
from ledgerwatch.report.explanation import explanation
from ledgerwatch.report.morning import read_morning

REPEATS = 5


def measure(database: Database, accounts: int) -> Iterator[tuple[str, float, float]]:
    """Medians in milliseconds, by the clock and of this process's CPU. Each repeat takes another account."""
    with database.reading() as connection:
        tree = account_tree.read(connection)

    def number(connection, account):
        return next(iter(series.of_account(connection, account)))

    def with_journals(connection, account):
        own = lines.of_series(connection, number(connection, account), LAST - 2, LAST)
        lines.of_journals(connection, own.detail("journal").to_pylist(), LAST - 2, LAST)

    def in_plain_sql(connection, account):
        query = text("SELECT * FROM account_days WHERE account = :account")
        assert len(connection.execute(query, {"account": account}).all()) == LAST - FIRST + 1

    waiting, month = queue.Filter("open"), month_start(LAST)
    cases = {
        "`explain`": lambda c, account: explanation(c, account, LAST),
        "`report` of the last day": lambda c, _: read_morning(c, to_date(LAST)),
        "`report` of the last three days": lambda c, _: read_morning(c, to_date(LAST - 2)),
        "the queue's first page, and its counts": lambda c, _: (
            queue.grouped(c, waiting, 50),
            queue.tally(c, waiting),
        ),
        "an account's totals, all year": lambda c, account: totals.of_series(
            c, number(c, account), FIRST, LAST
        ),
        "the same from `account_days`": in_plain_sql,
        "an account's lines of a month": lambda c, account: lines.of_series(
            c, number(c, account), month, LAST
        ),
        "its lines of three days, with their journals": with_journals,
        "a month of every account, with last month and last year, rolled up": lambda c, _: months.by_series(
            c, account_tree.read(c, tree), month
        ).rolled_up(tree.under(account_tree.TOP)),
    }
    chosen = iter(np.random.default_rng(0).choice(workload.names(accounts), REPEATS * len(cases)))
    for name, case in cases.items():
        spent = []
        for _ in range(REPEATS):
            began = np.array([time.perf_counter(), time.process_time()])
            with database.reading() as connection:
                case(connection, next(chosen))
            spent.append([time.perf_counter(), time.process_time()] - began)
        yield name, *np.median(spent, axis=0) * 1000
