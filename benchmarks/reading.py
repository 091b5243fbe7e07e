"""Reads and totals 1 and 10 million transactions from CSV: python -m benchmarks.reading

Each run is a process of its own. The peer is what an analyst would write in pandas, which is neither exact
nor checked, and holds the whole file in memory. The last line is JSON.
"""

import json
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ledgerwatch.engine.aggregate.past import total
from ledgerwatch.ingest.files.history import read_history
from ledgerwatch.settings import Settings

SIZES = (1_000_000, 10_000_000)
ACCOUNTS, DAYS, BLOCK = 5_000, 730, 250_000
MAX_GIB, MAX_GROWTH = 2, 12


def write(path, rows):
    """In random order. Returns the sum in cents."""
    random, cents = np.random.default_rng(0), 0
    accounts = pa.array([f"{number:05}-account" for number in range(ACCOUNTS)])
    with path.open("wb") as file:
        file.write(b"id,account,timestamp,amount\n")
        for first in range(0, rows, BLOCK):
            amounts = random.integers(-(10**7), 10**7, BLOCK)
            times = np.datetime64("2023-01-01T00:00:00") + random.integers(DAYS * 86_400, size=BLOCK)
            columns = [
                pc.binary_join_element_wise(
                    "t", pa.array(np.arange(first, first + BLOCK)).cast(pa.string()), "-"
                ),
                accounts.take(random.integers(ACCOUNTS, size=BLOCK)),
                pc.binary_join_element_wise(pa.array(times).cast(pa.string()), "Z", ""),
                amounts / 100,
            ]
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(columns, list("abcd")), file, options)
            cents += int(amounts.sum())
    return cents


def with_ledgerwatch(path):
    settings = Settings()
    past = total(read_history(path, settings.files, settings.days).chunks, settings.rules)
    return np.nansum(past.history.amounts)


def with_pandas(path):
    frame = pd.read_csv(path, dtype={"id": str, "account": str}).drop_duplicates()
    days = pd.to_datetime(frame["timestamp"], format="ISO8601").dt.floor("D")
    return frame.groupby(["account", days])["amount"].sum().sum()


def measured(reader, path):
    start = time.process_time()
    cents = round(reader(path) * 100)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    return cents, {"cpu_seconds": round(time.process_time() - start, 2), "peak_gib": round(peak, 2)}


def main():
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for rows in SIZES:
            expected = write(path := Path(folder, "ledger.csv"), rows)
            for name, reader in ("ledgerwatch", with_ledgerwatch), ("pandas", with_pandas):
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    cents, figures = process.submit(measured, reader, path).result()
                if cents != expected:
                    sys.exit(f"{name} summed {cents} cents, not {expected}")
                results.setdefault(name, {})[rows] = figures
                print(f"{name:>12} {rows:>11,} rows: {figures}", file=sys.stderr)
    small, large = results["ledgerwatch"].values()
    growth = round(large["cpu_seconds"] / small["cpu_seconds"], 1)
    ratio = round(large["cpu_seconds"] / results["pandas"][SIZES[1]]["cpu_seconds"], 2)
    met = growth <= MAX_GROWTH and large["peak_gib"] < MAX_GIB
    print(json.dumps(results | {"growth": growth, "time_against_pandas": ratio, "targets_met": met}))


if __name__ == "__main__":
    main()
