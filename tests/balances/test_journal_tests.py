from datetime import date
from io import BytesIO

import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

from ledgerwatch.cli.main import app
from ledgerwatch.database import open_url
from ledgerwatch.engine.stored import HistoryBegins
from ledgerwatch_models.errors import InputError
from tests.database.records import DAY, counted, line, total
from tests.web.conftest import Desk, words

FORMULA = '=HYPERLINK("http://example.invalid")'


def books():
    """A sale and a till's takings on each of 260 weekdays, the till's at night, and a few that stand out."""
    rows = []

    def post(journal, day, debit, credit, amount, booked, user="sam", memo="Sale", credited=None):
        for account, signed in (debit, amount), (credit, -(credited or amount)):
            rows.append((day, account, signed, journal, memo, user, booked))

    for number, day in enumerate(pd.bdate_range("2025-01-01", periods=260).date):
        post(f"S{number}", day, "Trade debtors", "Sales", 900.5 + number, f"{day} 10:00")
        post(f"T{number}", day, "Bank", "Sales", 300.5, f"{day} 23:00", "till")
    post("CFO", "2025-11-30", "Accruals", "Sales", 50_000, "2025-11-30 23:41", "cfo", "per CFO")
    post("BIG", "2025-05-06", "Trade debtors", "Sales", 81_234.5, "2025-05-06 10:00", memo=FORMULA)
    post("LATE", "2025-03-31", "Trade debtors", "Sales", 950.5, "2025-04-22 10:00", memo="")
    post("POST", "2025-12-31", "Trade debtors", "Sales", 960.5, "2026-01-05 10:00")
    post("OUT", "2025-06-03", "Trade debtors", "Sales", 970.5, "2025-06-03 10:00", credited=907.5)
    rows.append(("2025-07-01", "Trade debtors", 980.5, "SPLIT", "Sale", "sam", "2025-07-01 10:00"))
    rows.append(("2025-07-02", "Sales", -980.5, "SPLIT", "Sale", "sam", "2025-07-02 10:00"))
    return pd.DataFrame(rows, columns=["date", "account", "amount", "journal", "memo", "user", "posted_at"])


def workbook_of(folder, lines, *flags, period="--from 2025-01-01 --to 2025-12-31"):
    lines.to_csv(folder / "books.csv", index=False)
    arguments = ["journal-tests", f"{folder}/books.csv", *period.split(), "--out", f"{folder}/t.xlsx", *flags]
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    return pd.read_excel(folder / "t.xlsx", sheet_name=None, engine="calamine", keep_default_na=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("journal-tests")


@pytest.fixture(scope="module")
def sheets(folder):
    return workbook_of(folder, books(), "--sample", "600")


def test_each_test_picks_its_journals_and_the_nightly_till_is_left_alone(sheets):
    picked = dict(zip(sheets["Flagged"]["Journal"], sheets["Flagged"]["Tests"].str.split("; "), strict=True))
    assert picked == {
        "CFO": [
            *("Out of hours", "Weekend or holiday", "Rare user", "Round amount", "Seldom-used account"),
            *("Unusual pair of accounts", "Revenue without a customer", "Telling words"),
        ],
        "BIG": ["Unusually large"],
        "LATE": ["After the close", "No description"],
        "POST": ["After the period"],
        "OUT": ["Does not balance"],
    }
    assert set(sheets["Tests"]["Journals"]) == {1}


def test_the_population_adds_up_and_every_sampled_journal_is_whole(sheets):
    lines, (population,) = books(), sheets["Population"].to_dict("records")
    assert (population["Journals"], population["Lines"], population["Net"]) == (526, 1052, 63)
    assert population["Debits"] == lines["amount"].clip(0).sum()
    assert not sheets["Tie-out"]["Difference"].any()
    assert sheets["Sample"].groupby("Sample")["Journal"].agg(["size", "nunique"]).eq([2, 1]).all(axis=None)
    assert len(sheets["Sample"]) == len(lines)


@pytest.mark.usefixtures("sheets")
def test_text_that_looks_like_a_formula_stays_text(folder):
    cells = [cell for sheet in openpyxl.load_workbook(folder / "t.xlsx") for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if cell.value == FORMULA} == {"s"}


def test_a_seed_draws_the_same_journals_whatever_the_order_of_the_rows(tmp_path):
    def drawn(lines, seed):
        return set(workbook_of(tmp_path, lines, "--sample", "12", "--seed", seed)["Sample"]["Journal"])

    first = drawn(books(), "1")
    assert len(first) == 12
    assert {"CFO", "BIG", "LATE", "POST", "OUT"} < first
    assert drawn(books()[::-1], "1") == first != drawn(books(), "2")


def test_it_says_which_tests_lacked_their_columns(tmp_path):
    sheets = workbook_of(tmp_path, books()[["date", "account", "amount"]])
    tests = sheets["Tests"].set_index("Test")
    assert list(tests.index[tests["Status"] == "Run"]) == [
        "Round amount",
        "Unusually large",
        "Seldom-used account",
    ]
    assert "`user`" in tests.loc["Rare user", "Why not"]
    assert len(sheets["Sample"]) == 25


def test_a_period_with_no_lines_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no lines are stored for 2026-02-01 to 2026-02-28"):
        workbook_of(tmp_path, books(), period="--from 2026-02-01 --to 2026-02-28")


def test_the_app_shows_the_tests_and_that_a_stored_line_is_missing(tmp_path):
    lines = [line("rent", "5000", journal="J1", memo="<b>plug"), line("bank", "-5000", journal="J1")]
    with open_url(tmp_path / "ledger.db") as database:
        totals = total("rent", "5200"), total("bank", "0", "5000")
        database.write([HistoryBegins(DAY - 9), counted(*lines), *totals])
        person, period = (
            Desk(database).person(role="viewer"),
            {"start": date(2025, 3, 1), "end": date(2025, 3, 31)},
        )
        assert "Population" not in words(person.get("/journal-tests"))
        page = person.get("/journal-tests", params=period | {"test": "Round amount"})
        workbook = person.get("/journal-tests", params=period | {"workbook": True})
        assert person.get("/journal-tests", params=period | {"entity": "Nobody"}).status_code == 422
    assert "The lines differ from the day totals in 1 of 2 accounts." in words(page)
    assert "Debit rent, credit bank <b>plug" in words(page)
    assert list(pd.read_excel(BytesIO(workbook.content), "Tie-out", engine="calamine")["Difference"]) == [
        0,
        -200,
    ]
