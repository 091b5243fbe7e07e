"""Databases that `watch` stored under format 2, each with a verdict and a signed month.

As a program, it writes them again. Run it with the source of that release, e2bacfe, as PYTHONPATH.
Never let a later release write them.
"""

import lzma
import os
import runpy
import sqlite3
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).parent
KINDS = ("companies", "branches", "plain")
FIRST, STOPPED = "2024-12-15", "2025-03-11"
"""The morning of the last run. An alert of the day before is still open."""


def ledger(kind):
    """Only Birch has the account `levy`."""
    table = runpy.run_path(str(FOLDER.parent / "entities/group.py"))["group"](first=FIRST)
    levy = table[(table["entity"] == "Birch GmbH") & (table["account"] == "fees")]
    against = levy.assign(account="bank", amount=-levy["amount"])
    table = pd.concat(
        [
            table,
            *(
                one.assign(journal=levy["journal"] + "-levy")
                for one in (levy.assign(account="levy"), against)
            ),
        ]
    )
    table["journal"] = table["entity"].str[0] + table["journal"]
    table.loc[table["journal"] == "A250310-rent", "amount"] *= 9
    table = table.sort_values("date", kind="stable").round(2)
    if kind == "plain":
        return table.drop(columns="entity")
    return table.rename(columns={"entity": "Company" if kind == "companies" else "Branch"})


def path(kind):
    return FOLDER / f"watch-2-{kind}.sqlite.xz"


def load(kind, to):
    to.write_bytes(lzma.decompress(path(kind).read_bytes()))


def _write(kind):
    from ledgerwatch import forecasters
    from ledgerwatch.cli.main import main as command
    from ledgerwatch.database import open_url, reviews, schema
    from tests.plain_forecasts import PlainForecasts
    from tests.web.conftest import Desk, field

    forecasters.modelled = lambda settings: PlainForecasts()
    table, stored = ledger(kind), Path("books.sqlite").resolve()
    os.environ["LEDGERWATCH_DATABASE__URL"] = f"sqlite:///{stored}"

    def watch(morning):
        sys.argv = ["ledgerwatch", "watch", "exports", "--as-of", morning, "--from", "2025-02-20"]
        with suppress(SystemExit):
            command()

    Path("exports").mkdir()
    table[table["date"] < "2025-02-01"].to_csv("exports/winter.csv", index=False)
    table[table["date"].between("2025-02-01", "2025-03-10")].to_csv("exports/spring.csv", index=False)
    watch("2025-03-08")
    with open_url(stored) as database:
        with database.writing() as connection:
            alerts = connection.execute(schema.alerts.select().order_by(schema.alerts.c.first_day)).all()
            reviews.decide(connection, "Ann", [alerts[0].alert], "error")
        ann = Desk(database).person()
        seen = field(ann.get("/month-end?month=2025-02"), "seen")
        signed = ann.post("/month-end/sign-off", data={"month": "2025-02", "seen": seen, "comment": "Agreed"})
        assert "Signed off" in signed.text
    watch(STOPPED)
    with closing(sqlite3.connect(stored)) as driver:
        driver.executescript("DELETE FROM credentials; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    path(kind).write_bytes(lzma.compress(stored.read_bytes()))


if __name__ == "__main__":
    for one in KINDS:
        with tempfile.TemporaryDirectory(prefix="books-") as folder:
            os.chdir(folder)
            _write(one)
