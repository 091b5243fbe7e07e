"""What a morning's `watch` costs with two months of lines stored, and with two years.

python -m benchmarks.books.morning [--lines 20000] [--days 61 730]

The stored ledgers are built in .cache by `watch` itself, a fortnight at a time and with plain forecasts.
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

CACHE = Path(__file__).parents[2] / ".cache" / "morning"
LAST = date(2025, 11, 10)
"""The last stored day. The next is an ordinary one, for which the forecasts have been made."""
ACCOUNTS, PARTIES, STEP_DAYS, HISTORY_DAYS = 200, 5000, 14, 28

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
    frame.to_csv(export := exports / f"gl-{last}.csv", index=False)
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
    """The folder of a ledger that holds so many days."""
    folder, first = CACHE / f"{lines}-lines-{days}-days", LAST - timedelta(days - 1)
    mark, live_from = folder / "next.txt", first + timedelta(HISTORY_DAYS)
    start = date.fromisoformat(mark.read_text()) if mark.exists() else first
    while start <= LAST:
        last = min(LAST, max(start + timedelta(STEP_DAYS - 1), live_from))
        frame = pd.concat(day_of_lines(day, lines) for day in pd.date_range(start, last).date)
        seconds, memory = watch(_PLAINLY, folder, frame, last, "--from", str(live_from))
        print(f"Stored up to {last}: {seconds:.0f} CPU-seconds, {memory:.1f} GiB", file=sys.stderr)
        mark.write_text(str(start := last + timedelta(1)))
    return folder


def morning(days, lines):
    """The export has the new day and the two before it, in which an invoice was changed and one deleted."""
    today = LAST + timedelta(1)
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
