"""The CPU that this process spends on each line and total. A PostgreSQL server's own is not counted."""

import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

import numpy as np

from benchmarks.database import workload
from ledgerwatch.database import Database
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import Lines
from ledgerwatch.engine.stored import HistoryBegins, Settled, ToDatabase

ACCOUNTS, LINES_A_DAY, DAYS = 10_000, 100_000, 10
FIRST = to_day(date(2025, 1, 1))


def _seconds(database: Database, writes: Iterable[Sequence[ToDatabase]]) -> float:
    spent, position = 0.0, database.position("bench")
    for records in writes:
        began, end = time.process_time(), (position or 0) + 1
        database.write(records, "bench", position, end)
        spent, position = spent + time.process_time() - began, end
    return spent


def _in_writes(lines: Lines, size: int) -> Iterator[list[ToDatabase]]:
    for start in range(0, len(lines), size):
        yield list(workload.counted(lines.take(slice(start, start + size))))


def measure(database: Database) -> Iterator[tuple[str, float]]:
    """Microseconds, by what was stored."""
    cases = [(10_000, False), (100_000, False), (10_000, True), (100_000, True)]
    for case, (size, detailed) in enumerate(cases):
        for_lines = for_totals = 0.0
        for day in range(FIRST + case * DAYS, FIRST + (case + 1) * DAYS):
            lines = workload.day_of_lines(day, ACCOUNTS, LINES_A_DAY, detailed)
            for_lines += _seconds(database, [*_in_writes(lines, size), [Settled(day)]])
            for_totals += _seconds(database, [list(workload.closed(day, workload.totals(lines)))])
        yield (
            f"a line{' with four details' * detailed}, {size:,} at a time",
            for_lines / DAYS / LINES_A_DAY * 1e6,
        )
    yield "a total, with its month", for_totals / DAYS / ACCOUNTS * 1e6

    quiet = workload.day_of_lines(FIRST + 100, ACCOUNTS, 8000, detailed=True)
    yield "a write of four lines", _seconds(database, _in_writes(quiet, 4)) / 2000 * 1e6

    past = Lines.concatenate(
        [workload.day_of_lines(FIRST - age, 300, 1000, True) for age in range(1000, 0, -1)]
    )
    by_account = past.take(np.argsort(past.rows["series"], kind="stable"))
    for order, lines in ("date", past), ("account", by_account):
        _seconds(database, [[HistoryBegins(FIRST)]])
        spent = _seconds(database, _in_writes(lines, 100_000))
        yield f"a line of a history in order of {order}, with its totals", spent / len(lines) * 1e6
