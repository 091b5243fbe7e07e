from io import StringIO

import pandas as pd

from ledgerwatch.database import adjustments, open_url
from ledgerwatch.engine.plan import Account, Plan
from ledgerwatch.engine.plan_messages import adjusted
from ledgerwatch.engine.stored import HistoryBegins
from tests.database.records import DAY, counted, line
from tests.web.conftest import Desk, field, words

PLAN = Plan(accounts={"1900": Account(name="Suspense"), "4000": Account(name="=Fees", type="revenue")})


def desk_over(database):
    """ZZ has no name, and nets to nothing in each of six months."""
    moves = [line("ZZ", amount, DAY - 30 * month) for month in range(6) for amount in ("70", "-70")]
    database.write_plan(PLAN)
    database.write([HistoryBegins(DAY + 1), counted(line("1900", "5"), line("4000", "-5"), *moves)])
    return Desk(database)


def test_the_page_says_what_was_inferred_and_from_what(tmp_path):
    with open_url(tmp_path / "ledger.db") as database:
        said = words(desk_over(database).person(role="viewer").get("/chart"))
    assert "Suspense 1900 asset clearing Inferred from its name" in said
    assert "=Fees 4000 revenue none The accounts file" in said
    assert "ZZ asset clearing Inferred from its postings" in said


def test_an_overruling_is_in_the_trail_reaches_the_plan_and_the_file_and_is_not_overwritten_unseen(tmp_path):
    with open_url(tmp_path / "ledger.db") as database:
        desk = desk_over(database)
        ann, bob = desk.person("Ann"), desk.person("Bob")
        form = {"account": "1900", "type": "liability", "version": field(ann.get("/chart"), "version")}
        assert "Set by Ann" in words(ann.post("/chart", data=form | {"role": "none"}))
        assert bob.post("/chart", data=form | {"role": "accrual"}).status_code == 409
        assert ann.post("/chart", data=form | {"type": "revenue", "role": "bank"}).status_code == 400
        assert "the type liability and no role, for 1900" in words(ann.get("/trail"))
        with database.reading() as connection:
            now = adjusted(PLAN, [entry.adjusted for entry in adjustments.in_force(connection)])
        file = pd.read_csv(StringIO(ann.get("/chart/accounts.csv").text), dtype=str).fillna("")
    assert (now.chart.nature("1900").type, now.chart.nature("1900").role) == ("liability", None)
    assert file.to_numpy().tolist() == [
        ["1900", "Suspense", "liability", "none"],
        ["4000", "'=Fees", "revenue", ""],
        ["ZZ", "", "asset", "clearing"],
    ]
