"""What a year's journal tests cost, beside only reading the same lines."""

import os
import subprocess
import sys
from datetime import date

import numpy as np
import pyarrow as pa

from benchmarks.database import workload
from ledgerwatch.database import open_url
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.stored import HistoryBegins

ACCOUNTS, USERS = 2_000, 200
FIRST, LAST = date(2025, 1, 1), date(2025, 12, 31)
_COMMAND = "from ledgerwatch.cli.main import main; main()"
_READING = """
import sys
from ledgerwatch.database import line_store, open_url
with open_url(sys.argv[1]) as database, database.reading() as connection:
    sum(map(len, line_store.scan(connection)))
"""


def timed(given):
    """Journals have two lines, random accounts and random times, so that most are flagged: the worst case."""
    path = given.cache / f"journals-{given.lines}.db"
    if not path.exists():
        _store(unfinished := path.with_suffix(".part"), given.lines)
        unfinished.replace(path)
    url, out = f"sqlite:///{path}", given.cache / "journal-tests.xlsx"
    tests = _cost(url, _COMMAND, "journal-tests", f"--from={FIRST}", f"--to={LAST}", f"--out={out}")
    reading = _cost(url, _READING, url)
    yield [
        (f"a year of {given.lines:,} lines", "CPU seconds", "times reading them", "peak MiB"),
        *(
            (name, f"{seconds:.1f}", f"{seconds / reading[0]:.1f}", f"{memory:,.0f}")
            for name, (seconds, memory) in (("`journal-tests`", tests), ("reading them", reading))
        ),
    ]


def _store(path, count):
    days = range(to_day(FIRST), to_day(LAST) + 1)
    path.unlink(missing_ok=True)
    with open_url(path) as database:
        database.write([HistoryBegins(days.stop)])
        for day in days:
            lines = workload.day_of_lines(day, ACCOUNTS, 2 * -(-count // len(days) // 2), detailed=True)
            users = np.random.default_rng(day).integers(USERS, size=len(lines) // 2).repeat(2)
            lines.details["user"] = pa.array(users).cast(pa.string())
            database.write(list(workload.counted(lines)))


def _cost(url, program, *arguments):
    environment = os.environ | {"LEDGERWATCH_DATABASE__URL": url}
    process = subprocess.Popen(
        [sys.executable, "-c", program, *arguments], env=environment, stdout=sys.stderr
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
