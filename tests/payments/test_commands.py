import csv
import json
import sys
from datetime import timedelta

import pytest

from ledgerwatch.cli.main import main
from tests.payments.books import LAST, MARCH, ORMOND, Books, before
from tests.web.conftest import empty  # noqa: F401

CONTRACT = (
    "kind date entity account counterparty reference amount earlier_date earlier_counterparty "
    "earlier_reference probability why corrected"
)


@pytest.fixture
def run(monkeypatch, capsys):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["ledgerwatch", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return command


@pytest.fixture
def precheck(run, empty, tmp_path):  # noqa: F811
    def command(books, *rows, header="Supplier,Invoice No,Amount", flags=()):
        if books:
            books.store(empty)
        (tmp_path / "run.csv").write_text("\n".join([header, *rows]) + "\n")
        code, out, error = run("precheck", tmp_path / "run.csv", "--json", *flags)
        return code, [json.loads(line) for line in out.splitlines()], error

    return command


def test_duplicates_lists_the_same_from_files_and_from_the_database(run, empty, tmp_path):  # noqa: F811
    books = Books().rent().bill(before(9), party="=Ormond").bill(MARCH, reference="123", party="=ORMOND")
    books.bill(LAST, -1200.48, party="=Ormond")
    books.table.drop("entity").sort("date", descending=True, maintain_order=True).write_csv(
        tmp_path / "books.csv"
    )
    books.store(empty)
    assert run("duplicates", tmp_path / "books.csv", "--out", tmp_path / "files.csv")[0] == 0
    assert run("duplicates", "--out", tmp_path / "stored.csv")[0] == 0

    rows, stored = (list(csv.DictReader((tmp_path / f"{name}.csv").open())) for name in ("files", "stored"))
    assert list(rows[0])[:13] == CONTRACT.split()
    expected = "duplicate,2025-03-10,,6500,'=ORMOND,123,1200.48,2025-03-01,'=Ormond,INV-00123"
    assert ",".join(list(rows[0].values())[:10]) == expected
    assert rows[0]["corrected"] == "2025-03-31" and "invoice number" in rows[0]["why"]
    assert len(rows) >= 0.005 * len(books.rows)
    assert [row["probability"] for row in rows] == sorted((row["probability"] for row in rows), reverse=True)
    assert stored[0] == rows[0] and len(stored) == len(rows)


def test_lines_before_the_first_day_are_twins_but_not_items(run, tmp_path):
    books = Books().bill(before(60), 77.13, "A9").bill(before(50), 77.13, "A9").bill(before(9)).bill(MARCH)
    books.table.write_csv(tmp_path / "books.csv")
    run("duplicates", tmp_path / "books.csv", "--from", MARCH, "--out", tmp_path / "out.csv")
    assert [row["amount"] for row in csv.DictReader((tmp_path / "out.csv").open())] == ["1200.48"]


def test_a_payment_for_its_own_booked_invoice_is_clear(precheck):
    books = Books().rent().bill(before(9)).bill(before(20), 900.12, "A-1").pay(before(5), 900.12, "A-1")
    books.bill(before(3), 900.12, "B-77").bill(before(40), 5000.10, "H-5").pay(before(12), 2500.05, "H-5")
    rows = f"{ORMOND},123,1200.48", f"{ORMOND},,900.12", f"{ORMOND},H-5,2500.05", "Hollin Estates,,7500"
    assert precheck(books, *rows) == (0, [], "All clear: 4 payments checked.\n")


def test_a_payment_from_before_the_books_began_settles_no_later_invoice(precheck):
    books = Books().pay(before(40), reference="", party="Quay").bill(before(9), reference="", party="Quay")
    assert precheck(books, "Quay,,1200.48")[0] == 0


def test_a_paid_invoice_is_held_with_the_row_as_it_was_given(precheck):
    books = Books().bill(before(200)).pay(before(170), reference="CHQ 5")
    code, (held,), _ = precheck(books, 'ORMOND PAPER,inv 123,"1,200.48"', "Quay,1,20.00")
    assert (code, held["counterparty"], held["reference"], held["amount"]) == (
        1,
        "ORMOND PAPER",
        "inv 123",
        "1,200.48",
    )
    assert held["earlier"]["date"] == str(before(170)) and held["probability"] > 0.5


def test_a_counterparty_and_an_amount_are_enough(precheck):
    books = Books().bill(before(30)).pay(MARCH)
    assert precheck(books, f"{ORMOND},1200.48", header="counterparty,amount")[0] == 1


@pytest.mark.parametrize("reference", ["INV-00123", ""])
@pytest.mark.parametrize("party", [ORMOND, "Somebody New"])
def test_a_row_that_stands_twice_in_the_run_is_held_once(precheck, party, reference):
    _, held, _ = precheck(
        Books().bill(before(9)) if party == ORMOND else Books(), *[f"{party},{reference},1200.48"] * 2
    )
    assert [(one["row"], one["earlier"]["row"]) for one in held] == [(3, 2)]


def test_the_second_of_an_invoice_that_was_booked_twice_is_held(precheck):
    books = Books().bill(before(40)).bill(before(9), reference="123").pay(before(5))
    assert precheck(books, f"{ORMOND},,1200.48")[0] == 1


def test_invoices_that_one_payment_settled_together_are_paid(precheck):
    books = Books().bill(before(40), party="Quay").bill(before(35), 300.06, "Q2", "Quay")
    books.bill(before(8), 410.22, "Q3", "Quay").pay(before(5), 1500.54, "BACS", "Quay")
    _, held, _ = precheck(books, "Quay,INV-00123,1200.48", "Quay,Q3,410.22")
    assert [one["row"] for one in held] == [2]


def test_paying_one_suppliers_invoice_to_another_is_held(precheck):
    _, (held,), _ = precheck(
        Books().bill(LAST - timedelta(9), reference="88123"), "Calder Steel,88123,1200.48"
    )
    assert (held["kind"], held["earlier"]["counterparty"]) == ("wrong-payee", ORMOND)


def test_a_proposed_invoice_is_held_for_an_unpaid_twin(precheck):
    assert precheck(Books().bill(before(9)), f"{ORMOND},123,1200.48", flags=["--invoices"])[0] == 1


def test_a_twin_is_found_far_behind_the_lines_that_are_read_whole(precheck, monkeypatch):
    monkeypatch.setattr("ledgerwatch.database.line_store.LINES_AT_ONCE", 100)
    monkeypatch.setattr("ledgerwatch.database.precheck.OF_PARTY", 10)
    monkeypatch.setattr("ledgerwatch.database.precheck.LATEST_LINES", 20)
    books = (
        Books()
        .bill(before(300))
        .pay(before(280))
        .bill(before(290), 600.60, "N-404")
        .pay(before(270), 600.60, "N-404")
    )
    _, held, _ = precheck(books, f"{ORMOND},123,1200.48", f"{ORMOND},N-404,500.50")
    assert [one["earlier"]["amount"] for one in held] == ["1200.48", "600.60"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["Supplier,Amount"], "no payments"),
        ([""], "empty"),
        (["Supplier,Sum owed", "Quay,1"], "no column called 'amount'"),
        (["Supplier,Amount", "Quay,1", "Pier,twelve"], "row 3: Amount 'twelve' is not a number"),
        (["Supplier,Amount", "Quay,1", "Pier,"], "row 3: Amount is empty"),
        (["Supplier,Amount", "Quay,1", ",5"], "row 3: Supplier is empty"),
        (["Supplier,Amount", "Quay,1,200.48"], "row 2"),
    ],
)
def test_a_bad_file_never_reads_as_clear(precheck, lines, cause):
    code, held, error = precheck(Books(), *lines[1:], header=lines[0])
    assert (code, held) == (2, []) and cause in error


def test_nor_does_an_empty_or_absent_database(precheck, monkeypatch):
    assert precheck(None, "Quay,1,1")[0] == 2
    monkeypatch.setenv("LEDGERWATCH_DATABASE__URL", "sqlite:////nowhere/ledger.db")
    assert precheck(None, "Quay,1,1")[0] == 2


def test_a_total_and_credit_notes_are_no_payments(precheck):
    code, _, said = precheck(Books(), "Quay,1,-70", "Pier,2,-50", "Pier,3,20", "Total,,-100")
    assert code == 0 and "2 payments checked. Left out 1 row" in said
