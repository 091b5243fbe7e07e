"""A database in which `watch`, under format 2, counted wrongly what its stored exports show rightly.

As a program, it writes it again. Run it with the source of that release, e2bacfe, as PYTHONPATH.
"""

import lzma
import os
import sqlite3
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd

PATH = Path(__file__).with_name("watch-2-miscounted.sqlite.xz")


def ledger(edited=True):
    """In the end it has a row that came past `restatement_days`, an edit and a deletion."""
    days = pd.date_range("2025-01-01", "2025-06-10").strftime("%Y-%m-%d")
    rows = [(account, day, size) for day in days for account, size in (("fees", 100), ("rent", -20))]
    if edited:
        rows += [("fees", "2025-01-03", 50_000), ("travel", "2025-06-03", 540)]
    else:
        rows += [("travel", "2025-06-03", 450), ("repairs", "2025-06-05", 300)]
    return pd.DataFrame(rows, columns=["account", "date", "amount"])


def _write():
    from ledgerwatch import forecasters
    from ledgerwatch.cli.main import main as command
    from tests.plain_forecasts import PlainForecasts

    forecasters.modelled = lambda settings: PlainForecasts()
    os.environ["LEDGERWATCH_DATABASE__URL"] = f"sqlite:///{Path('books.sqlite').resolve()}"

    def watch(name, table, first, last):
        table[table["date"].between(first, last)].to_csv(f"exports/{name}.csv", index=False)
        morning = max(last, "2025-05-20")
        sys.argv = ["ledgerwatch", "watch", "exports", "--from", "2025-01-02", "--as-of"]
        sys.argv.append(str((pd.Timestamp(morning) + pd.Timedelta(days=1)).date()))
        with suppress(SystemExit):
            command()

    Path("exports").mkdir()
    before, after = ledger(edited=False), ledger()
    watch("history", before, "2025-01-01", "2025-05-20")
    watch("window", before, "2025-05-18", "2025-05-26")
    watch("window", before, "2025-05-24", "2025-05-31")
    watch("gl-2025-06-09", before, "2025-06-01", "2025-06-09")
    after[after["amount"] == 50_000].to_csv("exports/audit.csv", index=False)
    watch("gl-2025-06-10", after, "2025-06-01", "2025-06-10")
    with closing(sqlite3.connect("books.sqlite")) as driver:
        driver.executescript("DELETE FROM credentials; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    PATH.write_bytes(lzma.compress(Path("books.sqlite").read_bytes()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="books-") as folder:
        os.chdir(folder)
        _write()
