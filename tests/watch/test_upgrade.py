"""Today's `watch` on the databases that the last release's left."""

import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from ledgerwatch.database import lines, open_url
from tests.formats import miscounted, watched
from tests.web.conftest import Desk as App
from tests.web.conftest import words

STORED = Path("books.sqlite")


@pytest.fixture
def stopped(desk, monkeypatch):
    def load(kind):
        watched.load(kind, STORED)
        monkeypatch.setenv("LEDGERWATCH_DATABASE__URL", f"sqlite:///{STORED.resolve()}")
        table = watched.ledger(kind)
        desk.export("winter", table, last="2025-01-31")
        desk.export("spring", table, "2025-02-01", "2025-03-10")
        return table

    return load


def ask(query):
    with closing(sqlite3.connect(STORED)) as driver:
        return driver.execute(query).fetchall()


def assert_holds(table):
    table = table.assign(entity=table.get("Company", ""))
    sums = table.groupby(["entity", "account", "date"])["amount"].sum().round(2)
    totals = ask("SELECT entity, account, date, round(amount, 2) FROM account_days WHERE count > 0")
    assert {row[:3]: row[3] for row in totals} == sums.to_dict()
    months = ask("SELECT sum(debits_high * 1e6 + debits_low / 1e6), sum(count) FROM months")
    assert months == [(pytest.approx(table["amount"].clip(lower=0).sum(), abs=0.01), len(table))]
    with open_url(STORED) as database, database.reading() as connection:
        assert len(lines.of_days(connection, 0, 10**5)) == len(table)


@pytest.mark.parametrize("kind", watched.KINDS)
def test_every_line_alert_verdict_and_sign_off_is_kept_and_nothing_is_raised_again(desk, stopped, kind):
    table = stopped(kind)
    before = ask("SELECT document FROM events"), ask("SELECT * FROM trail"), ask("SELECT alert FROM alerts")
    assert "Added 0 rows, changed 0 and removed 0." in desk.watch(watched.STOPPED).err
    assert_holds(table[table["date"] < watched.STOPPED])

    desk.export("spring", table, "2025-02-01")
    desk.watch("2025-03-15")
    assert_holds(table)
    assert ask("SELECT document FROM events")[: len(before[0])] == before[0]
    assert (ask("SELECT * FROM trail"), ask("SELECT alert FROM alerts")) == before[1:]
    assert ask("SELECT DISTINCT change FROM alerts") == [("closed",)]
    assert ask("SELECT count(*) FROM account_days WHERE date = '2025-03-14' AND expected IS NULL") == [(0,)]
    with open_url(STORED) as database:
        app = App(database)
        assert sorted(app.statuses().values()) == ["error", "new", "new"]
        month = words(app.person().get("/month-end?month=2025-02"))
    assert "Signed off Ann signed" in month  # and not "Changed since"


def test_after_the_parting_each_company_is_judged_and_earlier_days_can_still_be_restated(desk, stopped):
    table = stopped("companies")
    (levy,) = ask("SELECT alert FROM alerts WHERE account = 'levy'")
    band = "SELECT expected, flagged FROM account_days WHERE account = 'levy' AND date = '2025-03-05'"
    judged = ask(band)
    table.loc[table["journal"] == "B250313-sales", "amount"] *= 3
    desk.export("spring", table := table.round(2), "2025-02-01")
    desk.watch("2025-03-15")
    assert ask("SELECT entity FROM alerts WHERE first_day > 20158") == [("Birch GmbH",)]

    late = table[table["journal"].isin(["B250305-fees-levy", "A250303-rent"])]
    late = late.assign(journal=late["journal"] + "-late", amount=late["amount"].clip(-1, 1))
    desk.export("spring", table := pd.concat([table, late]), "2025-02-01")
    desk.watch("2025-03-15")
    assert_holds(table)
    assert ask(band) == judged == [(51.125, 1)]
    assert ask(f"SELECT entity FROM alerts WHERE alert = '{levy[0]}'") == [("Birch GmbH",)]
    explained = desk.command("explain fees 2025-03-05").out
    assert "fees (GBP) on 2025-03-05: flagged" in explained
    assert "fees (GBP) of Atlas Ltd on 2025-03-05: not scored" in explained


def test_what_the_last_release_miscounted_is_put_right_although_its_files_are_gone(desk, monkeypatch):
    STORED.write_bytes(lzma.decompress(miscounted.PATH.read_bytes()))
    monkeypatch.setenv("LEDGERWATCH_DATABASE__URL", f"sqlite:///{STORED.resolve()}")
    assert "Added 1 row, changed 0 and removed 2." in desk.watch("2025-06-11").err
    assert_holds(miscounted.ledger())
