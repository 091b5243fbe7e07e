"""What a morning's `watch` costs with two months of lines stored, and with two years.

python -m benchmarks.books.morning [--lines 20000] [--days 61 730]

The stored ledgers are built in .cache by `watch` itself, a month at a time and with plain forecasts.
A build that is stopped goes on from where it was. Delete the folder after changing what `watch` stores.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

CACHE = Path(__file__).parents[2] / ".cache" / "morning"
FIRST = date(2023, 11, 12)
"""The mornings after 61 and 730 days are then ordinary ones, on which no forecast is due."""
ACCOUNTS, PARTIES, STEP_DAYS, HISTORY_DAYS = 200, 5000, 31, 28

_COMMAND = "from ledgerwatch.cli.main import main; main()"
_PLAINLY = (
    "from ledgerwatch import forecasters; from tests.plain_forecasts import PlainForecasts; "
    f"forecasters.modelled = lambda settings: PlainForecasts(); {_COMMAND}"
)


def day_of_lines(day, lines):
    """Invoices in two lines each, from parties that keep to their own account and size."""
    parties, random = np.random.default_rng(0), np.random.default_rng(day.toordinal())
    sizes, accounts = parties.lognormal(6, 1.2, PARTIES), parties.integers(0, ACCOUNTS - 2, PARTIES)
    party = random.integers(0, PARTIES, lines // 2)
    numbers = pd.Series(day.toordinal() * lines + np.arange(len(party))).astype(str)
    costs = pd.DataFrame(
        {
            "id": numbers + "-1",
            "date": str(day),
            "account": (6000 + accounts[party]).astype(str),
            "amount": (sizes[party] * random.lognormal(0, 0.35, len(party))).round(2),
            "journal": "J" + numbers,
            "counterparty": "Supplier " + pd.Series(party).astype(str),
            "reference": "INV-" + pd.Series(random.integers(0, 10**9, len(party))).astype(str),
        }
    )
    owed = costs.assign(id=numbers + "-2", account=(2000 + party % 2).astype(str), amount=-costs["amount"])
    return pd.concat([costs, owed]).sort_values("id")


def watch(program, folder, frame, last, *options):
    """Takes in one export. Gives the CPU-seconds and the peak memory, in GiB."""
    (exports := folder / "exports").mkdir(parents=True, exist_ok=True)
    export = exports / f"gl-{last}.csv"
    csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), export)
    command = [sys.executable, "-c", program, "watch", exports, "--as-of", str(last + timedelta(1)), *options]
    environment = os.environ | {"LEDGERWATCH_DATABASE__URL": f"sqlite:///{folder}/ledger.db"}
    with (folder / "said.txt").open("w") as said:
        child = subprocess.Popen(command, env=environment, stdout=said, stderr=said)
        _, status, used = os.wait4(child.pid, 0)
    export.unlink()
    if status or f"to {last}." not in (folder / "said.txt").read_text():
        raise SystemExit((folder / "said.txt").read_text())
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 2**20


def stored(days, lines):
    """The folder of a ledger that holds so many days. It goes on from a shorter one, if there is one."""
    folder, end = CACHE / f"{lines}-lines-{days}-days", FIRST + timedelta(days - 1)
    shorter = [one for one in CACHE.glob(f"{lines}-lines-*") if _next_day(one) <= end + timedelta(1)]
    if shorter and not folder.exists():
        shutil.copytree(max(shorter, key=_next_day), folder)
    while (start := _next_day(folder)) <= end:
        last = min(end, start + timedelta(STEP_DAYS - 1))
        frame = pd.concat(day_of_lines(day, lines) for day in pd.date_range(start, last).date)
        seconds, memory = watch(_PLAINLY, folder, frame, last, "--from", str(FIRST + timedelta(HISTORY_DAYS)))
        (folder / "next.txt").write_text(str(last + timedelta(1)))
        print(f"Stored up to {last}: {seconds:.0f} CPU-seconds, {memory:.1f} GiB", file=sys.stderr)
    return folder


def _next_day(folder):
    mark = folder / "next.txt"
    return date.fromisoformat(mark.read_text()) if mark.exists() else FIRST


def morning(days, lines):
    """The export has the new day and the two before it, in which an invoice was changed and one deleted."""
    today = FIRST + timedelta(days)
    frame = pd.concat([day_of_lines(today - timedelta(ago), lines) for ago in (2, 1, 0)], ignore_index=True)
    frame.loc[[lines, lines + 1], "amount"] *= 2
    source = stored(days, lines)
    with tempfile.TemporaryDirectory(dir=CACHE) as name:
        for part in source.glob("ledger.db*"):
            shutil.copy(part, name)
        cost = watch(_COMMAND, Path(name), frame.drop([lines + 2, lines + 3]), today)
        if f"Added {lines:,} rows, changed 2 and removed 2." not in (
            said := Path(name, "said.txt").read_text()
        ):
            raise SystemExit(said)
    return cost


def table(lines=20_000, spans=(61, 730)):
    costs = [morning(days, lines) for days in spans]
    yield "days stored", "lines stored", "CPU-seconds", "ratio", "peak GiB"
    for days, (seconds, memory) in zip(spans, costs, strict=True):
        yield (
            str(days),
            f"{days * lines:,}",
            f"{seconds:.1f}",
            f"{seconds / costs[0][0]:.2f}",
            f"{memory:.2f}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--lines", type=int, default=20_000, help="in a day")
    parser.add_argument("--days", type=int, nargs="+", default=[61, 730], help="that are stored")
    given = parser.parse_args()
    for row in table(given.lines, given.days):
        print("| " + " | ".join(row) + " |")
