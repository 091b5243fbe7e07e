"""What `precheck` and `duplicates` cost on a large database, beside reading its lines."""

import json
import os
import subprocess
import sys
from datetime import date

import numpy as np
import polars as pl

from benchmarks.database.workload import counted
from ledgerwatch.database import open_url
from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import ADD, LINE, Lines

FIRST, DAYS, TERMS = to_day(date(2024, 1, 1)), 500, 30
SUPPLIERS, EXPENSES = 20_000, 300
PAYMENTS, PAID_BEFORE = 5000, 50
BANK, PAYABLES, VAT = 0, 1, 2
ACCOUNTS = ["1000", "2000", "2200", *(str(6000 + number) for number in range(EXPENSES))]
READ_ALL = """
from ledgerwatch.database import line_store, open_database
from ledgerwatch.settings import load_settings
with open_database(load_settings(None)) as database, database.reading() as connection:
    print(sum(map(len, line_store.scan(connection))))
"""


def invoices(day, count):
    """A few suppliers send most of them."""
    random = np.random.default_rng(day)
    supplier = (SUPPLIERS * random.random(count) ** 3).astype(int)
    net = (random.lognormal(10.5, 1.4, count).astype(int) + 100) // 5 * 5
    return pl.DataFrame(
        {"supplier": supplier, "net": net, "number": random.integers(10**7, size=count)}
    ).select(
        "net",
        expense=3 + pl.col("supplier") % EXPENSES,
        gross=pl.col("net") * 6 // 5,
        counterparty=pl.format("Supplier {} Ltd", "supplier"),
        reference=pl.format("INV-{}", "number"),
        journal=pl.format(f"{day}-{{}}", pl.int_range(pl.len())),
    )


def day_of_lines(day, count):
    """Each invoice has three lines, and its payment two."""
    booked, paid = invoices(day, count), invoices(day - TERMS, count).with_columns(pl.col("journal") + "P")
    net, gross = pl.col("net"), pl.col("gross")
    legs = [(booked, pl.col("expense"), net), (booked, VAT, gross - net), (booked, PAYABLES, -gross)]
    legs += [(paid, PAYABLES, gross), (paid, BANK, -gross)]
    details = ["journal", "counterparty", "reference"]
    table = pl.concat(
        [own.select(*details, series=series, cents=cents) for own, series, cents in legs],
        how="vertical_relaxed",
    )
    rows = np.zeros(len(table), LINE)
    rows["series"], rows["day"], rows["action"] = table["series"].to_numpy(), day, ADD
    rows["amount"] = money.from_int64(table["cents"].to_numpy() * 10_000)
    return Lines(ACCOUNTS, rows, {name: table[name].to_arrow().cast("string") for name in details})


def tables(given):
    folder, count = given.cache / f"{given.lines}-lines", given.lines // (5 * DAYS)
    if not (run := folder / "run.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "ledger.db").unlink(missing_ok=True)
        with open_url(folder / "ledger.db") as database:
            for day in range(FIRST, FIRST + DAYS):
                database.write(list(counted(day_of_lines(day, count), size=10**6)))
        _payment_run(count).write_csv(run)
    command = [sys.executable, "-c", "from ledgerwatch.cli.main import main; main()"]
    jobs = {
        "Reading every line": [sys.executable, "-c", READ_ALL],
        "precheck": [*command, "precheck", run, "--json"],
        "duplicates": [*command, "duplicates", "--out", folder / "duplicates.csv"],
    }
    measured = {name: _measured(job, folder) for name, job in jobs.items()}
    reading = measured["Reading every line"][0]
    yield [
        [f"{5 * count * DAYS:,} stored lines", "CPU-seconds", "times reading", "peak MiB"],
        *(
            [name, f"{cpu:.1f}", f"{cpu / reading:.1f}", f"{peak:,}"]
            for name, (cpu, peak, _) in measured.items()
        ),
    ]
    held = [json.loads(line)["row"] - 2 for line in measured["precheck"][2].splitlines()]
    due = len(pl.read_csv(run)) - PAID_BEFORE
    yield [
        ["Rows of the run", "count", "held"],
        ["For their own booked invoice", f"{due:,}", sum(row < due for row in held)],
        ["Paid before, at any time", PAID_BEFORE, sum(row >= due for row in held)],
    ]


def _payment_run(count):
    last = FIRST + DAYS - 1
    due = pl.concat([invoices(last - back, count) for back in range(TERMS)]).tail(PAYMENTS - PAID_BEFORE)
    days = np.linspace(FIRST, last - TERMS, PAID_BEFORE).astype(int).tolist()
    again = pl.concat([invoices(day, count).head(1) for day in days])
    retyped = again.with_columns(
        pl.col("reference").str.strip_prefix("INV-"), pl.col("counterparty").str.to_uppercase()
    )
    return pl.concat([due, retyped]).select(
        "counterparty", "reference", amount=(pl.col("gross") / 100).round(2)
    )


def _measured(job, folder):
    """The whole process: CPU-seconds, peak MiB and what it printed."""
    environment = os.environ | {"LEDGERWATCH_DATABASE__URL": f"sqlite:///{folder.resolve()}/ledger.db"}
    with subprocess.Popen(job, env=environment, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in ((0, 1) if "precheck" in job else (0,)):
        raise SystemExit(f"{job[3:]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024, printed
